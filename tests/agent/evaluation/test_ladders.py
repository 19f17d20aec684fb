"""Each game's rungs, and the Elo scale that they define."""

import json
import shutil

import pytest

import agents
from agents.evaluation import ladders
from agents.evaluation.ladders import LADDERS
from agents.specs import resolve
from benchmarks import ladder
from checkers_env.variants import AMERICAN, VARIANTS
from tests.released.games import play_player


def test_the_american_scale_is_the_released_one():
    rungs = ["random", "greedy", *(f"alphabeta:{depth}" for depth in range(1, 9))]
    rungs += [f"pretrained-1@{depth}" for depth in (2, 6, 10)]
    elos = [0, 40, 1020, 1210, 1330, 1410, 1520, 1620, 1660, 1760, 1990, 2510, 2820]
    assert list(LADDERS[AMERICAN].items())[:13] == list(zip(rungs, elos, strict=True))


def test_the_manual_gives_every_games_scale():
    assert LADDERS.keys() == set(VARIANTS.values())
    games = {variant.name: rungs for variant, rungs in LADDERS.items()}
    assert ladder.table(games) in ladder.PAGE.read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["american-6x6", "russian", "brazilian", "international"])
def test_a_rung_is_rated_at_its_own_elo_by_its_neighbours(variant):
    opponents = ["alphabeta:1", "alphabeta:3"]
    sizes = {"pairs": 12, "positions": 1, "endgames": 1}
    report = agents.evaluate("alphabeta:2", variant=variant, opponents=opponents, seed=1, **sizes)
    low, high = report.elo_interval
    assert low < LADDERS[VARIANTS[variant]]["alphabeta:2"] < high < low + 400


def test_a_rung_is_added_above_the_others_which_stay(tmp_path, monkeypatch):
    for module, name in (ladders, "FILE"), (ladder, "PAGE"):
        path = tmp_path / name
        shutil.copy(getattr(module, name), path)
        monkeypatch.setattr(module, name, path)
    monkeypatch.setitem(LADDERS, AMERICAN, {"random": 0, "alphabeta:1": 1020})
    ladder.main(add=("alphabeta:3",), pairs=10)
    stored = json.loads(ladders.FILE.read_bytes())
    assert stored["russian"] == LADDERS[VARIANTS["russian"]]
    assert stored["american"] == LADDERS[AMERICAN] | {"alphabeta:3": pytest.approx(1330, abs=200)}
    assert ladder.table(stored) in ladder.PAGE.read_text("utf-8")


@pytest.mark.slow
def test_the_engine_at_a_number_of_nodes_can_be_a_rung():
    assert resolve("pretrained@300n").limits == (None, 300, None)
    once, again = (agents.match("pretrained@300n", "alphabeta:3", pairs=3) for _ in range(2))
    assert once.games == again.games
    assert once.score > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "digest"),
    [
        ("american-6x6", "482e55c538e55fa0"),
        ("russian", "81177626490db40a"),
        ("brazilian", "8be1c31e573adfa5"),
        ("international", "32f562e15ea4c896"),
    ],
)
def test_the_engines_rungs_play_as_they_did_when_they_were_rated(variant, digest):
    """New weights or a changed search would shift the scale without a word."""
    assert play_player(resolve(f"pretrained-{variant}@4000n"), variant) == digest
