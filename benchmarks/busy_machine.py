"""What following the machine's load earns: steps a second with it and without, idle and busy.

Run it on a quiet machine. It starts the competing program itself.
"""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from statistics import median
from typing import Literal
from unittest.mock import patch

import tyro

import agents
from agents.training.algorithms import ALGORITHMS
from agents.training.run import cores

# For each: whether the number of threads is fixed, and the method that is switched off.
WAYS = {
    "neither": (True, "adjust"),
    "fewer threads": (False, None),
    "fixed threads that sleep": (True, None),
}


def speed(algo: str, threads: int, seconds: float, fixed: bool, off: str | None) -> float:
    rows = []
    with tempfile.TemporaryDirectory() as out, ExitStack() as stack:
        stack.enter_context(patch.object(cores, "default_threads", lambda: threads))
        if off:
            stack.enter_context(patch.object(cores.Threads, off, lambda self: None))
        config = agents.TrainConfig(
            out=out,
            minutes=seconds / 60,
            algo=ALGORITHMS[algo][0](),
            threads=threads if fixed else None,
            opponents=[],
        )
        agents.train(config, on_metrics=rows.append, quiet=True)
    return rows[-1]["steps"] / rows[-1]["seconds"]


def main(
    algo: Literal["expert", "ppo", "alphazero"] = "expert",
    threads: int = 2,
    seconds: float = 10,
    rounds: int = 3,
    competitors: tuple[int, ...] = (0, 1),
) -> None:
    """`threads` should be the number of cores."""
    for count in competitors:
        with ExitStack() as stack:
            for _ in range(count):
                busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: 0"]))
                stack.callback(busy.kill)
            table = [
                [speed(algo, threads, seconds, *way) for way in WAYS.values()]
                for _ in range(rounds)
            ]
        for name, speeds in zip(WAYS, zip(*table, strict=True), strict=True):
            spread = f"{min(speeds):,.0f} to {max(speeds):,.0f}"
            print(f"{count} other programs, {name}: {median(speeds):,.0f} steps/s ({spread})")


if __name__ == "__main__":
    tyro.cli(main)
