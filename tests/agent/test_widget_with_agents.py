"""The notebook board, with the project's own searching players."""

import json

import numpy as np
import pytest

import agents
from checkers_env import Board

pytest.importorskip("anywidget")
widget = pytest.importorskip("checkers_env.widget")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def agent():
    return agents.load("pretrained")


def test_the_engine_gives_its_move_value_and_line(agent):
    engine = agent.with_engine(nodes=3000, tablebase=3)
    view = widget.Play(engine, board=Board("B:W13:BK18"), milliseconds=0).view
    assert [arrow["path"] for arrow in view["arrows"]] == [(18, 14)]
    assert (view["value"], view["line"]) == (1, ("18-14", "13-9", "14x5"))


@pytest.mark.parametrize("fen", [None, "B:W6,14,15,22,23:BK1"], ids=["start", "forced hop"])
def test_a_tree_searchs_visits_and_policy_are_drawn(agent, fen):
    board = Board(fen)
    found = agent.with_mcts(simulations=64).analyze(board)
    game = widget.Play(agent.with_mcts(simulations=64), board=board, opinion="visits")
    visits = {board.hop(a): str(found.visits[a]) for a in np.flatnonzero(found.visits).tolist()}
    assert {arrow["path"]: arrow["label"] for arrow in game.view["arrows"]} == visits
    game.opinion = "search"
    assert game.view["arrows"][0]["weight"] == pytest.approx(found.policy.max())
    json.dumps(game.view, allow_nan=False)
