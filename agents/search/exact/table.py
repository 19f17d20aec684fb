"""Scores, and the table that keeps them for positions that other orders of moves also reach.

Without the table a search to depth 10 takes over five times as long.
"""

import numpy as np

from agents.search.positions import from_ply
from checkers_env.lowlevel import Record, Records, inline

# Finer than the engine's scores, which must fit 16 bits.
FINE_SCALE = 4096  # a score is a whole number: this many times the evaluator's output
FINE_MAX = 8 * FINE_SCALE
FINE_WIN = 1_000_000  # less the plies that it takes

ENTRY = np.dtype(
    [
        ("key", np.int64),
        ("score", np.int32),
        ("depth", np.int8),
        ("bound", np.int8),
        ("slot", np.int16),  # the `move_slot` of the best move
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
def recalled(entry: Record, ply: int) -> int:
    return from_ply(entry.score, -ply, FINE_MAX)


@inline
def suffices(entry: Record, depth: int, ply: int, alpha: int, beta: int) -> bool:
    """Whether the entry makes a search of its position needless."""
    score = recalled(entry, ply)
    fails_low = entry.bound != AT_MOST or score <= alpha
    fails_high = entry.bound != AT_LEAST or score >= beta
    return bool(entry.depth >= depth and fails_low and fails_high)


@inline
def store(entry: Record, key: int, depth: int, ply: int, score: int, bound: int, slot: int) -> None:
    entry.key = key
    entry.score = from_ply(score, ply, FINE_MAX)
    entry.depth = depth
    entry.bound = bound
    entry.slot = slot
