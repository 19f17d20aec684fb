"""The arrays that a batch of boards reports into."""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np

from checkers_env.core.encoding import OBSERVATION_SHAPE
from checkers_env.core.episodes import CACHE_LINE, FACTS, Outputs
from checkers_env.core.rules import ACTIONS

_OBSERVATION_BYTES = 4 * math.prod(OBSERVATION_SHAPE)


class Buffers:
    """Hands out arrays for `count` boards: fresh ones, or with `reuse` the same memory again."""

    def __init__(self, count: int, reuse: bool) -> None:
        self._count, self._shape = count, (count, *OBSERVATION_SHAPE)
        self._kept = self._fresh() if reuse else None

    def take(self) -> Outputs:
        if self._kept is None:
            return self._fresh()
        # Views, so that a caller who reshapes or locks an array does not change what kernels get.
        obs, mask, reward, terminated, truncated, facts = self._kept
        return obs[:], mask[:], reward[:], terminated[:], truncated[:], facts[:]

    def _fresh(self) -> Outputs:
        count = self._count
        # Observations that start on a cache line are a quarter quicker to fill.
        memory: Any = np.empty(count * _OBSERVATION_BYTES + CACHE_LINE, np.int8)
        offset = -addressof(c_char.from_buffer(memory)) % CACHE_LINE
        return (
            np.ndarray(self._shape, np.float32, memory, offset),
            np.empty((count, ACTIONS), np.int8),
            np.empty(count, np.float64),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
            np.empty((len(FACTS), count), np.int64),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Buffers, (self._count, self._kept is not None)
