"""The engine's transposition table, which lasts from move to move.

Each search has a stamp, one higher than the last. An entry stamped before the game began counts as
empty, so a new game clears the table at no cost. A score that rests on a draw by rule depends on
the way to its position, so it is trusted only by the search that stored it.
"""

import numpy as np

from checkers_env.lowlevel import Record, Records, aligned_bytes, inline, prefetch

AT_LEAST, AT_MOST, EXACT = 1, 2, 3
BY_RULE = 4  # added to a bound
LAST_STAMP = 2**16 - 1

ENTRY = np.dtype(
    [
        ("key", "i8"),
        ("score", "i2"),
        ("stamp", "u2"),
        ("depth", "i1"),
        ("bound", "i1"),
        ("move", "i2"),  # the best move's place among the position's moves, or -1
    ]
)
_BUCKET = 4  # entries that share a cache line


def new_table(megabytes: int) -> Records:
    """At most that large, with a power of two of entries."""
    size = 1 << (megabytes << 20).bit_length() - 1
    table: Records = aligned_bytes(size).view(ENTRY)
    table["stamp"] = 0  # the system hands out the pages now, and not on the clock
    return table


@inline
def prefetch_entry(table: Records, key: int) -> None:
    """Have the processor begin to load the bucket of `key`, which is seldom in its caches."""
    prefetch(table, key & len(table) - _BUCKET)


@inline
def find_entry(table: Records, key: int, game_stamp: int, stamp: int) -> Record:
    """The entry of `key`, or else the one that is least worth keeping in its bucket."""
    first = key & len(table) - _BUCKET
    weakest = first
    least = 1 << 30
    for index in range(first, first + _BUCKET):
        entry = table[index]
        if entry.stamp < game_stamp or entry.key == key:  # buckets fill from the front
            return entry
        worth = entry.depth - 4 * (stamp - entry.stamp)
        if worth < least:
            weakest = index
            least = worth
    return table[weakest]


@inline
def settles(entry: Record, stamp: int, depth: int, fails_high: bool) -> bool:
    """Whether the entry makes a search of its position with a null window needless."""
    trusted = entry.stamp == stamp or not entry.bound & BY_RULE
    enough = entry.bound & (AT_LEAST if fails_high else AT_MOST)
    return bool(trusted and enough and entry.depth >= depth)


@inline
def remember(
    entry: Record, key: int, stamp: int, depth: int, score: int, bound: int, move: int
) -> None:
    """Store a result, unless this same search has stored a much deeper one."""
    if entry.key != key or entry.stamp != stamp or depth + 3 >= entry.depth:
        entry.key = key
        entry.stamp = stamp
        entry.depth = depth
        entry.score = score
        entry.bound = bound
        entry.move = move
