"""The draw rules, and the observation planes that show them."""

from collections import Counter
from itertools import cycle, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkers_env import Board, Color, Outcome, Rules, Termination
from tests import plain_rules
from tests.playing import DOUBLE_JUMP, positions

KINGS = "B:WK32:BK1,4"
THERE_AND_BACK = ["1-5", "32-28", "5-1", "28-32"]


def shuffled(plies, **rules):
    board = Board(KINGS, rules=Rules(**rules))
    for move in islice(cycle(THERE_AND_BACK), plies):
        board.push(move)
    return board


@pytest.mark.parametrize(("rules", "plies"), [({}, 8), ({"repetitions": 2}, 4)])
def test_repetition_counts_the_starting_position(rules, plies):
    assert [shuffled(ply, **rules).outcome() for ply in range(plies)] == [None] * plies
    assert shuffled(plies, **rules).outcome() == Outcome(None, Termination.REPETITION)


@pytest.mark.parametrize(("rules", "plies"), [({}, 80), ({"quiet_plies": 1}, 1)])
def test_quiet_plies(rules, plies):
    assert shuffled(plies - 1, repetitions=None, **rules).outcome() is None
    drawn = shuffled(plies, repetitions=None, **rules)
    assert drawn.outcome() == Outcome(None, Termination.QUIET_MOVES)


def test_a_man_s_move_restarts_both_counts():
    board = shuffled(78, repetitions=None)
    board.push("4-8")
    board.push("28-32")
    assert board.outcome() is None
    assert board.observation()[5, 0, 0] == np.float32(1 / 80)


def test_a_king_s_capture_restarts_the_count():
    board = Board("W:WK18,K32:BK10", rules=Rules(quiet_plies=2))
    board.push("18-14")
    board.push("10x17")
    assert board.outcome() is None
    assert not board.observation()[5].any()


def test_a_win_outranks_a_draw_on_the_same_ply():
    board = Board("W:WK27:B28", rules=Rules(quiet_plies=1))
    board.push("27-32")
    assert board.outcome() == Outcome(Color.WHITE, Termination.NO_MOVES)


def test_a_rule_that_is_off_never_draws_and_zeroes_its_plane():
    board = shuffled(200, repetitions=None, quiet_plies=None)
    assert board.outcome() is None
    assert not board.observation()[5:].any()


def test_play_goes_on_past_a_draw_with_the_planes_clipped():
    board = shuffled(16, quiet_plies=10)
    assert (board.observation()[5:] == 1).all()
    board.push("4-8")
    assert board.outcome() is None


def test_the_planes_and_mask_of_the_start():
    obs, mask = Board().observation(), Board().action_mask()
    assert (obs.shape, obs.dtype, mask.dtype) == ((7, 8, 8), np.float32, np.int8)
    assert obs[0, :2].tolist() == [[0, 1] * 4, [1, 0] * 4]
    assert obs.sum((1, 2)).tolist() == [12, 0, 12, 0, 0, 0, 0]
    assert np.flatnonzero(mask).tolist() == [8, 9, 10, 11, 40, 41, 42]


def test_the_planes_in_mid_jump():
    board = Board(DOUBLE_JUMP)
    board.step(board.actions("9x27")[0])
    pieces = {1: (0, False), 18: (0, False), 23: (1, False), 32: (1, False)}
    assert np.array_equal(board.observation(), plain_rules.planes(pieces, 0, jumping=18))


@given(
    positions(most=6) | st.just((plain_rules.START, 0)),
    st.booleans(),
    st.sampled_from([None, 2, 3, 5]),
    st.sampled_from([None, 1, 7, 80]),
    st.integers(0, 2**32),
)
def test_whole_games_end_and_look_as_the_plain_rules_say(start, forced, repetitions, limit, seed):
    (pieces, turn), rng = start, np.random.default_rng(seed)
    rules = Rules(forced_capture=forced, repetitions=repetitions, quiet_plies=limit)
    board, seen, quiet, paths = Board(plain_rules.fen(*start), rules=rules), Counter(), 0, []
    for _ in range(60):
        fen, moves = plain_rules.fen(pieces, turn), plain_rules.moves(pieces, turn, forced)
        shares = quiet / limit if limit else 0, seen[fen] / (repetitions - 1) if repetitions else 0
        assert np.array_equal(board.observation(), plain_rules.planes(pieces, turn, None, *shares))
        seen[fen] += 1
        if not moves:
            assert board.outcome() == (1 - turn, Termination.NO_MOVES)
            return
        if repetitions and seen[fen] >= repetitions:
            assert board.outcome() == (None, Termination.REPETITION)
        else:
            drawn = limit and quiet >= limit
            assert board.outcome() == ((None, Termination.QUIET_MOVES) if drawn else None)
        back = [move for move in moves if [move[0][::-1]] == paths[-2:-1]]  # invites repetitions
        moves = back if back and rng.random() < 0.7 else moves
        path, captures = move = moves[rng.integers(len(moves))]
        quiet = quiet + 1 if pieces[path[0]][1] and not captures else 0
        pieces, turn = plain_rules.play(pieces, move), 1 - turn
        paths.append(path)
        board.push("-".join(map(str, path)))
