"""`checkers analyze`, and the example."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import agents
from agents import networks
from agents.analysis import annotation
from agents.cli import main
from checkers_env import Board, Color, pdn
from checkers_env.variants import VARIANTS

# Black wins the last man with 18-14, and only draws after 18-15.
SPOILT = '[Black "Ann"]\n[FEN "B:W13:BK18"]\n1. 18-15 13-9 *\n\n'
QUIET = '[Black "Bo"]\n1. 11-15 23-19 *\n\n'
ILLEGAL = '[Black "Cy"]\n1. 11-18 *\n\n'
RUSSIAN = '[GameType "25"]\n1. c3-d4 *\n\n'


@pytest.fixture
def analyze(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, games=None, status=0):
        if games is not None:
            Path("games.pdn").write_text(games)
        assert main(["analyze", *arguments, "--nodes=3000", "--tablebase=3"]) == status
        return capsys.readouterr()

    return run


def test_a_position_gets_its_best_lines(analyze):
    found = json.loads(analyze("B:W13:BK18", "--json", "--lines", "9").out)
    assert [(line["moves"][0], line["value"]) for line in found["lines"][:1]] == [("18-14", 1)]
    assert [line["value"] for line in found["lines"][1:]] == [0, 0, 0]
    printed = analyze("B:W13:BK18").out
    rows = [line.split() for line in printed.splitlines() if line.startswith("18-")]
    assert [row[-1] for row in rows] == ["wins", "level", "level"]
    assert found["proven"]
    assert "Proven: Black wins." in printed
    assert "Proven: Black wins." in analyze("W:W13:BK14").out
    assert not list(Path().iterdir())


def test_a_positions_lines_can_be_saved(analyze):
    analyze("W:W21-32:B1-10,12,15", "--out", "new/lines.pdn", "--html", "new/lines.html")
    [game] = pdn.read("new/lines.pdn")
    assert len({line.moves[0] for line in (game, *game.variations[1])}) == 3
    assert str(game.moves[0]) in Path("new/lines.html").read_text()


def test_a_file_is_annotated_and_nothing_is_overwritten(analyze):
    out, err = analyze("games.pdn", games=SPOILT + ILLEGAL + QUIET)
    spoilt, quiet = pdn.read("games-annotated.pdn")
    assert (spoilt.marks, quiet.marks) == ({1: "??"}, {})
    assert str(spoilt.variations[1][0].moves[0]) == "18-14"
    assert all(each in out for each in ("Ann (Black) v White", "1. 18-15??", "games-annotated.pdn"))
    assert all(each in err for each in ("11-18 is illegal", "2 of 2: game 3"))
    found = json.loads(analyze("games.pdn", "--json").out)
    assert [len(game["mistakes"]) for game in found] == [1, 0]
    assert Path("games-annotated-2.pdn").read_text() == Path("games-annotated.pdn").read_text()


def test_a_game_is_picked_by_its_place_in_the_file(analyze):
    out, err = analyze("games.pdn", "--game", "3", games=SPOILT + ILLEGAL + QUIET + SPOILT)
    assert [game.tags["Black"] for game in pdn.read("games-annotated.pdn")] == ["Bo"]
    assert "Ann" not in out
    assert "warning" not in err


def test_a_file_in_another_encoding_can_be_named(analyze):
    Path("games.pdn").write_text(QUIET.replace("Bo", "Иван"), encoding="cp1251")
    assert "Иван (Black) v White" in analyze("games.pdn", "--encoding", "cp1251").out


def test_ctrl_c_keeps_the_finished_games(analyze, monkeypatch):
    judge = annotation.judge

    def interrupted(start, moves, *rest):
        if str(moves[0]) == "11-15":
            raise KeyboardInterrupt
        return judge(start, moves, *rest)

    monkeypatch.setattr(annotation, "judge", interrupted)
    analyze("games.pdn", "--html", "page.html", games=SPOILT + QUIET, status=130)
    assert [game.marks for game in pdn.read("games-annotated.pdn")] == [{1: "??"}]
    assert "Ann" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "games", "message"),
    [
        (["missing.pdn"], "", "No such file"),
        (["B:W33:B1"], "", "33"),
        (["B:W14:B"], "", "already over"),
        (["B:W13:BK18", "--lines", "0"], "", "--lines must be"),
        (["B:W13:BK18", "--game", "1"], "", "--game for a file"),
        (["B:W13:BK18", "--agent", "greedy"], "", "has no engine"),
        (["games.pdn", "--lines", "2"], QUIET, "--lines is for a position"),
        (["games.pdn"], "", "no game to analyse"),
        (["B:W13:BK18", "--variant", "chess"], "", "'russian'"),
        (["games.pdn", "--agent", "pretrained-1", "--game", "1"], RUSSIAN, "this is Russian"),
        (["games.pdn", "--game", "3"], QUIET + ILLEGAL, "the file has 2"),
        (["games.pdn", "--game", "2"], QUIET + ILLEGAL + QUIET, "11-18 is illegal"),
        (["games.pdn", "--out", "games.pdn"], QUIET, "exists"),
        (["games.pdn", "--html", "games.pdn"], QUIET, "exists"),
        (["games.pdn", "--html", "games.pdn/page.html"], QUIET, "games.pdn"),
        (["games.pdn", "--html", "same", "--out", "same"], QUIET, "different files"),
    ],
)
def test_bad_input_names_the_cause_and_leaves_nothing(analyze, arguments, games, message):
    out, err = analyze(*arguments, games=games, status=2)
    assert message in err.splitlines()[-1]
    assert not out
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"games.pdn": games}


@pytest.mark.slow
def test_the_example_finds_the_mistakes_of_a_weak_agent(tmp_path, monkeypatch):
    script = Path(__file__).parents[3] / "examples" / "annotate_games.py"
    monkeypatch.chdir(tmp_path)
    options = ["--agent=greedy", "--pairs=1", "--nodes=3000", "--tablebase=3"]
    monkeypatch.setattr(sys, "argv", [script.name, *options])
    names = runpy.run_path(str(script), run_name="__main__")
    assert names["counts"].total() >= 2
    assert [bool(game.variations) for game in pdn.read("annotated/games.pdn")] == [True, True]
    assert Path("annotated/game-2.html").is_file()


@pytest.mark.slow
@pytest.mark.parametrize("variant", [each for each in VARIANTS.values() if each.name != "american"])
def test_every_game_is_analysed_by_an_agent_of_its_own(variant, tmp_path, monkeypatch, capsys):
    """The evaluator is untrained, so only what the search proves can be checked."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    network = networks.ExpertNet(width=8, blocks=0, evaluator_width=64, variant=variant)
    agents.Agent(network).save("mine.safetensors")
    options = ["--agent=mine.safetensors", "--depth=4", "--tablebase=0", "--json"]
    board, rng = Board(variant=variant), np.random.default_rng(0)
    while not board.outcome():
        board.push(board.legal_moves[rng.integers(len(board.legal_moves))])
    pdn.write(pdn.Game.from_board(board), "games.pdn")

    assert main(["analyze", "games.pdn", "--html=games.html", *options]) == 0
    [found] = json.loads(capsys.readouterr().out)
    assert found["values"][-1] == (1 if board.outcome().winner == Color.BLACK else -1)
    [game] = pdn.read("games-annotated.pdn", variant=variant)
    assert game.moves == board.move_stack
    assert sorted(game.variations) == [each["ply"] for each in found["mistakes"]] != []
    assert f'"size":{variant.size}' in Path("games.html").read_text()
    assert agents.annotate(game, agent="mine.safetensors", depth=4, tablebase=0).game == game

    board.pop()
    assert main(["analyze", board.fen(), *options]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["proven"], found["lines"][0]["value"]) == (True, 1)
