"""Large tournaments: how often their intervals hold the true ratings, and how their time grows.

python benchmarks/ratings.py
"""

import time
from typing import NamedTuple

import numpy as np
import tyro

import agents
from agents.evaluation.ratings import fit_ratings
from agents.evaluation.statistics import ELO_PER_LOGIT, Pairs
from agents.tournaments import pairing


class Field(NamedTuple):
    """Simulated entrants.

    Attributes:
        spread: The standard deviation of their strengths, in Elo.
        pairs: The pairs of games in a match.
        draws: The share of draws between equals.
        styles: The standard deviation of the Elo that one gains or loses against each other one.
    """

    spread: float
    pairs: int
    draws: float = 0
    styles: float = 0


class Trial(NamedTuple):
    matches: int
    held: float  # the share of the intervals that hold the truth
    held_from_anchor: float
    reach: float  # half the median interval


ANCHORS = 10  # an anchor's own luck moves all the ratings, so one would tell little
FIELDS = (
    Field(200, 2),
    Field(200, 20, draws=0.6),
    Field(800, 2),
    Field(800, 20, draws=0.3),
    Field(400, 50, draws=0.3, styles=30),
)


def simulate(field: Field, entrants: int, seed: int) -> Trial:
    """A Swiss tournament. The truth is what a round robin of endless matches would give."""
    rng = np.random.default_rng(seed)
    elos = rng.normal(0, field.spread, entrants)
    leads = elos[:, None] - elos + rng.normal(0, field.styles, (entrants, entrants))
    expected = 1 / (1 + np.exp(-leads / ELO_PER_LOGIT))

    matches: dict[pairing.Meeting, Pairs] = {}
    for number in range(pairing.FIRST_ROUNDS, pairing.DEFAULT_ROUNDS + 1):
        for meeting in pairing.swiss_round(entrants, number, matches, set(), seed):
            score = expected[meeting]
            margin = field.draws * min(score, 1 - score)
            luck = rng.random((field.pairs, 2))
            points = (luck < score - margin) / 2 + (luck < score + margin) / 2
            matches[meeting] = Pairs(points.mean(axis=1).tolist())

    if field.styles:
        endless = {each: Pairs([expected[each]], 1e-6) for each in pairing.round_robin(entrants)}
        elos = np.array([rating.elo for rating in fit_ratings(entrants, endless)])
    low, high = np.transpose([rating.interval for rating in fit_ratings(entrants, matches)])
    truth = elos - np.average(elos - (low + high) / 2, weights=(high - low) ** -2)
    held = np.mean((low <= truth) & (truth <= high))
    reach = np.median(high - low) / 2

    held_from = []
    for anchor in range(ANCHORS):
        anchored = fit_ratings(entrants, matches, known={anchor: elos[anchor]})
        low, high = np.transpose([rating.interval for rating in anchored])
        held_from.append(np.delete((low <= elos) & (elos <= high), anchor).mean())
    return Trial(len(matches), held, np.mean(held_from), reach)


def main(entrants: int = 500, trials: int = 2) -> None:
    """Print the simulations, and then the time of real tournaments of random players.

    Args:
        entrants: The size of the field.
        trials: How many tournaments to simulate for each kind of field.
    """
    print(f"{'field':<56}{'held':>6}{'from an anchor':>16}{'reach':>7}")
    for field in FIELDS:
        results = [simulate(field, entrants, seed) for seed in range(trials)]
        _, held, from_anchor, reach = np.mean(results, axis=0)
        print(f"{field!s:<56}{held:>6.1%}{from_anchor:>16.1%}{reach:>7.0f}")

    agents.match("random", "random", pairs=1)  # compiles
    for size in (entrants // 4, entrants // 2, entrants):
        began = time.process_time()
        result = agents.tournament(["random"] * size, pairs=1, rounds=pairing.DEFAULT_ROUNDS)
        seconds = time.process_time() - began
        print(
            f"{size} entrants: {len(result.matches):,} matches in {seconds:.1f} s of CPU, "
            f"{1000 * seconds / size:.0f} ms an entrant"
        )


if __name__ == "__main__":
    tyro.cli(main)
