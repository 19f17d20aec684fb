"""The ratings of the rungs of `checkers evaluate`. Each plays the three below it.

The fixed ratings in agents/evaluation/report.py came from the defaults here, rounded. They define
the scale, so another run checks them, and does not replace them.

    python benchmarks/ladder.py
"""

import tyro

import agents
from agents.evaluation.ratings import fit_ratings
from agents.evaluation.report import LADDER

NEIGHBOURS = 3  # a match between distant rungs is a clean sweep, which tells nothing


def main(pairs: int = 40, seed: int = 0) -> None:
    """Print each rung's fixed rating beside the measured one.

    Args:
        pairs: How many ballots a match has, each played with both colours.
        seed: Decides the ballots and the ties.
    """
    rungs = list(LADDER)
    scores = {}
    for a, upper in enumerate(rungs):
        for b in range(max(0, a - NEIGHBOURS), a):
            result = agents.match(upper, rungs[b], pairs=pairs, seed=seed, progress=True)
            if result.forfeits:
                raise SystemExit(f"a rung cannot play: {result.forfeits[0].reason}")
            scores[a, b] = result.pairs
    print(f"{'rung':<18}{'fixed':>6}{'measured':>10}  95% interval")
    ratings = fit_ratings(len(rungs), scores, known={0: 0})
    for rung, (elo, (low, high)) in zip(rungs, ratings, strict=True):
        print(f"{rung:<18}{LADDER[rung]:>6}{elo:>10.0f}  {low:.0f} to {high:.0f}")


if __name__ == "__main__":
    tyro.cli(main)
