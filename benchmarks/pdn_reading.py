"""Time and peak memory of reading a PDN file, and of reading it ten times over.

Reading streams, so the time should grow tenfold and the memory not at all. With no file, 700 random
games of up to 60 plies are made. `--against` also times another checkout, such as the last release.

    python benchmarks/pdn_reading.py [FILE] [--against FOLDER]
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path

import tyro
from tyro.conf import Positional

from checkers_env import Board, pdn
from checkers_env.opponents import Baseline

_TIME_ONE_READING = """
import sys, time
from checkers_env import pdn
for _ in range(2):  # the first compiles
    start = time.process_time()
    games = sum(1 for _ in pdn.read(sys.argv[1], errors="skip"))
print(games / (time.process_time() - start))
"""


def random_games(count: int) -> Iterator[pdn.Game]:
    player = Baseline("random", seed=0)
    for number in range(1, count + 1):
        board = Board()
        game = pdn.Game(tags={"Event": f"Game {number}", "Black": "random", "White": "random"})
        while len(game.moves) < 60 and not board.outcome():
            game.moves.append(board.push(player.choose(board)))
        yield game


def count_games(path: Path) -> int:
    return sum(1 for _ in pdn.read(path, errors="skip"))


def measure(path: Path) -> tuple[int, float, int]:
    """Games, CPU seconds and peak bytes. Tracing memory is slow, so it has a pass of its own."""
    start = time.process_time()
    games = count_games(path)
    seconds = time.process_time() - start
    tracemalloc.start()
    count_games(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return games, seconds, peak


def rate_in(checkout: Path, file: Path) -> float:
    """Games a CPU second, in a process that imports the package from `checkout`."""
    command = [sys.executable, "-P", "-Wignore", "-c", _TIME_ONE_READING, str(file)]
    if not (checkout / "checkers_env").is_dir():
        sys.exit(f"{checkout} is not a checkout of this project")
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)}))


def main(file: Positional[Path | None] = None, against: Path | None = None) -> None:
    warnings.simplefilter("ignore", pdn.PdnWarning)
    with tempfile.TemporaryDirectory() as folder:
        if file is None:
            file = Path(folder, "once.pdn")
            pdn.write(random_games(700), file)
        tenfold = Path(folder, "tenfold.pdn")
        tenfold.write_bytes((file.read_bytes() + b"\n\n") * 10)
        count_games(file)  # compiles, and fills the caches of moves

        print(f"{'file kB':>8} {'games':>7} {'CPU s':>7} {'games/s':>8} {'peak kB':>8}")
        figures = []
        for path in (file, tenfold):
            games, seconds, peak = measure(path)
            figures.append((seconds, peak))
            size = path.stat().st_size / 1000
            rate = games / seconds
            print(f"{size:8,.0f} {games:7,} {seconds:7.2f} {rate:8,.0f} {peak / 1000:8,.0f}")
        if against:
            checkouts = Path(__file__).resolve().parents[1], against
            rounds = [[rate_in(checkout, file) for checkout in checkouts] for _ in range(3)]
            ours, theirs = map(max, zip(*rounds, strict=True))
            print(f"{ours:,.0f} games a second against {theirs:,.0f}: {ours / theirs:.1f} times.")
    time_ratio, memory_ratio = (large / small for small, large in zip(*figures, strict=True))
    print(f"Ten times the file takes {time_ratio:.1f} times the time", end=" ")
    print(f"and {memory_ratio:.2f} times the memory.")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
