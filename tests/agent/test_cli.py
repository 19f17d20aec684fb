import subprocess
import sys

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
        ("dance", "unknown command 'dance': choose from train, match"),
        ("train --out run --minutes 1 --steps 5", "not both"),
        ("train --out run --minutes 0", "minutes must be a number from"),
        ("train --out run --ppo.epochs 3", "--ppo.* options need --algo ppo"),
        ("train --out run --expert.depth 99", "from 1 to 6"),
        ("train --out run --algo dqn", "'expert', 'ppo'"),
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
