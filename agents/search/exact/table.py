"""Scores, and the table that keeps them for positions that other orders of moves also reach.

Without the table a search to depth 10 takes over five times as long.
"""

import numpy as np

from checkers_env.lowlevel import Position, Record, Records, inline, position_key, scramble

SCALE = 4096  # a score is a whole number: this many times the evaluator's output
MAX_SCORE = 8 * SCALE
WIN = 1_000_000  # less the plies that it takes

ENTRY = np.dtype(
    [
        ("key", np.int64),
        ("score", np.int32),
        ("depth", np.int8),
        ("bound", np.int8),
        ("action", np.int16),  # the first hop of the best move
    ]
)
AT_LEAST, EXACT, AT_MOST = 1, 0, -1
_ENTRIES_A_SECOND = 2_000_000


def new_table(depth: int, seconds: float | None) -> Records:
    """A table of at most 32 MB, whose length is a power of two.

    It is no larger than the search can fill, since clearing it takes time from the search.
    """
    bits = 21 if seconds is None else int(seconds * _ENTRIES_A_SECOND).bit_length()
    return np.zeros(1 << max(8, min(7 + depth, bits, 21)), ENTRY)


@inline
def hash_of(position: Position, salt: int) -> int:
    own, enemy, kings = position
    pieces = scramble(np.uint64(position_key(own, enemy)))
    return int(np.int64(scramble(pieces ^ np.uint64(kings | salt << 32))))


@inline
def _moved(score: int, plies: int) -> int:
    """A win is stored as counted from its own position, and used as counted from the root."""
    return score + plies if score > MAX_SCORE else score - plies if score < -MAX_SCORE else score


@inline
def recalled(entry: Record, ply: int) -> int:
    return _moved(entry.score, -ply)


@inline
def settles(entry: Record, depth: int, ply: int, alpha: int, beta: int) -> bool:
    """Whether the entry makes a search of its position needless."""
    score = recalled(entry, ply)
    enough = (entry.bound != AT_MOST or score <= alpha) and (
        entry.bound != AT_LEAST or score >= beta
    )
    return bool(entry.depth >= depth and enough)


@inline
def remember(
    entry: Record, key: int, depth: int, ply: int, score: int, bound: int, action: int
) -> None:
    entry.key, entry.score, entry.depth = key, _moved(score, ply), depth
    entry.bound, entry.action = bound, action
