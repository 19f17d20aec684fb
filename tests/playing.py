"""What the tests of the rules and the environments share."""

import copy

import gymnasium
import numpy as np
import pytest
from hypothesis import strategies as st

from tests import plain_rules

ENV_ID = "checkers_env:Checkers-v0"
DOUBLE_JUMP = "B:W14,23,32:B1,9"  # 9x18x27 is forced, and White has an answer


def make(**options):
    return gymnasium.make(ENV_ID, **options)


def make_vec(count, **options):
    return gymnasium.make_vec(ENV_ID, count, **options)


def first_legal(obs, mask):
    return mask.argmax(1)


def last_legal(obs, mask):
    return mask.shape[1] - 1 - mask[:, ::-1].argmax(1)


def any_legal(rng, mask):
    """A random legal action for one mask, or for each of a batch."""
    return (mask * (1 + rng.random(mask.shape))).argmax(-1)


def rollout(envs, steps):
    """Copies of the results of so many steps of a vector environment, with seeded actions."""
    rng = np.random.default_rng(0)
    return [copy.deepcopy(envs.step(any_legal(rng, envs.action_masks()))) for _ in range(steps)]


def assert_same(ours, theirs):
    """Nested results are equal, in shape and dtype too."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, np.ndarray) and theirs.dtype != object:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert ours.tobytes() == theirs.tobytes(), np.argwhere(ours != theirs)[:5]
    elif isinstance(theirs, list | tuple | np.ndarray):
        for our, their in zip(ours, theirs, strict=True):
            assert_same(our, their)
    else:
        assert ours == theirs


@st.composite
def positions(draw, most=32):
    """`(pieces, turn)`, from bare endings to boards more crowded than a game can be."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    kings, whites = rng.choice([0, 0.4, 1]), rng.choice([0.25, 0.5, 0.75])
    pieces = {}
    for square in (1 + rng.permutation(32)[: rng.integers(1, most + 1)]).tolist():
        color = int(rng.random() < whites)
        pieces[square] = color, bool(rng.random() < kings) or plain_rules.crowns(color, square)
    return pieces, draw(st.integers(0, 1))


def wander(board, plies, men_every=None):
    """Play moves that crown nothing, offer no capture and repeat no position: mostly of kings."""
    seen = {board.key()}

    def extend(ply):
        by_a_man = bool(men_every) and ply % men_every == 0
        for move in board.legal_moves if ply < plies else ():
            crowns = by_a_man and move.path[-1] in board.variant.crowning_row(board.turn)
            if board.pieces[move.path[0]].king != by_a_man and not crowns:
                board.push(move)
                if board.key() not in seen and not any(m.captures for m in board.legal_moves):
                    seen.add(board.key())
                    if extend(ply + 1):
                        return True
                board.pop()
        return ply == plies

    assert extend(0)


def cases_of(*names):
    """Variants as a test's cases. All but the American are slow, as they compile other kernels."""
    return [pytest.param(n, marks=[] if n == "american" else pytest.mark.slow) for n in names]
