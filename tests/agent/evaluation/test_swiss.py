"""A large field is rated from a few matches each."""

from collections import Counter

import pytest

import agents
from benchmarks.ratings import Field, simulate
from checkers_env import pdn

FIELD = ["random"] * 4 + ["greedy", "alphabeta:1", "alphabeta:2"]
SHORT = {"openings": ["B:W21-24:B9-12"], "rounds": 4}


@pytest.mark.parametrize(
    "field",
    [
        Field(spread=200, pairs=5),
        pytest.param(Field(spread=800, pairs=10, draws=0.6), marks=pytest.mark.slow),
        pytest.param(Field(spread=300, pairs=40, draws=0.3, styles=30), marks=pytest.mark.slow),
    ],
)
def test_the_intervals_hold_the_true_ratings(field):
    trials = [simulate(field, entrants=80, seed=seed) for seed in range(3)]
    assert 0.92 <= sum(trial.held for trial in trials) / len(trials) <= 0.995
    assert all(trial.matches <= 80 * 13 / 2 for trial in trials)


def test_everyone_gets_its_opponents_and_a_cut_file_resumes_to_the_same_games(tmp_path):
    out = tmp_path / "games.pdn"
    whole = agents.tournament(FIELD, out=out, **SHORT)
    opponents = Counter(name for names in whole.matches for name in names)
    assert (len(opponents), min(opponents.values())) == (7, 4)
    assert len(whole.matches) < 7 * 6 / 2
    assert "Cross table" in str(whole)
    text = out.read_bytes()
    for cut in range(len(text) // 5, len(text), len(text) // 5):
        out.write_bytes(text[:cut])
        assert agents.tournament(FIELD, out=out, resume=True, **SHORT).as_dict() == whole.as_dict()
        assert out.read_bytes() == text


def test_a_late_entrant_is_rated_and_no_game_is_played_twice(tmp_path):
    out = tmp_path / "games.pdn"
    first = agents.tournament(FIELD, out=out, **SHORT)
    result = agents.tournament([*FIELD, "alphabeta:3"], out=out, resume=True, **SHORT)
    assert len(result.cross_table["alphabeta:3"]) >= 4
    assert first.matches.keys() < result.matches.keys()
    assert len(list(pdn.read(out))) == len(result.games)


def test_enough_rounds_are_a_round_robin():
    assert len(agents.tournament(FIELD[:5], **SHORT).matches) == 10


@pytest.mark.slow
def test_a_large_field_is_swiss_by_default(tmp_path):
    result = agents.tournament(["random"] * 99 + ["alphabeta:4"], openings=SHORT["openings"] * 2)
    assert 600 <= len(result.matches) <= 610
    assert next(iter(result.ratings)) == "alphabeta:4"
    assert "Cross table" not in str(result)
    assert result.plot().axes[0].get_ylabel() == "Rank"
    result.to_csv(tmp_path / "standings.csv")
    assert len((tmp_path / "standings.csv").read_text("utf-8-sig").splitlines()) == 101
