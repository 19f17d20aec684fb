"""How long evaluation takes: solving the endgames, and 312 games between two networks.

Compiling is left out: each job first runs on a small case.

    python benchmarks/evaluation.py
"""

import resource
import tempfile
import time
from collections.abc import Callable
from statistics import median

import tyro

import agents


def report(title: str, job: Callable[[], object], rounds: int) -> None:
    walls, cpus = [], []
    for _ in range(rounds):
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    print(f"{title:<40}{median(walls):>7.2f} s ({median(cpus):.2f} s of CPU)")


def solve(pieces: int) -> None:
    with tempfile.TemporaryDirectory() as cache:
        agents.Tablebase(pieces, cache=cache, progress=False)


def main(agent: str = "pretrained", rounds: int = 3) -> None:
    """Print the median of each timing.

    Args:
        agent: A run or checkpoint, whose network plays both sides.
        rounds: How often each job is timed.
    """
    solve(2)
    report("solve and save 4 pieces", lambda: solve(4), rounds)
    print(
        f"{'peak memory':<40}{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:>7.0f} MB"
    )
    with tempfile.TemporaryDirectory() as cache:
        agents.Tablebase(4, cache=cache, progress=False)
        report("load 4 pieces", lambda: agents.Tablebase(4, cache=cache), rounds)

    a, b = agents.load(agent), agents.load(agent)
    if forfeits := agents.match(a, b, pairs=1).forfeits:
        raise SystemExit(f"the network cannot play: {forfeits[0].reason}")
    report("312 games between two networks", lambda: agents.match(a, b), rounds)


if __name__ == "__main__":
    tyro.cli(main)
