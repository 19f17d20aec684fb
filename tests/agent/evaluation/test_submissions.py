"""Tournaments of other people's bots."""

import csv
import os
import re
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import agents
from agents.cli import main
from agents.evaluation.faults import LeftOutWarning
from agents.specs import resolve
from checkers_env import Board, pdn
from checkers_env.opponents import as_player

pytestmark = pytest.mark.filterwarnings("ignore::agents.evaluation.faults.FaultWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or limits memory")

FIRST = "def choose(board): return board.legal_moves[0]\n"
LAST = "def choose(board): return board.legal_moves[-1]\n"
CHANCE = "import random\ndef choose(board): return random.choice(board.legal_moves)\n"
PATIENT = agents.Clock(move_seconds=60)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Writes bots into `submissions`, by name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "submissions").mkdir()

    def write(**sources):
        for name, source in sources.items():
            (tmp_path / "submissions" / f"{name}.py").write_text(source, encoding="utf-8")
        return "submissions"

    return write


def misbehaving(act):
    """A bot that does this at its first turn ever, and plays properly once restarted."""
    return f"""
import ctypes, os, subprocess, sys, threading, time
def choose(board):
    if not os.path.exists(__file__ + ".done"):
        open(__file__ + ".done", "w").write(str(os.getpid()))
        {act}
    assert open(__file__ + ".done").read() != str(os.getpid()), "not restarted"
    return board.legal_moves[0]
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    "source",
    [
        LAST,
        "\ufeff" + LAST.replace(": ", ":\r\n\t") + "if __name__ == '__main__': input()",
        "def policy(obs, mask): return [max(r.nonzero()[0], key=lambda a: a % 32) for r in mask]",
        "from checkers_env.opponents import Baseline\nclass Mine:\n"
        "    def choose(self, board): return board.legal_moves[-1]\nAlias = Mine",
        FIRST + "class Mine:\n    def choose(self, board): return '12-16'\nbot = Mine()",
        "from _helper import choose",
    ],
    ids=["function", "windows", "policy", "class", "bot", "helper"],
)
def test_the_bot_in_a_file_is_found(folder, source):
    folder(**{"2 o'neil-random": source, "_helper": LAST})
    assert str(as_player(resolve("submissions/2 o'neil-random.py")).choose(Board())) == "12-16"


def test_bots_that_cannot_load_are_reported_and_left_out(folder, capsys):
    folder(random=FIRST, json=LAST, syntax="def (", weights="open('w.npy')", quits="exit(1)")
    folder(empty="", _helper="1/0", **{"._json": "\0"})
    assert (
        main(
            [
                "tournament",
                "submissions/",
                "greedy",
                "--pairs",
                "1",
                "--csv",
                "a/b.csv",
                "--no-isolate",
            ]
        )
        == 0
    )
    out, err = capsys.readouterr()
    for words in ("SyntaxError", "No such file or directory: 'w.npy'", "SystemExit", "must define"):
        assert words in out
        assert words in err
    with open("a/b.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["name"] for row in rows[:3]} == {"random", "json", "greedy"}
    absent = [row["name"] for row in rows if row["left_out"]]
    assert absent == ["empty", "quits", "syntax", "weights"]
    assert {sum(int(r[key]) for key in ("wins", "draws", "losses")) for r in rows[:3]} == {4}
    assert main(["tournament", "submissions/syntax.py", "submissions/json.py", "--no-isolate"]) == 2
    assert "too many entrants are left out" in capsys.readouterr().err


def test_a_name_stays_text_in_a_spreadsheet(tmp_path):
    converted = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "007", "1-2", "TRUE", "Mar1"]
    kept = ["Zoë", 'a,"b";=1', "Mary"]
    agents.tournament(dict.fromkeys(converted + kept, "random"), pairs=1).to_csv(tmp_path / "a.csv")
    with open(tmp_path / "a.csv", encoding="utf-8-sig", newline="") as file:
        names = {row["name"] for row in csv.DictReader(file)}
    assert names == {"'" + name for name in converted} | set(kept)


@pytest.mark.slow
def test_bots_from_files_are_isolated_by_default_and_resume_either_way(folder):
    field = folder(a=FIRST, b=LAST)
    agents.tournament(field, pairs=1, out="games.pdn", isolate=False)
    folder(c="import os\ndef choose(board): os._exit(1)")
    result = agents.tournament(field, pairs=1, out="games.pdn", resume=True)
    assert [fault.player for fault in result.forfeits] == ["c"] * 4
    assert len(list(pdn.read("games.pdn"))) == 6


def test_a_python_object_keeps_a_tournament_in_this_process(folder):
    result = agents.tournament([folder(a=FIRST), lambda obs, mask: mask.argmax(1)], pairs=1)
    assert (len(result.games), result.forfeits) == (2, [])


@pytest.mark.slow
def test_isolation_changes_no_game_of_deterministic_bots(folder):
    folder(
        first=FIRST + "def wants_draw(board): return len(board.pieces) < 20",
        last=LAST + "def wants_draw(board): return len(board.pieces) < 18",
        meek=FIRST + "def resigns(board): return len(board.pieces) < 16",
        hops="def policy(obs, mask): print('thinking'); return mask.argmax(1)",
        wrong="def choose(board): return '1-32'",
    )
    here, apart = (
        agents.tournament(["submissions", "random"], pairs=2, clock=PATIENT, isolate=isolate)
        for isolate in (False, True)
    )
    assert (apart.games, apart.as_dict()) == (here.games, here.as_dict())
    endings = {game.tags["Termination"] for game in apart.games}
    assert endings >= {"agreement", "resignation", "forfeit", "no moves"}


@on_linux
@pytest.mark.slow
def test_each_kind_of_failure_costs_one_game(folder):
    failures = {
        "raises": ("1 / 0", "ZeroDivisionError"),
        "exits": ("print('bye'); os._exit(3)", "exited with status 3, after printing 'bye'"),
        "quits": ("sys.exit()", "SystemExit"),
        "segfaults": ("ctypes.string_at(0)", "signal 11"),
        "hangs": ("sum(range(10**15))", "more than the 2 seconds"),
        "floods": ("while True: print('x' * 1000)", "printed more than"),
        "hoards": ("bytearray(2**30)", "MemoryError"),
        "asks": ("input()", "EOFError"),
    }
    folder(**{name: misbehaving(act) for name, (act, _) in failures.items()})
    folder(stuck="while True: pass", dies="import os; os.abort()", syntax="def (")
    clock = agents.Clock(move_seconds=2)
    with pytest.warns(LeftOutWarning):
        result = agents.tournament(
            "submissions", pairs=1, clock=clock, isolate=True, megabytes=1024, start_seconds=3
        )
    assert sorted(fault.player for fault in result.forfeits) == sorted(failures)
    for name, _, reason in result.forfeits:
        assert failures[name][1] in reason
    assert "more than 3 seconds while loading" in result.left_out["stuck"]
    assert "signal 6" in result.left_out["dies"]
    assert "SyntaxError" in result.left_out["syntax"]


@pytest.mark.slow
def test_starting_and_compiling_are_not_on_the_clock(folder):
    compiling = """
