"""Solve endgame tables from nothing, and check a sample of them by the tests' independent rules.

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

_CHUNK = 1 << 20


def census(tablebase: agents.Tablebase) -> None:
    """Positions with both sides on the board, by their pieces."""
    plies, stretch, numbering = tablebase.tables
    for pieces in range(2, tablebase.pieces + 1):
        first, end = numbering["first"][pieces : pieces + 2]
        counts = np.zeros(DRAWN + 1, np.int64)
        for start in range(first, end, _CHUNK):
            numbers = np.arange(start, min(start + _CHUNK, end))
            games = tablebase.games(numbers)
            real = is_possible(games, tablebase) & (games["own"] != 0) & (games["enemy"] != 0)
            counts += np.bincount(plies[numbers[real]], minlength=DRAWN + 1)
        longest = 2 * np.flatnonzero(counts[1:DRAWN:2])[-1] + 1
        print(f"{pieces} pieces: {counts.sum():,} positions; the longest win takes {longest} plies")
    print(f"longest stretch of quiet plies: {stretch.max(initial=0, where=plies != DRAWN)}")


def main(variant: str = "american-6x6", pieces: int = 6, samples: int = 30_000) -> None:
    """Print the time, the memory, the counts, and how many positions obey the recurrence.

    Args:
        variant: The game.
        pieces: The size of the tables.
        samples: How many numbers to check at random. The longest wins and losses are added.
    """
    with tempfile.TemporaryDirectory() as cache:
        agents.Tablebase(2, variant=variant, cache=cache)  # compiles
        began = time.process_time()
        tablebase = agents.Tablebase(pieces, variant=variant, cache=cache)
        seconds = time.process_time() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        size = tablebase.path.stat().st_size / 1e6
        print(f"solved in {seconds:.0f} s of CPU and {peak:.0f} MB; the file has {size:.0f} MB")
        census(tablebase)

        plies = tablebase.tables.plies
        most = plies.max(initial=0, where=plies != DRAWN)
        longest = np.flatnonzero((plies >= most - 10) & (plies != DRAWN))[: samples // 10]
        drawn = np.random.default_rng(0).integers(1, len(plies), samples)
        checked = check_recurrence(tablebase, np.concatenate([drawn, longest]))
        print(f"{checked:,} positions obey the recurrence")


if __name__ == "__main__":
    tyro.cli(main)
