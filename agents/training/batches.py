"""Self-play positions as the arrays that `ExpertNet` learns from."""

import numpy as np
from numpy.typing import NDArray

from agents.search.teacher import Values
from checkers_env.kernels import ACTIONS, Records, jumps, kernel


def squares_of(games: Records) -> NDArray[np.float32]:
    """`[B, 160]`: `dark_squares` of the first five planes, without building the planes."""
    own, enemy, kings = games["own"], games["enemy"], games["kings"]
    planes = [own & ~kings, own & kings, enemy & ~kings, enemy & kings, games["jumper"]]
    packed = np.stack(planes, 1).astype("<u4").view(np.uint8)
    return np.unpackbits(packed, 1, bitorder="little").astype(np.float32)


def legal_first(values: Values) -> tuple[NDArray[np.int64], Values]:
    """`[B, K]` legal actions and their values, padded with -inf: K is far below 128."""
    rows, actions = np.divmod(np.flatnonzero(values > -np.inf), ACTIONS)
    places = np.arange(len(rows)) - np.searchsorted(rows, np.arange(len(values)))[rows]
    listed = np.zeros((len(values), places.max() + 1), np.int64)
    worth = np.full(listed.shape, -np.inf, np.float32)
    listed[rows, places], worth[rows, places] = actions, values[rows, actions]
    return listed, worth


def is_quiet(games: Records) -> NDArray[np.bool_]:
    """`[B]`: whether the mover has no capture."""
    out = np.empty(len(games), np.bool_)
    _write_quiet(games, out)
    return out


@kernel
def _write_quiet(games: Records, out: NDArray[np.bool_]) -> None:
    for row in range(len(games)):
        game = games[row]
        forward, backward = jumps(game.own, game.enemy, game.kings, game.own)
        out[row] = not forward | backward
