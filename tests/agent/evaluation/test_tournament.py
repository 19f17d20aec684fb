import json

import pytest

import agents
from agents.evaluation.faults import FaultWarning
from checkers_env import pdn
from tests.agent.evaluation.entrants import HOSTILE_NAME, broken, first_action, player


def test_a_round_robin_rates_everyone_and_saves_every_game(tmp_path):
    out = tmp_path / "games.pdn"
    result = agents.tournament(["random", "alphabeta:4", "alphabeta:1"], pairs=5, out=out)
    assert list(result.ratings) == ["alphabeta:4", "alphabeta:1", "random"]
    assert all(low < elo < high for elo, (low, high) in result.ratings.values())
    match = result.matches["random", "alphabeta:1"]
    assert result.cross_table["alphabeta:1"]["random"] == 1 - match.score
    assert len(result.games) == 30
    assert list(pdn.read(out)) == result.games
    decks = {tuple(g.tags["Opening"] for g in match.games) for match in result.matches.values()}
    assert len(decks) == 1
    assert json.loads(json.dumps(result.as_dict(), allow_nan=False))["cross_table"]
    losses = sum(match.wins for names, match in result.matches.items() if names[0] == "random")
    losses += result.matches["alphabeta:4", "alphabeta:1"].losses - match.wins
    assert next(line for line in str(result).splitlines() if "1. " in line).endswith(f" {losses}")


def test_equal_names_are_told_apart():
    result = agents.tournament(["random", "random", first_action], pairs=1)
    assert set(result.ratings) == {"random", "random (2)", "first_action"}


def test_it_goes_on_past_a_broken_entrant_whose_name_stays_text(tmp_path):
    entrants = {HOSTILE_NAME: broken, "a": "random", "b": "greedy"}
    with pytest.warns(FaultWarning, match="out of order"):
        result = agents.tournament(entrants, pairs=2, out=tmp_path / "games.pdn")
    assert [fault.player for fault in result.forfeits] == [HOSTILE_NAME] * 8
    assert not result.matches["a", "b"].forfeits
    assert "[bold]<script>" in str(result)
    assert "\x1b" not in str(result)
    assert "<script>" not in result._repr_html_()
    assert len(list(pdn.read(tmp_path / "games.pdn"))) == 12
    figure = result.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")  # read as a formula, the name would raise
    assert figure.axes[0].get_yticklabels()[-1].get_text().endswith("(forfeits: 8)")


def test_finished_matches_survive_an_interruption(tmp_path):
    def interrupt(board):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        agents.tournament(
            ["random", "greedy", player(choose=interrupt)], pairs=1, out=tmp_path / "games.pdn"
        )
    assert len(list(pdn.read(tmp_path / "games.pdn"))) == 2


@pytest.mark.parametrize("entrants", ["random", ["random"], ["random"] * 501, None])
def test_the_field_must_be_a_list_of_two_or_more(entrants):
    with pytest.raises(ValueError, match="2 to 500"):
        agents.tournament(entrants)


def test_an_anchor_moves_the_zero_and_keeps_the_differences():
    field = ["random", "greedy", "alphabeta:2"]
    free, anchored = (agents.tournament(field, pairs=3, anchor=a) for a in (None, "greedy"))
    assert anchored.ratings["greedy"] == (0, (0, 0))
    for name, (elo, _) in free.ratings.items():
        assert anchored.ratings[name].elo == pytest.approx(elo - free.ratings["greedy"].elo)
    assert "Elo 0 is greedy" in str(anchored)
