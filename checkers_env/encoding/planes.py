"""Between the two kinds of observation: float32 with fractions, and uint8 with plain counts.

They differ only in the planes of the draw rules. A replay buffer may cast the counts to floats, so
the kind is told by the values, and not by the type alone.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers_env.core.rules.game import QUIET, REPEATS
from checkers_env.terms import Rules

__all__ = ["as_counts", "as_fractions"]


def as_fractions(obs: NDArray[Any], rules: Rules) -> NDArray[np.float32]:
    """What a float32 environment under `rules` shows, for observations `[..., planes, n, n]`."""
    counted = _holds_counts(obs)
    if not counted.any():
        return obs.astype(np.float32, copy=False)
    fractions = obs.astype(np.float32)
    for plane, limit in _limits(rules).items():
        shown = obs[..., plane, :1, :1].astype(np.float64)
        share = np.minimum(shown, limit) / max(limit, 1)
        fractions[..., plane, :, :] = np.where(counted, share, shown)
    return fractions


def as_counts(obs: NDArray[Any], rules: Rules) -> NDArray[np.uint8]:
    """The way back. A count whose rule is switched off is not in the fractions, and comes as 0."""
    if obs.dtype == np.uint8:
        return obs
    counted = _holds_counts(obs)
    counts = obs.astype(np.uint8)
    for plane, limit in _limits(rules).items():
        shown = obs[..., plane, :1, :1]
        count = np.where(counted, shown, np.rint(shown * limit))
        counts[..., plane, :, :] = count.clip(max=255)
    return counts


def _holds_counts(obs: NDArray[Any]) -> Any:
    """`[..., 1, 1]`: whether an observation has counts above 0, where the kinds differ.

    No fraction exceeds 1, and a repetition takes four quiet plies. That leaves a `QUIET` of exactly
    1: one ply, or the end of a drawn game. Nobody moves in the second, so it is taken for the first
    unless something in the batch is plainly a fraction.
    """
    quiet = obs[..., QUIET, :1, :1]
    counted = quiet >= 1
    if obs.dtype.kind == "f" and counted.any():
        repeats = obs[..., REPEATS, :1, :1]
        has_fractions = (quiet % 1).any() or (repeats % 1).any()
        counted &= (quiet > 1) | ((repeats == 0) & (not has_fractions))
    return counted


def _limits(rules: Rules) -> dict[int, int]:
    return {QUIET: rules.quiet_plies or 0, REPEATS: (rules.repetitions or 1) - 1}
