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


def tosses_per_pair(pair_scores: Sequence[float]) -> float:
    """How many coin tosses tell as much as one pair of games, whose score is from 0 to 1.

    Draws, and openings that favour a colour, make pairs vary less than tosses do. One lost and one
    won pair are added to the estimate, or a run of equal scores would seem to leave no doubt.
    """
    padded = np.array([0.0, 1.0, *pair_scores])
    return float(padded.mean() * (1 - padded.mean()) / padded.var())


def score_interval(pair_scores: Sequence[float]) -> tuple[float, float]:
    """The interval of a match's score, with each pair of games as one sample."""
    tosses = len(pair_scores) * tosses_per_pair(pair_scores)
    return wilson_interval(float(np.mean(pair_scores)), tosses)
