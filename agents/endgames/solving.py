"""Retrograde analysis: from the positions with no move, backwards to all that are won or lost.

The way back is found by playing every move forwards and noting where it came from, so there are no
rules for unmaking a move. Two tables result, with a byte for each position's number:

    plies     until the loser has no move: odd for a win, even for a loss, `DRAWN` for neither
    stretch   in a won or lost position, the plies until a capture, a move of a man or the end,
              when the winner hurries to that and the loser delays it
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.endgames.numbering import is_possible, number_of, position_of
from checkers_env.lowlevel import (
    MAX_MOVES,
    Position,
    inline,
    kernel,
    legal_moves,
    play_move,
    quiet_after,
    stack_words,
)

Bytes = NDArray[np.uint8]

DRAWN = 255
LONGEST_STRETCH = 60  # with five pieces; it is 38 with four
_CHUNK = 1 << 20  # positions between chances for Ctrl-C and the progress bar


class _Slice(NamedTuple):
    """The working memory for one slice. Its arrays count positions from `first`."""

    first: int
    # The moves into position n are `ways_back[offsets[n] : offsets[n + 1]]`. Each is twice the
    # position that the move left, plus one if it is quiet.
    offsets: NDArray[np.int32]
    ways_back: NDArray[np.int32]
    open_moves: Bytes  # moves that are not yet known to lose
    slowest: Bytes  # the longest loss by a move that leaves the slice


def solve_slice(tables: Bytes, numbers: range, advance: Callable[[float], object]) -> None:
    """Fill in `tables[2, numbers]`, given the earlier slices. `advance` is told of positions."""
    plies, stretch = tables
    own_plies, own_stretch = part = tables[:, numbers.start : numbers.stop]
    part[:] = DRAWN
    offsets, counts = np.zeros(len(numbers) + 1, np.int32), np.zeros((2, len(numbers)), np.uint8)
    work = _Slice(numbers.start, offsets, offsets[:0], *counts)

    def sweep(visit: Callable[..., None], *more: Bytes) -> None:
        for start in numbers[::_CHUNK]:
            stop = min(start + _CHUNK, numbers.stop)
            visit(work, start, stop, plies, *more)
            advance((stop - start) / 3)

    def work_back(distances: Bytes, quiet_only: int) -> None:
        distance, last = 0, int(distances.max(initial=0, where=distances != DRAWN))
        while distance <= last:
            last = max(last, _step_back(work, distance, distances, own_plies, quiet_only))
            distance += 1

    sweep(_list_moves)
    np.cumsum(offsets, out=offsets)
    work = work._replace(ways_back=np.empty(offsets[-1], np.int32))
    sweep(_list_moves)
    work_back(own_plies, quiet_only=0)
    sweep(_begin_stretches, stretch)
    work_back(own_stretch, quiet_only=1)


@inline
def value_of(plies: int) -> int:
    return 0 if plies == DRAWN else 2 * (plies & 1) - 1


@inline
def is_quiet(position: Position, move: int) -> bool:
    return quiet_after(move, position[2], 0) != 0


@inline
def moves_in(position: Position, out: Any) -> int:
    return legal_moves(position[0], position[1], position[2], 1, out)


@inline
def after(position: Position, move: int) -> Position:
    return play_move(position[0], position[1], position[2], move)


@kernel
def _list_moves(work: _Slice, start: int, stop: int, plies: Bytes) -> None:
    """Count the moves into each position or, once `ways_back` has room, note them there.

    Moves that leave the slice are settled at once. A win by one may yet be bettered.
    """
    moves = stack_words(MAX_MOVES)
    for number in range(start, stop):
        position, source = position_of(number), number - work.first
        if not is_possible(position):
            continue
        open_moves, fastest, slowest = 0, DRAWN, 0
        for index in range(moves_in(position, moves)):
            reached = number_of(after(position, moves[index]))
            target = reached - work.first
            if target < 0 and value_of(plies[reached]) > 0:
                slowest = max(slowest, plies[reached] + 1)
                continue
            open_moves += 1
            if target < 0:
                fastest = min(fastest, plies[reached] + 1)
            elif len(work.ways_back):
                work.offsets[target] -= 1
                work.ways_back[work.offsets[target]] = 2 * source + is_quiet(position, moves[index])
            else:
                work.offsets[target] += 1
        work.open_moves[source], work.slowest[source] = open_moves, slowest
        plies[number] = fastest if open_moves else slowest


@kernel
def _step_back(work: _Slice, distance: int, distances: Bytes, plies: Bytes, quiet_only: int) -> int:
    """Settle what follows from the positions at `distance`. Returns the largest distance set."""
    largest = 0
    for target in range(len(distances)):
        if distances[target] != distance:
            continue
        for way in range(work.offsets[target], work.offsets[target + 1]):
            source, quiet = work.ways_back[way] >> 1, work.ways_back[way] & 1
            if quiet < quiet_only or distances[source] <= distance + 1:
                continue
            if value_of(plies[target]) < 0:
                distances[source], largest = distance + 1, max(largest, distance + 1)
                continue
            work.open_moves[source] -= 1
            if not work.open_moves[source]:
                distances[source] = max(distance + 1, work.slowest[source])
                largest = max(largest, distances[source])
    return largest


@kernel
def _begin_stretches(work: _Slice, start: int, stop: int, plies: Bytes, stretch: Bytes) -> None:
    """Settle the stretches that need no quiet move, and count the loser's quiet moves."""
    moves = stack_words(MAX_MOVES)
    for number in range(start, stop):
        source, value = number - work.first, value_of(plies[number])
        # This count never runs out, as befits a position that is not lost.
        work.open_moves[source], work.slowest[source] = MAX_MOVES, 0
        if not value:
            continue
        position = position_of(number)
        count, quiet_moves = moves_in(position, moves), 0
        for index in range(count):
            if is_quiet(position, moves[index]):
                quiet_moves += 1
            elif value > 0 and value_of(plies[number_of(after(position, moves[index]))]) < 0:
                stretch[number] = 1
        if value < 0:
            work.open_moves[source] = quiet_moves
            if not quiet_moves:
                stretch[number] = min(count, 1)
