import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import agents

# Compiling makes a first example slow, and a busy machine any other.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure():
    """`nohup` and a shell's `&` ignore signals that tests send, and children would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda number, frame: None)


@pytest.fixture(scope="session")
def shared_data():
    """Outside data that may not be redistributed, in a folder beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the folder of outside data is absent")
    return folder


@pytest.fixture(scope="session")
def three_pieces():
    return agents.Tablebase(3)


@pytest.fixture(scope="session")
def four_pieces():
    return agents.Tablebase(4)


@pytest.fixture(scope="session", autouse=True)
def _private_table_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHECKERS_CACHE_DIR", str(tmp_path_factory.mktemp("tables")))
        yield
