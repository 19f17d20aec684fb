"""What a game in progress is under every rulebook: its arrays, its endings and its planes.

Games live in rows of two arrays: `games[N]` of `GAME` records, and `history[N, width]`.
A row of the history lists the positions since the last capture or move of a man, oldest first,
without the present one. No earlier position can come back. The caller keeps room for one more.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers_env.core.compiler.intrinsics import is_bytes, pick
from checkers_env.core.compiler.jit import inline

Record = Any  # one element of a structured array; kernels read its fields as attributes
Records = NDArray[Any]
Words = NDArray[np.int64]
Planes = NDArray[Any]  # of float32 or uint8
Position = tuple[int, int, int]  # the bitboards own, enemy and kings, in the mover's frame
# A rulebook's named tuple. It begins with forced_capture, repetitions and quiet_plies; 0 is off.
RuleSet = Any

ONGOING, NO_MOVES, REPETITION, QUIET_MOVES, FORFEIT = range(5)
NOBODY = -1
SHORTEST_CYCLE = 4  # the quiet plies that it takes for a position to come back

# The planes of an observation. Only games with flying kings have the last.
OWN_MEN, OWN_KINGS, ENEMY_MEN, ENEMY_KINGS, JUMPER, QUIET, REPEATS, CAPTURED = range(8)


@inline
def piece_planes(own: Any, enemy: Any, kings: Any, jumper: Any) -> tuple[Any, Any, Any, Any, Any]:
    """The bitboards, or arrays of them, of the planes from `OWN_MEN` to `JUMPER`."""
    return own & ~kings, own & kings, enemy & ~kings, enemy & kings, jumper


@inline
def draw_planes(quiet: int, repeats: int, out: Planes, rules: RuleSet) -> tuple[float, float]:
    """What fills `QUIET` and `REPEATS`: counts in bytes, or shares of the limits in floats."""
    if is_bytes(out):
        return min(quiet, 255), min(repeats, 255)
    plies, times = rules.quiet_plies, max(rules.repetitions - 1, 0)
    repeated = min(repeats, times) / max(times, 1) if repeats else 0.0  # seldom, and slow
    return min(quiet, plies) / max(plies, 1), repeated


@inline
def draw_by_rule(repeats: int, quiet: int, rules: RuleSet) -> int:
    _, repetitions, quiet_plies = rules[:3]
    repeated = (repetitions != 0) & (repeats + 1 >= repetitions)
    stalled = (quiet_plies != 0) & (quiet >= quiet_plies)
    return pick(repeated, REPETITION, pick(stalled, QUIET_MOVES, ONGOING))


@inline
def winner_of(termination: int, turn: int) -> int:
    return pick((termination == NO_MOVES) | (termination == FORFEIT), 1 - turn, NOBODY)
