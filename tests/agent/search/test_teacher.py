import math

import numpy as np
import pytest

from agents.search.engine.teacher import Teacher
from agents.search.mcts.player import stacked
from checkers_env import Board, Rules
from tests.agent.search.plain_minimax import (
    NO_DRAWS,
    after,
    evaluator_of,
    every_game,
    positions,
    untrained,
)


def scores(agent, boards, threads=1, margin=math.inf):
    rules = boards[0].rules
    teacher = Teacher(agent.network.evaluator, agent.variant, rules, margin=margin, threads=threads)
    return teacher.score(stacked(boards)[0], depth=2)


def worth_of_hops(agent, board):
    worth = {}
    for move in board.legal_moves:
        action = board.actions(move)[0]
        worth[action] = max(worth.get(action, -1), after(board, move, 2, evaluator_of(agent)))
    return dict(sorted(worth.items()))


@every_game
def test_each_first_hop_is_valued_by_its_best_move(variant):
    agent = untrained(variant)
    boards = list(positions(8, Rules(**NO_DRAWS), variant))
    found = scores(agent, boards)
    assert (found.scores == scores(agent, boards, threads=3).scores).all()
    for board, actions, values in zip(boards, found.actions, found.values(1), strict=True):
        expected = worth_of_hops(agent, board)
        assert actions[actions >= 0].tolist() == list(expected)
        assert values[actions >= 0] == pytest.approx(list(expected.values()), abs=0.01)


def test_a_jump_that_is_under_way_is_valued_too():
    agent = untrained("american")
    board = Board("B:W14,22,23,32:B9", rules=Rules(**NO_DRAWS))
    board.step(board.actions("9x18x25")[0])
    expected = list(worth_of_hops(agent, board).values())
    assert scores(agent, [board]).values(1)[0] == pytest.approx(expected, abs=0.01)


def test_beyond_the_margin_a_value_is_only_a_bound_from_above():
    agent = untrained("american")
    boards = list(positions(30, Rules(**NO_DRAWS)))
    exact, bounded = (scores(agent, boards, margin=m).values(1) for m in (math.inf, 0.02))
    assert (bounded.max(1) == exact.max(1)).all()
    assert (bounded >= exact - 1e-3).all()
    assert np.any(bounded > exact + 0.01)
