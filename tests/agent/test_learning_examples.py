"""The examples that learn with no library but this one."""

import runpy
import sys
from pathlib import Path

import pytest

from tests.agent.training.runs import interrupted, rows_of, train, weights

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.slow


@pytest.fixture
def run(monkeypatch, tmp_path):
    def run_script(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    return run_script


def test_dqn_learns_to_beat_random_play(run, tmp_path):
    names = run("dqn_self_play.py", "--steps", 160_000, "--out", "dqn")
    assert names["result"].score > rows_of(tmp_path / "dqn")[0]["scores"]["random"] + 0.2
    assert names["result"].score > 0.7
    assert not names["result"].forfeits


def test_dqn_resumes_with_its_buffer(tmp_path):
    algo = runpy.run_path(str(EXAMPLES / "dqn_self_play.py"))["DQN"](boards=16, batch_size=8)
    unbroken = train(tmp_path / "a", algo=algo, opponents=[])
    interrupted(tmp_path / "b", 1, algo=algo, opponents=[])
    assert weights(train(tmp_path / "b", algo=algo, resume=True)) == weights(unbroken)


def test_td_finds_what_pieces_are_worth(run):
    names = run("td_afterstates.py", "--moves", 1000)
    learned = dict(zip(names["FEATURES"], names["weights"], strict=True))
    assert learned["kings"] > learned["men"] > 0
    assert learned["can capture"] > 0
    assert names["result"].score > 0.9
    assert not names["result"].forfeits


def test_q_learning_reaches_the_values_of_the_tablebase(run):
    names = run("q_learning_endgames.py")
    assert sum(names["positions"].values()) == 3488
    assert names["right"] == names["positions"]
    brief = run("q_learning_endgames.py", "--sweeps", 1)
    assert brief["right"][1] < brief["positions"][1]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--steps", "2000", "pretrained-american-6x6"],
        ["--cpu-seconds", "0.1", "greedy", "--variant", "pool-4x4-breakthrough"],
    ],
)
def test_a_best_response_is_trained_in_its_opponents_game(run, arguments):
    names = run("exploitability.py", *arguments)
    assert names["response"].variant.name == arguments[-1].removeprefix("pretrained-")
    assert len(names["result"].games) == 2 * len(names["held_out"])


def test_transfer_is_measured_at_equal_compute(run, tmp_path):
    table = run("transfer.py", "--cpu-seconds", 0.3, "--seeds", 2, "--pairs", 2)["table"]
    assert [len(runs) for runs in table.runs.values()] == [2, 2, 2]
    for group in "from scratch", "from Russian":
        assert table.compute[group].cpu_seconds >= 0.3
        assert table.scores[group]["alphabeta:2"].matches[0].games[0].variant.name == "pool"
    assert (tmp_path / "runs" / "transfer" / "curves.png").is_file()
