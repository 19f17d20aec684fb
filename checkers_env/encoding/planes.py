"""Between the two kinds of observation: float32 with fractions, and uint8 with plain counts.

They differ only in the planes of the draw rules.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers_env.core.rules.game import QUIET, REPEATS
from checkers_env.terms import Rules

__all__ = ["as_counts", "as_fractions"]


def as_fractions(obs: NDArray[Any], rules: Rules) -> NDArray[np.float32]:
    """What a float32 environment under `rules` shows, for observations `[..., planes, n, n]`."""
    if obs.dtype != np.uint8:
        return obs
    fractions = obs.astype(np.float32)
    for plane, limit in _limits(rules).items():
        fractions[..., plane, :, :] = (np.minimum(np.arange(256), limit) / max(limit, 1))[
            obs[..., plane, :1, :1]
        ]
    return fractions


def as_counts(obs: NDArray[Any], rules: Rules) -> NDArray[np.uint8]:
    """The way back. A count whose rule is switched off is not in the fractions, and comes as 0."""
    if obs.dtype == np.uint8:
        return obs
    counts = obs.astype(np.uint8)
    for plane, limit in _limits(rules).items():
        counts[..., plane, :, :] = np.rint(obs[..., plane, :1, :1] * limit).clip(max=255)
    return counts


def _limits(rules: Rules) -> dict[int, int]:
    return {QUIET: rules.quiet_plies or 0, REPEATS: (rules.repetitions or 1) - 1}
