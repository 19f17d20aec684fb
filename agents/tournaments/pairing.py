"""Who meets whom: everyone in a round robin, or a few each in the rounds of a Swiss system."""

from collections.abc import Iterator, Mapping
from itertools import chain, combinations

import numpy as np

from agents.evaluation.ratings import fit_ratings
from agents.evaluation.statistics import Pairs

Meeting = tuple[int, int]  # two entrants' numbers, the lower first

MAX_ROUND_ROBIN = 64  # entrants, beyond which a tournament is Swiss unless told otherwise
DEFAULT_ROUNDS = 12
FIRST_ROUNDS = 2  # played together, in a ring that links all the entrants

# Pairing strictly by rank would leave a long chain, whose ends are measured badly against each
# other. So each rating is blurred by this share of the field's standard deviation.
_BLUR = 0.5


def round_robin(entrants: int) -> list[Meeting]:
    return list(combinations(range(entrants), 2))


def swiss_round(
    entrants: int,
    number: int,
    earlier: Mapping[Meeting, Pairs],
    busy: set[int],
    seed: int,
) -> list[Meeting]:
    """The matches of a round: at first at random, and then between entrants of like rating.

    A match between distant entrants is a clean sweep, which tells little.

    Args:
        number: The round, from `FIRST_ROUNDS` on.
        earlier: The matches of the rounds before.
        busy: Entrants whose match in this round has been played already.
    """
    rng = np.random.default_rng([seed, number])
    if number == FIRST_ROUNDS:
        ring = rng.permutation(entrants).tolist()
        return sorted({_meeting(a, b) for a, b in zip(ring, ring[1:] + ring[:1], strict=True)})
    elos = np.array([rating.elo for rating in fit_ratings(entrants, earlier)]).round()
    order = np.argsort(elos + rng.normal(0, 1 + _BLUR * elos.std(), entrants)).tolist()
    return sorted(_neighbours(order, set(earlier), set(busy)))


def _neighbours(order: list[int], met: set[Meeting], busy: set[int]) -> Iterator[Meeting]:
    """Each entrant takes the next free one that it has not met, or else the nearest busy one."""
    for place, a in enumerate(order):
        if a in busy:
            continue
        free = (b for b in order[place + 1 :] if b not in busy)
        for b in chain(free, _nearest(order, place)):
            if _meeting(a, b) not in met:
                busy.update((a, b))
                met.add(_meeting(a, b))
                yield _meeting(a, b)
                break


def _nearest(order: list[int], place: int) -> Iterator[int]:
    for other in sorted(range(len(order)), key=lambda other: abs(other - place))[1:]:
        yield order[other]


def _meeting(a: int, b: int) -> Meeting:
    return min(a, b), max(a, b)
