"""Retrograde analysis: from the positions with no move, backwards to all that are won or lost.

The way back is found by playing every move forwards and noting where it came from, so there are no
rules for unmaking a move. Two tables result, with a byte for each position's number:

    plies     until the loser has no move: odd for a win, even for a loss, `DRAWN` for neither
    stretch   in a won or lost position, the plies until a capture, a move of a man or the end,
              when the winner hurries to that and the loser delays it
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.endgames.numbering import is_possible, number_of, numbering_of, position_of
from checkers_env.lowlevel import (
    MAX_MOVES,
    Position,
    Record,
    RuleSet,
    inline,
    kernel,
    pack_rules,
    quiet_after,
    rulebook,
    stack_words,
)
from checkers_env.variants import Variant

Bytes = NDArray[np.uint8]

DRAWN = 255
_CHUNK = 1 << 20  # positions between chances for Ctrl-C and the progress bar


class _Slice(NamedTuple):
    """The working memory for one slice. Its arrays count positions from `first`."""

    numbering: Record
    first: int
    # The moves into position n are `ways_back[offsets[n] : offsets[n + 1]]`. Each is twice the
    # position that the move left, plus one if it is quiet.
    offsets: NDArray[np.int32]
    ways_back: NDArray[np.int32]
    open_moves: Bytes  # moves that are not yet known to lose
    slowest: Bytes  # the longest loss by a move that leaves the slice


def solve_slice(
    tables: Bytes, numbers: range, variant: Variant, advance: Callable[[float], object]
) -> None:
    """Fill in `tables[2, numbers]`, given the earlier slices. `advance` is told of positions."""
    plies, stretch = tables
    own_plies, own_stretch = part = tables[:, numbers.start : numbers.stop]
    part[:] = DRAWN
    rules = pack_rules(variant.rules, variant)
    offsets = np.zeros(len(numbers) + 1, np.int32)
    open_moves, slowest = np.zeros((2, len(numbers)), np.uint8)
    work = _Slice(numbering_of(variant), numbers.start, offsets, offsets[:0], open_moves, slowest)

    def sweep(visit: Callable[..., None], *more: Bytes) -> None:
        for start in numbers[::_CHUNK]:
            stop = min(start + _CHUNK, numbers.stop)
            visit(work, start, stop, plies, *more, rules)
            advance((stop - start) / 3)

    def work_back(distances: Bytes, quiet_only: int) -> None:
        distance = 0
        last = int(distances.max(initial=0, where=distances != DRAWN))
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
def _is_quiet(position: Position, move: int) -> bool:
    return quiet_after(move, position[2], 0) != 0


@kernel
def _list_moves(work: _Slice, start: int, stop: int, plies: Bytes, rules: RuleSet) -> None:
    """Count the moves into each position or, once `ways_back` has room, note them there.

    Moves that leave the slice are settled at once. A win by one may yet be bettered.
    """
    moves = stack_words(MAX_MOVES)
    for number in range(start, stop):
        position = position_of(number, work.numbering)
        if not is_possible(position, work.numbering):
            continue
        source = number - work.first
        open_moves = slowest = 0
        fastest = DRAWN
        for index in range(rulebook.list_moves(position, False, moves, rules)):
            move = moves[index]
            reached = number_of(rulebook.play_move(position, move, rules), work.numbering)
            target = reached - work.first
            if target < 0 and value_of(plies[reached]) > 0:
                slowest = max(slowest, plies[reached] + 1)
                continue
            open_moves += 1
            if target < 0:
                fastest = min(fastest, plies[reached] + 1)
            elif len(work.ways_back):
                work.offsets[target] -= 1
                work.ways_back[work.offsets[target]] = 2 * source + _is_quiet(position, move)
            else:
                work.offsets[target] += 1
        work.open_moves[source] = open_moves
        work.slowest[source] = slowest
        plies[number] = fastest if open_moves else slowest


@kernel
def _step_back(work: _Slice, distance: int, distances: Bytes, plies: Bytes, quiet_only: int) -> int:
    """Settle what follows from the positions at `distance`. Returns the largest distance set."""
    largest = 0
    for target in range(len(distances)):
        if distances[target] != distance:
            continue
        for way in range(work.offsets[target], work.offsets[target + 1]):
            source = work.ways_back[way] >> 1
            quiet = work.ways_back[way] & 1
            if quiet < quiet_only or distances[source] <= distance + 1:
                continue
            if value_of(plies[target]) < 0:
                distances[source] = distance + 1
                largest = max(largest, distance + 1)
                continue
            work.open_moves[source] -= 1
            if not work.open_moves[source]:
                distances[source] = max(distance + 1, work.slowest[source])
                largest = max(largest, distances[source])
    return largest


@kernel
def _begin_stretches(
    work: _Slice, start: int, stop: int, plies: Bytes, stretch: Bytes, rules: RuleSet
) -> None:
    """Settle the stretches that need no quiet move, and count the loser's quiet moves."""
    moves = stack_words(MAX_MOVES)
    for number in range(start, stop):
        source = number - work.first
        work.open_moves[source] = MAX_MOVES  # never runs out, as befits a position that is not lost
        work.slowest[source] = 0
        value = value_of(plies[number])
        if not value:
            continue
        position = position_of(number, work.numbering)
        count = rulebook.list_moves(position, False, moves, rules)
        quiet_moves = 0
        for index in range(count):
            move = moves[index]
            if _is_quiet(position, move):
                quiet_moves += 1
            elif value > 0:
                reached = number_of(rulebook.play_move(position, move, rules), work.numbering)
                if value_of(plies[reached]) < 0:
                    stretch[number] = 1
        if value < 0:
            work.open_moves[source] = quiet_moves
            if not quiet_moves:
                stretch[number] = min(count, 1)
