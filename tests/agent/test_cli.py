import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agents.cli import main

COMMANDS = ["train", "match", "tournament", "evaluate", "play"]


def test_help_lists_the_commands(capsys):
    assert main(["--help"]) == 0
    assert set(COMMANDS) <= set(capsys.readouterr().out.split())


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from agents.cli import main
for command in {COMMANDS}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
print("heavy:", sorted({{"torch", "numba", "matplotlib"}} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "--minutes" in done.stdout
    assert done.stdout.endswith("heavy: []\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dance", "unknown command 'dance': choose from train, "),
        ("train --out run --minutes 1 --steps 5", "not both"),
        ("train --out run --minutes 0", "minutes must be a number from"),
        ("train --out run --ppo.epochs 3", "--ppo.* options need --algo ppo"),
        ("train --out run --expert.depth 99", "from 1 to 6"),
        ("train --out run --algo dqn", "'alphazero'"),
        ("train --out run --device tpu", "no device 'tpu'"),
        ("train --out run --resume", "no run to resume"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(
    arguments, message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    try:
        status = main(arguments.split())
    except SystemExit as refusal:
        status = refusal.code
    assert status == 2
    assert message in "".join(capsys.readouterr())
    assert not list(tmp_path.iterdir())


def shell(line, folder, **environment):
    """Runs a line in which `checkers` is this checkout's. Returns its status and what it said."""
    script = f'checkers() {{ "{sys.executable}" -m agents "$@"; }}; {line}'
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2]), **environment}
    environment.pop("PYTHONUNBUFFERED", None)
    done = subprocess.run(["sh", "-c", script], cwd=folder, env=environment, capture_output=True)
    return done.returncode, (done.stdout + done.stderr).decode("latin-1")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")
@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("checkers --help >&-", 0, ""),
        ("checkers --help >/dev/full", 2, "No space left"),
        ("checkers --help 1</dev/null", 2, "Bad file descriptor"),
        ("checkers dance 2>&-", 2, ""),
        ("checkers dance 2>/dev/full", 2, ""),
        ("checkers match --help <&- >&-", 0, ""),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("checkers match random greedy --pairs 1 --out a <&- >&- 2>&-; cat a", 0, "[Event"),
                ("(checkers match random greedy --pairs 1; echo $? >&2) | true", 0, "141"),
                ("checkers play random <&-", 0, "You are Black"),
                ("checkers play random 0>/dev/null", 0, "You are Black"),
                ("echo 11-15 | checkers play random >&-", 0, ""),
            ]
        ),
    ],
)
@pytest.mark.slow
def test_closed_and_absent_streams_give_no_traceback(tmp_path, line, status, words):
    ending, said = shell(line, tmp_path)
    assert (ending, words in said) == (status, True)
    assert "Traceback" not in said
    assert "Exception ignored" not in said


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_name_that_the_terminal_cannot_show_loses_no_result(tmp_path, monkeypatch, flags):
    (tmp_path / "棋.py").write_text("def choose(board): return board.legal_moves[0]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["match", "棋.py", "greedy", "--pairs", "1", "--out", "棋.pdn", *flags]) == 0
    assert rb"\u68cb.py" in sys.stdout.buffer.getvalue()
