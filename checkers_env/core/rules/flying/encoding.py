"""Games with flying kings as arrays: eight planes, a mask, and the simulator's states.

A state is 32-bit words. First come four sets of squares, with square `n` as bit `n - 1` of one
word on 8x8 and of two on 10x10, the low word first: the mover's pieces, the other side's, the
kings, and the pieces taken in this move. Then come the jumping piece's square (or 0) plus 256 if
White is to move, the quiet plies, the plies of the ending, and the position's earlier occurrences.
"""

from typing import Any

import numpy as np

from checkers_env.core.compiler.intrinsics import count_bits, is_bytes, lowest_bit, stack_words
from checkers_env.core.compiler.jit import inline, kernel
from checkers_env.core.rules.flying.game import (
    MAX_ACTIONS,
    PATH_WORDS,
    list_actions,
    path_square,
    squares_on,
    stage_of,
)
from checkers_env.core.rules.flying.hops import (
    CELLS,
    FlyingRules,
    any_of,
    bit_of,
    ending_of,
    index_of,
    jumps,
    shift,
    turned,
)
from checkers_env.core.rules.game import (
    CAPTURED,
    JUMPER,
    QUIET,
    REPEATS,
    Record,
    draw_planes,
    piece_planes,
)

_LOW_WORD = 0xFFFFFFFF


@inline
def _fill(cells: Any, start: int, count: int, value: Any) -> None:
    for cell in range(np.uint64(start), np.uint64(start + count)):  # unsigned, so it vectorises
        cells[cell] = value


@kernel
def write_observation(
    game: Record, viewer: int, out: Any, streaming: bool, rules: FlyingRules
) -> None:
    """Write `out[8, n, n]` in the frame of the colour `viewer`."""
    own, enemy, kings, taken, jumper = stage_of(game)
    if viewer != game.turn:
        own, enemy, kings = turned(enemy), turned(own), turned(kings)
        taken, jumper = turned(taken), turned(jumper)
    cells, area = out.flat, rules.size * rules.size
    _fill(cells, 0, 8 * area, 0)
    marks = piece_planes(own, enemy, kings, jumper) + (taken,)  # noqa: RUF005
    for index in range(6):
        squares, first = marks[index], area * (index if index <= JUMPER else CAPTURED)
        while squares:
            cells[first + CELLS[rules.size, lowest_bit(squares)]] = 1
            squares &= squares - 1
    if (game.quiet | game.ending) and not jumper:
        nearness, repeats = draw_planes(game.quiet, game.repeats, out, rules)
        limit = ending_of(own, enemy, kings, rules)[0] if game.ending else 0
        if limit:
            share = min(game.ending, limit) / limit
            in_plies = min(round(share * rules.quiet_plies), 255)
            nearness = max(nearness, in_plies if is_bytes(out) else share)
        _fill(cells, QUIET * area, area, nearness)
        _fill(cells, REPEATS * area, area, repeats)


@kernel
def write_mask(game: Record, out: Any, rules: FlyingRules) -> None:
    _fill(out, 0, len(out), 0)
    actions = stack_words(MAX_ACTIONS)
    for index in range(list_actions(game, actions, rules)):
        out[actions[index]] = 1


@inline
def _set_words(rules: FlyingRules) -> int:
    return 1 if rules.size == 8 else 2


def state_words(rules: FlyingRules) -> int:
    return 4 * _set_words(rules) + 4


@kernel
def store_state(game: Record, out: Any, rules: FlyingRules) -> None:
    stage, words, width = stage_of(game), _set_words(rules), rules.size >> 1
    for index in range(4):
        squares = 0
        for first in range(0, squares_on(rules), width):  # a row's bits lie side by side
            row = stage[index] >> lowest_bit(bit_of(first, rules)) & (1 << width) - 1
            squares |= row << first
        for word in range(words):
            out[words * index + word] = squares >> 32 * word & _LOW_WORD
    at = 4 * words
    out[at] = (index_of(game.jumper, rules) + 1 if game.jumper else 0) | game.turn << 8
    out[at + 1], out[at + 2], out[at + 3] = game.quiet, game.ending, game.repeats


@kernel
def load_state(state: Any, game: Record, rules: FlyingRules) -> bool:
    """Fill `game`, to be ruled on. Returns whether the state is a position at all."""
    sets, words, width = stack_words(4), _set_words(rules), rules.size >> 1
    for index in range(4):
        squares = sets[index] = 0
        for word in range(words):
            squares |= int(np.int64(state[words * index + word])) << 32 * word
        if squares >> squares_on(rules):
            return False
        for first in range(0, squares_on(rules), width):
            sets[index] |= (squares >> first & (1 << width) - 1) * bit_of(first, rules)
    at = 4 * words
    game.turn, square = divmod(np.int64(state[at]), 256)
    if square > squares_on(rules) or (sets[3] and not square):
        return False
    game.own, game.enemy, game.kings, game.captured = sets[0], sets[1], sets[2], sets[3]
    game.jumper = bit_of(square - 1, rules) if square else 0  # type: ignore[arg-type]
    game.quiet, game.ending, game.repeats = state[at + 1], state[at + 2], state[at + 3]
    for word in range(PATH_WORDS):
        game.path[word] = 0
    return is_sound(game, rules)


@inline
def _has_sound_path(game: Record, rules: FlyingRules) -> bool:
    """Whether it names squares, and no more than its captures account for."""
    length, longest = 0, max(count_bits(game.captured), 1) + 1
    if not game.path[0] | game.path[1] | game.path[2] | game.path[3] | game.path[4]:
        return True
    for place in range(8 * PATH_WORDS):
        square = path_square(game, place)
        if square and (square > squares_on(rules) or place != length):
            return False
        length += square != 0
    return 2 <= length <= longest


@kernel
def is_sound(game: Record, rules: FlyingRules) -> bool:
    """Whether the stored fields are safe to judge and play on."""
    own, enemy, kings, taken, jumper = stage_of(game)
    inner = rules.board
    for direction in range(4):
        inner &= shift(rules.board, direction)
    uncrowned = (own & rules.crowning_row | enemy & turned(rules.crowning_row)) & ~kings
    if not rules.crowns_in_passing:
        uncrowned &= ~jumper
    pieces = own | enemy | taken
    overlap = own & enemy | (own | enemy) & taken
    stray = pieces & ~rules.board | kings & ~pieces | game.captured & ~inner
    if overlap | stray | uncrowned or not pieces or not 0 <= game.turn <= 1:
        return False
    if game.quiet | game.ending < 0 or not _has_sound_path(game, rules):
        return False
    if not jumper:
        return True
    landed = count_bits(jumper) == 1 and jumper & own and taken and not game.quiet
    return bool(landed and any_of(jumps(stage_of(game), rules)))
