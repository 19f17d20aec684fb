"""Openings drawn at random, so that strong players do not repeat one safe draw."""

from collections.abc import Hashable
from functools import cache

import numpy as np

from checkers_env.board import Board
from checkers_env.support.checks import checked_seed, one_of, whole_number
from checkers_env.terms import RulesLike
from checkers_env.variants import Variant

__all__ = ["ballot_boards", "ballots", "random_openings"]

DECKS = ("two-move", "three-move")
MAX_OPENINGS, MAX_PLIES = 100_000, 40
_FIRST_PLIES = 4
_PATIENCE = 500  # tries in a row that find nothing new, after which a length is given up

# Of the 49 ways to begin, these are held to lose and are not played.
_LOST = ("9-14 21-17", "9-14 23-18", "10-14 21-17", "10-14 23-18", "11-16 23-19", "12-16 23-19")

# The American Checker Federation's 156 played openings, in the deck's order: the first two moves,
# and each third move.
_THIRD_MOVES = {
    "9-13 21-17": "5-9 6-9",
    "9-13 22-17": "13x22",
    "9-13 22-18": "6-9 10-14 10-15 11-15 11-16 12-16",
    "9-13 23-18": "5-9 6-9 10-15 11-15 11-16 12-16",
    "9-13 23-19": "5-9 6-9 10-14 10-15 11-16",
    "9-13 24-19": "5-9 6-9 10-14 11-15 11-16",
    "9-13 24-20": "5-9 6-9 10-14 10-15 11-15 11-16",
    "9-14 22-17": "5-9 6-9 11-15 11-16",
    "9-14 22-18": "5-9 10-15 11-15 11-16",
    "9-14 23-18": "14x23",
    "9-14 23-19": "5-9 11-16 14-18",
    "9-14 24-19": "5-9 11-15 11-16",
    "9-14 24-20": "5-9 10-15 11-15 11-16",
    "10-14 22-17": "7-10 9-13 11-15 11-16 14-18",
    "10-14 22-18": "6-10 7-10 11-15 11-16 12-16",
    "10-14 23-18": "14x23",
    "10-14 23-19": "6-10 7-10 11-15 11-16 14-18",
    "10-14 24-19": "6-10 7-10 11-16 14-18",
    "10-14 24-20": "6-10 7-10 11-15 11-16 14-18",
    "10-15 21-17": "6-10 7-10 9-13 11-16 15-18",
    "10-15 22-17": "6-10 7-10 9-13 11-16 15-19",
    "10-15 22-18": "15x22",
    "10-15 23-18": "6-10 7-10 9-14 11-16 12-16",
    "10-15 23-19": "6-10 7-10 11-16",
    "10-15 24-19": "15x24",
    "10-15 24-20": "6-10 7-10 15-19",
    "11-15 21-17": "8-11 9-13 9-14 15-19",
    "11-15 22-17": "8-11 9-13 15-18 15-19",
    "11-15 22-18": "15x22",
    "11-15 23-18": "8-11 9-14 10-14 12-16 15-19",
    "11-15 23-19": "8-11 9-13 9-14",
    "11-15 24-19": "15x24",
    "11-15 24-20": "8-11 12-16 15-18",
    "11-16 21-17": "7-11 8-11 9-13 9-14 16-20",
    "11-16 22-17": "7-11 8-11 9-13 16-20",
    "11-16 22-18": "7-11 8-11 16-19 16-20",
    "11-16 23-18": "7-11 8-11 9-14 10-14 16-20",
    "11-16 23-19": "16x23",
    "11-16 24-19": "7-11 8-11 16-20",
    "11-16 24-20": "7-11 16-19",
    "12-16 21-17": "9-13 9-14 16-19 16-20",
    "12-16 22-17": "16-19 16-20",
    "12-16 22-18": "16-19 16-20",
    "12-16 23-18": "16-19 16-20",
    "12-16 24-19": "16-20",
    "12-16 24-20": "8-12 10-15",
}


def ballots(deck: str) -> list[tuple[str, ...]]:
    """The moves of each played opening: 43 for `"two-move"` and 156 for `"three-move"`."""
    if one_of("the deck", deck, DECKS) == "two-move":
        return list(_two_move_ballots())
    return [
        (*start.split(), third)
        for start, thirds in _THIRD_MOVES.items()
        for third in thirds.split()
    ]


def ballot_boards(deck: str, *, rules: RulesLike = None) -> list[Board]:
    """A fresh board after each of `ballots(deck)`."""
    boards = []
    for moves in ballots(deck):
        boards.append(Board(rules=rules))
        for move in moves:
            boards[-1].push(move)
    return boards


def random_openings(
    count: int,
    *,
    variant: Variant | str = "american",
    seed: int = 0,
    plies: int | None = None,
    rules: RulesLike = None,
) -> list[Board]:
    """Boards in different positions after random moves, for the games that have no ballots.

    In each the sides have equal numbers of pieces, and the mover has no capture. Asking for more
    only adds to the list.

    Args:
        plies: The length of each opening. By default 4, and longer once those run out.
    """
    count = whole_number("count", count, 1, MAX_OPENINGS)
    start, rng = Board(variant=variant, rules=rules), np.random.default_rng(checked_seed(seed))
    if plies is None:
        lengths = range(_FIRST_PLIES, MAX_PLIES + 1)
    else:
        lengths = range(whole_number("plies", plies, 0, MAX_PLIES), plies + 1)
    found: dict[Hashable, Board] = {}
    for length in lengths:
        misses = 0
        while misses < _PATIENCE and len(found) < count:
            board = start.copy()
            for lot in rng.random(length):
                if not board.outcome():
                    moves = board.legal_moves
                    board.push(moves[int(lot * len(moves))])
            misses += 1
            if board.key() not in found and _is_level(board):
                found[board.key()], misses = board, 0
    if len(found) < count:
        raise ValueError(
            f"found only {len(found):,} level openings of {lengths[-1]} plies in {start.variant}, "
            f"not {count:,}: ask for fewer, or for more plies"
        )
    return list(found.values())


def _is_level(board: Board) -> bool:
    if board.outcome() or any(move.captures for move in board.legal_moves):
        return False
    colors = [piece.color for piece in board.pieces.values()]
    return 2 * sum(colors) == len(colors)


@cache
def _two_move_ballots() -> tuple[tuple[str, ...], ...]:
    board, pairs = Board(), []
    for first in board.legal_moves:
        board.push(first)
        pairs += [(str(first), str(second)) for second in board.legal_moves]
        board.pop()
    return tuple(pair for pair in pairs if " ".join(pair) not in _LOST)
