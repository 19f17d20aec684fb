"""Solve the endgame tables afresh, and check a sample by the tests' independent rules.

Compiling is left out: two pieces are solved first. Run it from the repository's root:

    python -m benchmarks.endgames --variant american-6x6 --pieces 6
"""

import resource
import tempfile
import time

import numpy as np
import tyro

import agents
from agents.endgames.solving import DRAWN
from tests.agent.endgames.recurrence import check_recurrence, is_possible

_BATCH = 1 << 20


def census(tablebase: agents.Tablebase, pieces: int) -> None:
    """Print what the tables say of the positions in which both sides have a piece."""
    plies, stretch, numbering = tablebase.tables
    first, last = numbering["first"][pieces : pieces + 2]
    counts = np.zeros(DRAWN + 1, np.int64)
    for start in range(first, last, _BATCH):
        numbers = np.arange(start, min(start + _BATCH, last))
        games = tablebase.games(numbers)
        real = is_possible(games, tablebase) & (games["own"] > 0) & (games["enemy"] > 0)
        counts += np.bincount(plies[numbers[real]], minlength=DRAWN + 1)
    longest_win = 2 * np.flatnonzero(counts[1:DRAWN:2]).max() + 1
    longest_stretch = stretch[first:last].max(initial=0, where=plies[first:last] != DRAWN)
    print(
        f"{pieces} pieces: {counts.sum():>11,} positions, "
        f"{counts[DRAWN] / counts.sum():.1%} drawn, longest win {longest_win}, "
        f"longest stretch {longest_stretch}"
    )


def main(variant: str = "american-6x6", pieces: int = 6, samples: int = 50_000) -> None:
    """Print the time and memory that solving takes, a census, and the check's result.

    Args:
        variant: A game that has tables.
        pieces: The most pieces on the board.
        samples: How many numbers to draw for the check. Some stand for no position.
    """
    with tempfile.TemporaryDirectory() as cache:
        agents.Tablebase(2, variant=variant, cache=cache, progress=False)
        started = time.process_time()
        tablebase = agents.Tablebase(pieces, variant=variant, cache=cache)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        size = tablebase.path.stat().st_size / 1e6
        print(f"solved in {seconds:.1f} s of CPU, peak memory {peak:.0f} MB, file {size:.0f} MB")
        for count in range(2, pieces + 1):
            census(tablebase, count)
        plies = tablebase.tables.plies
        longest = np.flatnonzero(plies == plies.max(initial=0, where=plies != DRAWN))
        sample = np.random.default_rng(0).integers(1, len(plies), samples)
        checked = check_recurrence(tablebase, np.concatenate([sample, longest]))
        print(f"the recurrence holds in all {checked:,} positions checked")


if __name__ == "__main__":
    tyro.cli(main)
