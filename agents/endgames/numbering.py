"""A number for every position of up to five pieces, in the mover's frame.

A position is the `rank` of its set of occupied squares, and its `kinds`: two bits a piece, in the
order of the squares, for whether it is the enemy's and whether it is a king. Positions of the same
kinds are numbered by rank, in one block.

Blocks are grouped into slices. A slice is one balance of men and kings with either side to move, so
only a capture or a crowning leaves it, and for an earlier slice.
"""

from itertools import groupby
from math import comb

import numpy as np

from checkers_env.lowlevel import CROWNING_ROW, HOME_ROW, Position, count_bits, inline, lowest_bit

MAX_PIECES = 5

_CHOOSE = np.array([[comb(square, nth) for square in range(33)] for nth in range(MAX_PIECES + 1)])
# By number of pieces: the first number that such a position has.
FIRST = np.cumsum([0, *(comb(32, pieces) * 4**pieces for pieces in range(MAX_PIECES + 1))])


def _slice_of(block: tuple[int, int]) -> tuple[int, int, list[list[int]]]:
    pieces, kinds = block
    counts = [[kinds >> 2 * nth & 3 for nth in range(pieces)].count(kind) for kind in range(4)]
    return pieces, counts[0] + counts[2], sorted([counts[:2], counts[2:]])


def _lay_out() -> tuple[list[range], np.ndarray, np.ndarray]:
    blocks = [(pieces, kinds) for pieces in range(MAX_PIECES + 1) for kinds in range(4**pieces)]
    starts, kinds_in_order = np.zeros((2, MAX_PIECES + 1, 4**MAX_PIECES), np.int32)
    slices, number = list[range](), 0
    for _, group in groupby(sorted(blocks, key=_slice_of), _slice_of):
        start = number
        for pieces, kinds in group:
            starts[pieces, kinds] = number
            kinds_in_order[pieces, (number - FIRST[pieces]) // comb(32, pieces)] = kinds
            number += comb(32, pieces)
        slices.append(range(start, number))
    return slices, starts, kinds_in_order


_SLICES, _BLOCK_START, _BLOCK_KINDS = _lay_out()


def slices_up_to(pieces: int) -> list[range]:
    """The numbers of each slice, in an order in which they can be solved."""
    return [numbers for numbers in _SLICES if numbers.stop <= FIRST[pieces + 1]]


@inline
def number_of(position: Position) -> int:
    own, enemy, kings = position
    occupied = own | enemy
    pieces, rank, kinds = count_bits(occupied), 0, 0
    for nth in range(pieces):
        square = lowest_bit(occupied)
        occupied &= occupied - 1
        rank += _CHOOSE[nth + 1, square]
        kinds |= (2 * (enemy >> square & 1) + (kings >> square & 1)) << 2 * nth
    return int(_BLOCK_START[pieces, kinds] + rank)


@inline
def _pieces_at(number: int) -> int:
    pieces = 0
    while number >= FIRST[pieces + 1]:
        pieces += 1
    return pieces


@inline
def position_of(number: int) -> Position:
    pieces = _pieces_at(number)
    block, rank = divmod(number - FIRST[pieces], _CHOOSE[pieces, 32])
    kinds, square = _BLOCK_KINDS[pieces, block], 32
    occupied = enemy = kings = 0
    for nth in range(pieces - 1, -1, -1):
        while _CHOOSE[nth + 1, square] > rank:
            square -= 1
        rank -= _CHOOSE[nth + 1, square]
        occupied |= 1 << square
        enemy |= (kinds >> 2 * nth + 1 & 1) << square
        kings |= (kinds >> 2 * nth & 1) << square
    return occupied ^ enemy, enemy, kings


@inline
def number_in_lot(ticket: int) -> int:
    """Samples are drawn from positions listed by rank first. What a seed draws rests on that."""
    pieces = _pieces_at(ticket)
    rank, kinds = divmod(ticket - FIRST[pieces], 1 << 2 * pieces)
    return int(_BLOCK_START[pieces, kinds] + rank)


@inline
def is_possible(position: Position) -> bool:
    """Some numbers stand for a man on the row that would have crowned it."""
    own, enemy, kings = position
    return not (own & CROWNING_ROW | enemy & HOME_ROW) & ~kings
