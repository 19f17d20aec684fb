"""What each release stored opens, and goes on as it did there."""

import copy
import json
import lzma
import pickle
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import agents
from agents import pickles as agent_pickles
from checkers_env import pdn, pickles
from tests.released import games, players, runs, stored

FILES = Path(__file__).with_name("files")
LIBRARIES = {"pettingzoo": "pettingzoo", "sb3": "sb3_contrib", "tianshou": "tianshou"}
# The rest compile further kernels or load large libraries.
QUICK = {"agent", "baseline", "board", "board-mid-jump", "configs", "match", "single", "values"}
QUICK |= {"analyses", "labels", "state", "spec", "tournament", "vector", "games", "finished-run"}


def every(pattern):
    """Run a test for each such file, of any release."""
    cases = [
        pytest.param(
            path,
            id=path.relative_to(FILES).as_posix(),
            marks=[] if name_of(path) in QUICK else pytest.mark.slow,
        )
        for path in sorted(FILES.glob(f"*/{pattern}"))
    ]
    assert cases
    return pytest.mark.parametrize("path", cases)


def name_of(path):
    return path.name.partition(".")[0]


def leaves(value, path=""):
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else [*enumerate(value)]
    found = {} if isinstance(value, dict) else {f"{path}/length": len(value)}
    for key, part in parts:
        found |= leaves(part, f"{path}/{key}")
    return found


def assert_as_released(result, path, suffix=""):
    """Numbers may differ by rounding, and a dict may have gained keys."""
    expected = leaves(
        json.loads((path.parent / "expected.json").read_text())[name_of(path) + suffix]
    )
    found = leaves(result)
    assert {key: found.get(key, "missing") for key in expected} == pytest.approx(expected, abs=1e-4)


@pytest.fixture(autouse=True)
def _scratch_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@every("*.pickle.xz")
def test_pickles(path):
    for word in LIBRARIES.keys() & name_of(path).split("-"):
        pytest.importorskip(LIBRARIES[word])
    _, go_on = (stored.PICKLES | players.PICKLES)[name_of(path)]
    opened = pickle.loads(lzma.decompress(path.read_bytes()))
    again = pickle.dumps(opened)
    assert b".pickles" not in again  # it has become an object of today
    for each in (pickle.loads(again), copy.deepcopy(opened), opened):
        assert_as_released(go_on(each), path, ".pickle")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["first/match", "second/annotation", "second/single"])
def test_a_pickle_opens_in_a_program_that_has_imported_nothing(name):
    program = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__name__)"
    data = lzma.decompress((FILES / f"{name}.pickle.xz").read_bytes())
    done = subprocess.run(
        [sys.executable, "-c", program], input=data, capture_output=True, cwd=FILES.parents[2]
    )
    assert done.stdout.decode().strip() == type(pickle.loads(data)).__name__, done.stderr


@pytest.mark.parametrize("paths", [pickles.GONE, agent_pickles.GONE, agent_pickles.PACKAGES])
def test_every_old_path_leads_to_a_class(paths):
    for module, names in paths.items():
        assert all(isinstance(getattr(import_module(module), name), type) for name in names)


@every("configs.pickle.xz")
def test_a_pickled_config_knows_which_settings_were_given(path):
    """Or a run would take the variant's default algorithm in place of the one asked for."""
    _, config = pickle.loads(lzma.decompress(path.read_bytes()))
    assert (config.given, config.algo.given) == ({"out", "steps", "algo"}, {"clip"})


@every("state*.npy")
def test_state_rows(path):
    assert_as_released(stored.from_state(path.stem, np.load(path)), path)


@every("simulator-*.npy")
def test_simulator_states(path):
    name = path.stem.removeprefix("simulator-")
    assert_as_released(stored.from_simulator_states(name, np.load(path)), path)


@every("spec*.json")
def test_env_specs(path):
    assert_as_released(stored.from_spec(path.stem, path.read_text()), path)


@every("games.pdn")
def test_pdn_and_its_training_arrays(path):
    assert_as_released(games.data_set(path), path)


@every("tournament*.pdn")
def test_a_tournament_keeps_its_matches_and_takes_a_further_entrant(path):
    options = {"out": shutil.copy(path, "."), "resume": True} | runs.TOURNAMENTS[path.stem]
    result = agents.tournament([*runs.ENTRANTS, "alphabeta:2"], **options)
    assert_as_released(result.cross_table, path)
    before, after = (list(pdn.read(each, variant="any")) for each in (path, options["out"]))
    assert len(after) == 2 * len(before)
    assert [game for game in after if "alphabeta:2" not in game.tags.values()] == before


@every("finished-run")
def test_a_finished_run_of_a_users_network(path):
    for source in (path, path / "agent.safetensors"):
        assert_as_released(stored.opinion(agents.load(source, network=stored.Mine())), path)


@every("run-*.tar.xz")
def test_an_unfinished_run_loads_and_resumes(path):
    shutil.unpack_archive(path, "run", filter="data")
    shutil.copy(path.with_name(runs.LABELS), ".")
    before = agents.load("run")
    assert_as_released(stored.opinion(before), path)

    rows = []
    config = agents.TrainConfig(out="run", resume=True)
    after = agents.train(config, on_metrics=rows.append, quiet=True)
    assert rows[0]["iterations"] == 2
    assert rows[-1]["progress"] == 1
    weights = after.network.state_dict()
    assert any(not weights[k].equal(old) for k, old in before.network.state_dict().items())


@every("sb3-model.zip")
def test_an_sb3_model_that_names_board_cnn(path):
    sb3_contrib = pytest.importorskip("sb3_contrib")
    from checkers_env.adapters import sb3

    model = sb3_contrib.MaskablePPO.load(path, sb3.vector_env(4))
    assert isinstance(model.policy.features_extractor, sb3.BoardCNN)
    assert_as_released(stored.sb3_opinion(model), path)
    assert model.learn(64, reset_num_timesteps=False).num_timesteps == 128
