"""The positions that the games of a match start from."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from checkers_env import Board, Move, Rules
from checkers_env.checks import brief, whole_number
from checkers_env.kernels import arrays_of, board_from_arrays
from checkers_env.openings import DECKS, ballots

Openings = str | Sequence[str | Board] | None


class Start(NamedTuple):
    """`board` is where play begins. A ballot reaches it from `origin` by its moves."""

    board: Board
    origin: Board
    ballot: tuple[Move, ...] = ()


def draw_starts(
    openings: Openings, pairs: int | None, rules: Rules, rng: np.random.Generator
) -> list[Start]:
    """Every opening in order, or `pairs` of them drawn by lot."""
    Board(rules=rules)  # checks `rules`
    if rules.repetitions is None and rules.quiet_plies is None:
        raise ValueError("a match needs a draw rule, or its games may never end")
    if openings is None:
        starts = [_start_at(Board(), rules)]
    elif isinstance(openings, str) and openings in DECKS:
        starts = list(_ballot_starts(openings, rules))
    elif isinstance(openings, Sequence) and not isinstance(openings, str) and openings:
        starts = [_start_at(position, rules) for position in openings]
    else:
        raise ValueError(
            "openings must be 'three-move', 'two-move', None for the starting position, or a "
            f"list of one or more FENs or Boards, not {brief(openings)}"
        )
    if pairs is None:
        return starts
    pairs = whole_number("pairs", pairs, 1, len(starts))
    return [starts[index] for index in sorted(rng.choice(len(starts), pairs, replace=False))]


def _start_at(position: str | Board, rules: Rules) -> Start:
    given = position if isinstance(position, Board) else Board(position)
    board = board_from_arrays(*arrays_of(given), 0, rules)
    if board.outcome():
        raise ValueError(f"cannot start from {board!r}: that game is over")
    return Start(board, Board(board.fen(), rules=rules))


@lru_cache(maxsize=8)
def _ballot_starts(deck: str, rules: Rules) -> tuple[Start, ...]:
    starts = []
    for ballot in ballots(deck):
        board = Board(rules=rules)
        starts.append(Start(board, board.copy(), tuple(map(board.push, ballot))))
    return tuple(starts)
