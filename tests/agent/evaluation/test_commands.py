import json
import sys
from types import SimpleNamespace

import pytest

import agents
from agents.cli import main
from agents.specs import resolve
from checkers_env import Board, pdn

MODULE = """
def policy(obs, mask):
    print("thinking")
    return mask.argmax(1)

class Crasher:
    def choose(self, board):
        raise KeyError("[red]lost")

number = 3
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_module(tmp_path, monkeypatch):
    (tmp_path / "my_bot.py").write_text(MODULE)
    (tmp_path / "bad_bot.py").write_text("def (")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_bot", None)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("pretrained", ("pretrained", None)),
        ("pretrained@6", ("pretrained", 6)),
        ("pretrained-russian@6", ("pretrained-russian", 6)),
        ("pretrained-american-6x6", ("pretrained-american-6x6", None)),
        ("run", ("run", None)),
        ("run@4", ("run", 4)),
        ("run@2", ("run@2", None)),
        ("run@2@3", ("run@2", 3)),
        ("lr:high", ("lr:high", None)),
        ("lr:high@3", ("lr:high", 3)),
        ("./random", ("./random", None)),
    ],
)
def test_a_path_that_exists_is_taken_as_it_stands(tmp_path, monkeypatch, spec, expected):
    def load(source, depth=None):
        return SimpleNamespace(
            loaded=(source, depth), with_search=lambda depth: load(source, depth)
        )

    monkeypatch.setitem(vars(agents), "load", load)
    for name in ("run", "run@2", "lr:high", "random"):
        (tmp_path / name).mkdir()
    assert resolve(spec).loaded == expected
    assert resolve("random").choose(Board()) in Board().legal_moves


@pytest.mark.slow
def test_the_variant_picks_the_shipped_agent(monkeypatch):
    asked = []

    def load(source, **options):
        asked.append((source, options))
        return lambda obs, mask: mask.argmax(1)

    monkeypatch.setitem(vars(agents), "load", load)
    assert main(["match", "pretrained", "random", "--variant", "american-6x6", "--pairs", "1"]) == 0
    assert asked == [("pretrained-american-6x6", {})]


@pytest.mark.parametrize("spec", ["my_bot:policy", "my_bot.py:policy", "./my_bot.py:policy"])
def test_json_stays_clean_when_an_agent_prints(capsys, spec):
    assert main(["match", spec, "alphabeta:2", "--pairs", "2", "--json", "--clock"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["names"] == [spec, "alphabeta:2"]
    assert (figures["wins"] + figures["draws"] + figures["losses"], figures["forfeits"]) == (4, [])


def test_a_tournament_shows_forfeits_and_never_overwrites(tmp_path, capsys):
    for name in ("tournament.pdn", "tournament-2.pdn"):
        assert main(["tournament", "random", "greedy", "my_bot:Crasher", "--pairs", "1"]) == 0
        out = capsys.readouterr().out
        assert "FORFEIT: my_bot:Crasher failed 4 times" in out
        assert "my_bot.py:8: KeyError: '[red]lost'" in out
        assert out.endswith(f"The games are in {name}\n")
        assert len(list(pdn.read(tmp_path / name))) == 6


@pytest.mark.slow
def test_evaluate(capsys):
    agents.match("random", "random", pairs=1, out="games.pdn")
    sizes = ["--pairs", "1", "--positions", "100", "--endgames", "10"]
    assert main(["evaluate", "alphabeta:2", "--games", "games.pdn", "--json", *sizes]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["pieces"], len(figures["ladder"])) == (4, 13)
    assert figures["blunders"]["rate"] < figures["random"]["blunders"]["rate"]
    assert figures["agreement"]["samples"] > 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("match randm greedy", "choose random, greedy, alphabeta:N, pretrained"),
        ("match runs/none@6 greedy", "'runs/none', and there is no such path"),
        ("match alphabeta:99 greedy", "from 1 to 12"),
        ("match alphabeta:4@2 greedy", "only a trained agent takes @N"),
        ("match no_bot:policy greedy", "No module named 'no_bot'"),
        ("match my_bot:polcy greedy", "no attribute 'polcy'"),
        ("match my_bot:number greedy", "must be a policy"),
        ("match bad_bot:policy greedy", "SyntaxError"),
        ("match random greedy --out my_bot.py", "exists"),
        ("tournament random", "2 to 500"),
        ("tournament random greedy --csv my_bot.py", "exists"),
        ("tournament random greedy --plot my_bot.py", "exists"),
        ("tournament random greedy --isolate --no-isolate", "contradict"),
        ("tournament random greedy --rounds 1", "rounds must be"),
        ("tournament random randm", "unknown agent"),
        ("evaluate random --games none.pdn", "none.pdn"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(tmp_path, capsys, arguments, message):
    assert main(arguments.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert (tmp_path / "my_bot.py").read_text() == MODULE
    assert not list(tmp_path.glob("*.pdn"))
