"""Shares, scores and Elo differences, with 95% intervals."""

import math
from collections.abc import Sequence

import numpy as np

Z = 1.959964
ELO_PER_LOGIT = 400 / math.log(10)


def elo_of(score: float) -> float:
    """The rating difference at which `score` is expected. Infinite at 0 and 1."""
    if score in (0, 1):
        return math.copysign(math.inf, score - 0.5)
    return ELO_PER_LOGIT * math.log(score / (1 - score))


def wilson_interval(share: float, samples: float) -> tuple[float, float]:
    """Wilson's interval, which keeps a width at 0 and 1."""
    weight = Z**2 / samples
    middle = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return middle - reach if share > 0 else 0.0, middle + reach if share < 1 else 1.0


def score_interval(pair_scores: Sequence[float]) -> tuple[float, float]:
    """The interval of the mean of scores from 0 to 1, each that of a pair of games.

    Draws, and openings that favour a colour, make pairs vary less than coin tosses do, so each
    counts as more than one toss. One lost and one won pair are added to the estimate of how much
    more, or a run of equal scores would seem to leave no doubt.
    """
    padded = np.array([0.0, 1.0, *pair_scores])
    tosses_per_pair = padded.mean() * (1 - padded.mean()) / padded.var()
    return wilson_interval(float(np.mean(pair_scores)), float(len(pair_scores) * tosses_per_pair))
