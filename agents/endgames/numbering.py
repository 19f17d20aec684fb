"""A number for every position with few pieces, in the mover's frame.

A position is the `rank` of its set of occupied squares, and its `kinds`: two bits a piece, in the
order of the squares, for whether it is the enemy's and whether it is a king. Positions of the same
kinds are numbered by rank, in one block.

Blocks are grouped into slices. A slice is one balance of men and kings with either side to move, so
only a capture or a crowning leaves it, and for an earlier slice.
"""

from functools import cache
from itertools import groupby
from math import comb

import numpy as np

from checkers_env.lowlevel import Position, Record, count_bits, inline, lowest_bit, pack_rules
from checkers_env.variants import AMERICAN, AMERICAN_6X6, Variant

MAX_PIECES = {AMERICAN: 5, AMERICAN_6X6: 6}  # the games that have tables

_BITS = 32  # of a bitboard
_MOST = max(MAX_PIECES.values())
_NUMBERING = np.dtype(
    [
        ("crowning_row", np.int64),
        ("home_row", np.int64),
        ("first", np.int64, _MOST + 2),  # by pieces: the first number that such a position has
        (
            "choose",
            np.int64,
            (_MOST + 1, _BITS + 1),
        ),  # the ways to pick so many squares below a bit
        ("block_start", np.int32, (_MOST + 1, 4**_MOST)),  # by pieces and kinds
        ("block_kinds", np.int32, (_MOST + 1, 4**_MOST)),  # by pieces and the block's place
    ]
)

Block = tuple[int, int]  # pieces and kinds


@cache
def numbering_of(variant: Variant) -> Record:
    """What kernels need to number the positions of this game."""
    numbering = np.zeros(1, _NUMBERING)[0]
    board = pack_rules(variant.rules, variant).BOARD
    squares = [1 << bit for bit in range(_BITS) if board >> bit & 1]
    numbering["home_row"] = sum(squares[: variant.size // 2])
    numbering["crowning_row"] = sum(squares[-variant.size // 2 :])
    below = [(board & (1 << bit) - 1).bit_count() for bit in range(_BITS + 1)]
    numbering["choose"] = [[comb(count, nth) for count in below] for nth in range(_MOST + 1)]

    number = 0
    for pieces in range(MAX_PIECES[variant] + 1):
        for place, (_, kinds) in enumerate(_blocks(pieces)):
            numbering["block_start"][pieces, kinds] = number
            numbering["block_kinds"][pieces, place] = kinds
            number += comb(variant.squares, pieces)
        numbering["first"][pieces + 1] = number
    return numbering


def slices_up_to(pieces: int, variant: Variant) -> list[range]:
    """The numbers of each slice, in an order in which they can be solved."""
    slices = list[range]()
    start = 0
    for count in range(pieces + 1):
        for _, blocks in groupby(_blocks(count), _slice_of):
            stop = start + len(list(blocks)) * comb(variant.squares, count)
            slices.append(range(start, stop))
            start = stop
    return slices


def _blocks(pieces: int) -> list[Block]:
    return sorted(((pieces, kinds) for kinds in range(4**pieces)), key=_slice_of)


@cache
def _slice_of(block: Block) -> tuple[int, list[list[int]]]:
    """The number of men, and each side's men and kings."""
    pieces, kinds = block
    counts = [[kinds >> 2 * nth & 3 for nth in range(pieces)].count(kind) for kind in range(4)]
    return counts[0] + counts[2], sorted([counts[:2], counts[2:]])


@inline
def number_of(position: Position, numbering: Record) -> int:
    own, enemy, kings = position
    occupied = own | enemy
    pieces = count_bits(occupied)
    rank = kinds = 0
    for nth in range(pieces):
        square = lowest_bit(occupied)
        occupied &= occupied - 1
        rank += numbering.choose[nth + 1, square]
        kinds |= (2 * (enemy >> square & 1) + (kings >> square & 1)) << 2 * nth
    return int(numbering.block_start[pieces, kinds] + rank)


@inline
def position_of(number: int, numbering: Record) -> Position:
    pieces = 0
    while number >= numbering.first[pieces + 1]:
        pieces += 1
    block, rank = divmod(number - numbering.first[pieces], numbering.choose[pieces, _BITS])
    kinds = numbering.block_kinds[pieces, block]
    square = _BITS
    occupied = enemy = kings = 0
    for nth in range(pieces - 1, -1, -1):
        while numbering.choose[nth + 1, square] > rank:
            square -= 1
        rank -= numbering.choose[nth + 1, square]
        occupied |= 1 << square
        enemy |= (kinds >> 2 * nth + 1 & 1) << square
        kings |= (kinds >> 2 * nth & 1) << square
    return occupied ^ enemy, enemy, kings


@inline
def is_possible(position: Position, numbering: Record) -> bool:
    """Some numbers stand for a man on the row that would have crowned it."""
    own, enemy, kings = position
    return not (own & numbering.crowning_row | enemy & numbering.home_row) & ~kings
