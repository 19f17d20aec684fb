"""Seconds from the start of a process to its first step, and for `checkers --help`.

Cold means an empty Numba cache. Each run has a private cache folder, so yours is left alone.

    python benchmarks/startup.py
"""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

import tyro

FIRST_STEPS = {
    "single": """
import gymnasium
env = gymnasium.make("checkers_env:Checkers-v0")
_, info = env.reset(seed=0)
env.step(info["action_mask"].argmax())
""",
    "1,024 boards": """
import gymnasium
envs = gymnasium.make_vec("checkers_env:Checkers-v0", 1024)
_, info = envs.reset(seed=0)
envs.step(info["action_mask"].argmax(1))
""",
}


def seconds(arguments: list[str], cache: str) -> float:
    variables = {**os.environ, "NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=variables, check=True, capture_output=True)
    return time.perf_counter() - start


def main(rounds: int = 5) -> None:
    """A cold figure is one run, and a warm figure the median of `rounds`."""
    commands = {name: ["-c", code] for name, code in FIRST_STEPS.items()}
    commands["checkers --help"] = ["-m", "agents", "--help"]
    for name, arguments in commands.items():
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds(arguments, cache)
            warm = median(seconds(arguments, cache) for _ in range(rounds))
        print(f"{name:<18}cold {cold:6.2f} s   warm {warm:5.2f} s")


if __name__ == "__main__":
    tyro.cli(main)
