"""`checkers hub` as a process, under the real pydraughts and under `hub:`."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import agents
from agents.cli import main
from agents.networks import ExpertNet
from agents.specs import resolve
from checkers_env import Board

pytestmark = pytest.mark.slow

CHECKERS_HUB = [sys.executable, "-m", "agents", "hub"]


@pytest.mark.parametrize(
    ("variant", "theirs"),
    [
        ("international", "standard"),
        ("russian", "russian"),
        ("brazilian", "brazilian"),
        ("american", "english"),
    ],
)
def test_pydraughts_plays_each_game_that_it_shares_with_us(tmp_path, variant, theirs):
    """It has the import name of py-draughts: `pip install --target FOLDER pydraughts==0.6.7`."""
    if "CHECKERS_PYDRAUGHTS" not in os.environ:
        pytest.skip("CHECKERS_PYDRAUGHTS names no folder with pydraughts")
    torch.manual_seed(0)
    agents.Agent(ExpertNet(variant=variant)).save(tmp_path / "agent")
    script = tmp_path / "serve"  # pydraughts would follow the link out of a virtual environment
    script.write_text(f"#!/bin/sh\nexec {shlex.join([*CHECKERS_HUB, str(tmp_path / 'agent')])}\n")
    script.chmod(0o755)
    client = Path(__file__).with_name("pydraughts_game.py")
    command = [sys.executable, client, os.environ["CHECKERS_PYDRAUGHTS"], theirs, script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert "error" not in done.stderr  # where it logs each answer that it did not expect
    summary = json.loads(done.stdout)
    assert (summary.pop("status"), summary.pop("name")) == (0, "checkers-env")
    assert min(summary.values()) > 0, summary


def test_an_agent_plays_the_same_through_both_ends_of_the_protocol():
    outside = resolve(f"hub:{shlex.join(CHECKERS_HUB)} pretrained --variant american@5")
    inside = agents.load("pretrained").with_engine(depth=5)
    board = Board()
    with outside:
        while not board.outcome():
            move = inside.choose(board)
            assert outside.choose(board) == move
            board.push(move)


def test_an_outside_engine_is_named_in_a_match(capsys):
    name = f"hub:{shlex.join(CHECKERS_HUB)} alphabeta:4@1s"
    assert main(["match", name, "random", "--variant", "russian", "--pairs", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["wins"] == 4


def test_an_outside_engine_plays_in_an_isolated_tournament():
    name = f"hub:{shlex.join(CHECKERS_HUB)} alphabeta:4 --variant american@60s"
    result = agents.tournament([name, "random"], pairs=1, isolate=True)
    assert (result.cross_table[name]["random"], result.forfeits) == (1, [])


def test_what_the_agent_prints_stays_out_of_the_protocol(tmp_path):
    bot = tmp_path / "bot.py"
    bot.write_text("print('done')\ndef choose(board):\n    print('done')\n    return '32-28'\n")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*CHECKERS_HUB, bot], text=True, **pipes) as server:
        print("go think", file=server.stdin, flush=True)
        assert server.stdout.readline() == "done move=32-28\n"
        assert server.communicate(timeout=60) == ("", "done\ndone\n")  # the input ends
    assert server.returncode == 0


def test_a_bad_name_is_refused_before_the_gui_speaks():
    done = subprocess.run([*CHECKERS_HUB, "nobody"], capture_output=True, text=True, input="hub\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert "unknown agent 'nobody'" in done.stderr
