"""Games as networks see them: seven planes and a mask of 128 actions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers_env.core.game import Record, Records, RuleSet
from checkers_env.core.intrinsics import plane_writer, write_bits
from checkers_env.core.jit import inline, kernel
from checkers_env.core.rules import row_and_column, turn_board

Planes = NDArray[np.float32]
OBSERVATION_SHAPE = (7, 8, 8)

# By square, less one: its place among a plane's 64 cells.
CELLS = [8 * row + column for row, column in map(row_and_column, range(1, 33))]

_write_pieces = plane_writer([1 << CELLS.index(cell) if cell in CELLS else 0 for cell in range(64)])
_write_every_cell = plane_writer([1] * 64)


@inline
def _share(part: int, whole: int) -> float:
    return min(part, whole) / max(whole, 1)


@inline
def write_observation(
    game: Record, viewer: int, rules: RuleSet, out: Planes, streaming: bool
) -> None:
    """Write `out[7, 8, 8]` in the frame of the colour `viewer`."""
    _, repetitions, quiet_plies = rules
    own, enemy, kings = game.own, game.enemy, game.kings
    if viewer != game.turn:
        own, enemy, kings = turn_board(own, enemy, kings)
    _write_pieces(out, 0, own & ~kings, 1, streaming)
    _write_pieces(out, 1, own & kings, 1, streaming)
    _write_pieces(out, 2, enemy & ~kings, 1, streaming)
    _write_pieces(out, 3, enemy & kings, 1, streaming)
    _write_pieces(out, 4, game.jumper, 1, streaming)
    _write_every_cell(out, 5, 1, _share(game.quiet, quiet_plies), streaming)
    _write_every_cell(out, 6, 1, _share(game.repeats, max(repetitions - 1, 0)), streaming)


@inline
def write_mask(forward: int, backward: int, out: NDArray[Any]) -> None:
    """Write a set of actions to `out[128]`."""
    write_bits(out, 0, forward)
    write_bits(out, 1, backward)


@kernel
def write_observations(games: Records, rules: RuleSet, out: Planes) -> None:
    """Write each game as its mover sees it to `out[N, 7, 8, 8]`."""
    for row in range(len(games)):
        write_observation(games[row], games[row].turn, rules, out[row], False)


@kernel
def write_masks(games: Records, out: NDArray[Any]) -> None:
    """Write each game's legal actions to `out[N, 128]`."""
    for row in range(len(games)):
        write_mask(games[row].forward, games[row].backward, out[row])
