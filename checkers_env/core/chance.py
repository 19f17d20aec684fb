"""Random numbers inside kernels: SplitMix64, with its one word of state in a record's `rng` field.

Each board has a stream of its own, so results depend on neither batch size nor threads.
"""

import numpy as np

from checkers_env.core.compiler.intrinsics import signed
from checkers_env.core.compiler.jit import inline
from checkers_env.core.rules.game import Record


@inline
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@inline
def below(dice: Record, limit: int) -> int:
    """A random number from 0 to `limit - 1`, for a limit below 2**31."""
    dice.rng += np.uint64(0x9E3779B97F4A7C15)
    return signed(scramble(dice.rng) >> np.uint64(32)) * limit >> 32
