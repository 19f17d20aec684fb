import pytest

import agents


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKERS_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def three_pieces(tmp_path_factory):
    return agents.Tablebase(3, cache=tmp_path_factory.mktemp("tables"))


@pytest.fixture(scope="session")
def four_pieces(tmp_path_factory):
    return agents.Tablebase(4, cache=tmp_path_factory.mktemp("tables"))