import time, numba, numba.extending
def slow(): pass
@numba.extending.overload(slow)
def _():
    time.sleep(1.5)
    return lambda: None
kernel = numba.njit(lambda: slow())
def choose(board): return kernel() or board.legal_moves[0]
"""
    field = folder(sleepy="import time; time.sleep(1.5)\n" + FIRST, compiling=compiling)
    clock = agents.Clock(move_seconds=1, jump_seconds=1)
    result = agents.tournament(field, pairs=1, clock=clock, isolate=True)
    assert (result.forfeits, result.left_out) == ([], {})


@pytest.mark.slow
def test_results_depend_neither_on_the_workers_nor_on_an_interruption(folder):
    counting = "turns = []\ndef choose(b): turns.append(1); m = b.legal_moves; "
    counting += "return m[len(turns) % len(m)]"
    field = [folder(a=CHANCE, b=CHANCE, counting=counting), "random", "greedy"]
    options = {"pairs": 2, "isolate": True, "variant": "american-6x6"}
    alone = agents.tournament(field, out="1.pdn", **options)
    text = Path("1.pdn").read_bytes()
    Path("3.pdn").write_bytes(text[: len(text) // 3])
    several = agents.tournament(field, out="3.pdn", workers=3, resume=True, **options)
    assert (several.as_dict(), Path("3.pdn").read_bytes()) == (alone.as_dict(), text)
    assert alone.matches["a", "b"].games[0].moves != alone.matches["a", "b"].games[1].moves


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_no_process_is_left_behind(folder, tmp_path, stop):
    act = "pids = os.getppid(), os.getpid(), subprocess.Popen(['sleep', '600']).pid; "
    act += "open('pids', 'w').write(' '.join(map(str, pids))); sum(range(10**15))"
    folder(a=FIRST, b=LAST, c=misbehaving(act))
    (tmp_path / "tmp").mkdir()
    command = subprocess.Popen(
        [sys.executable, "-m", "agents", "tournament", "submissions", "--isolate", "--pairs=1"],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[3]), "TMPDIR": "tmp"},
        stderr=subprocess.PIPE,
    )
    wait_until(lambda: Path("pids").exists() and Path("pids").read_text())
    wait_until(lambda: Path("tournament.pdn").stat().st_size)
    pids = Path("pids").read_text().split()
    assert all(map(is_running, pids))
    command.send_signal(getattr(signal, stop))
    said = command.communicate(timeout=120)[1].decode()
    wait_until(lambda: not any(map(is_running, pids)))
    assert (command.returncode, "--resume" in said) in [(130, True), (-9, False)]
    assert ("Traceback" in said, list((tmp_path / "tmp").iterdir())) == (False, [])
    assert len(list(pdn.read("tournament.pdn"))) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 2, "isolate": False}, "need isolate"),
        ({"workers": 0}, "workers must be"),
        ({"megabytes": 1}, "from 512"),
        ({"resume": True}, "resume needs out"),
        ({"anchor": "c"}, r"one of \['a', 'b'\]"),
        ({"snapshots": True}, "needs a run folder"),
        ({"entrants": ["random", "."]}, "no checkpoint and no .py file"),
        ({"entrants": ["random", lambda obs, mask: 0], "isolate": True}, "cannot be sent"),
        pytest.param(
            {"entrants": ["random", "randm"], "isolate": True},
            "unknown agent 'randm'",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_bad_options_are_refused(folder, options, message):
    with pytest.raises(ValueError, match=message):
        agents.tournament(**{"entrants": folder(a=FIRST, b=LAST)} | options)


@pytest.mark.slow
def test_a_trained_agent_and_the_engine_play_isolated_within_the_default_memory(folder):
    field = [folder(a=FIRST), "pretrained", "pretrained@0.005s"]
    result = agents.tournament(field, pairs=1, isolate=True, clock=PATIENT)
    assert (result.forfeits, result.left_out, list(result.ratings)[-1]) == ([], {}, "a")


@pytest.mark.slow
def test_the_example(folder, capsys):
    example = runpy.run_path(Path(__file__).parents[3] / "examples" / "class_tournament.py")
    example["main"](pairs=1, move_seconds=60)
    printed = capsys.readouterr().out
    assert "LEFT OUT: typo" in printed
    assert re.findall(r"FORFEIT: (\w+) failed (\d+)", printed) == [("quitter", "8")]
    assert len(Path("standings.csv").read_text("utf-8-sig").splitlines()) == 7
