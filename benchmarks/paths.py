"""The paths that users take, and each option against the defaults.

Other checkouts, such as the last release, can run beside this one, each in a process of its own.
The machine's speed drifts, so they take turns, and each ratio is a median of ratios.

    git worktree add ../released d0f59b4
    python benchmarks/paths.py ../released
"""

import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from statistics import median

import board
import tyro
from replays import Contender, single, vector, with_own_resets
from tyro.conf import Positional

from checkers_env import IllegalActionWarning, Rules

ONE, MANY = "one board", "1,024 boards"  # against `random`, which is the default
OPTIONS = {
    "on_illegal=raise": {"on_illegal": "raise"},
    "on_illegal=random": {"on_illegal": "random"},
    "color=alternate": {"color": "alternate"},
    "opening=three-move": {"opening": "three-move"},
    "casual rules": {"rules": Rules(forced_capture=False, repetitions=None, quiet_plies=None)},
    "max_episode_steps": {"max_episode_steps": 200},
    "render_mode=ansi": {"render_mode": "ansi"},
    "opponent=greedy": {"opponent": "greedy"},
    "opponent=a policy": {"opponent": lambda obs, mask: mask.argmax(1)},
}
VECTOR_OPTIONS = {"same-step": {"autoreset_mode": "same-step"}, "copy=False": {"copy": False}}


def per_second(job: board.Job) -> Contender:
    return lambda: 1 / board.seconds_each(job)


def one_board(options: dict) -> Contender:
    return single(20, **{"opponent": "random"} | options)


def many_boards(options: dict) -> Contender:
    return vector(1024, 60, **{"opponent": "random"} | options)


PATHS: dict[str, Callable[[], Contender]] = {
    "a search node": lambda: per_second(board.board_nodes()),
    "a random playout": lambda: per_second(board.board_playouts()),
    "self-play, one board": partial(single, 20),
    "self-play, 1,024 boards": partial(vector, 1024, 100),
    "self-play, 1,024 boards, copy=False": partial(vector, 1024, 100, copy=False),
    "self-play, 1,024 boards, same-step": partial(vector, 1024, 100, autoreset_mode="same-step"),
    "self-play, 10,240 boards": partial(vector, 10_240, 20),
    "self-play, 16 boards": partial(vector, 16, 1000),
    "16 boards": partial(vector, 16, 1000, opponent="random"),
    "16 boards, same-step": partial(vector, 16, 600, opponent="random", autoreset_mode="same-step"),
    "16 boards, own resets": partial(with_own_resets, 16, 400),
    ONE: partial(one_board, {}),
    **{f"{ONE}, {name}": partial(one_board, each) for name, each in OPTIONS.items()},
    MANY: partial(many_boards, {}),
    **{
        f"{MANY}, {name}": partial(many_boards, each)
        for name, each in (OPTIONS | VECTOR_OPTIONS).items()
    },
}


def serve() -> None:
    """Answer each path's name on the standard input with its speed."""
    warnings.simplefilter("error", IllegalActionWarning)  # a replay that strays must not count
    contender = cache(lambda name: PATHS[name]())
    for line in sys.stdin:
        print(contender(line.strip())(), flush=True)


def start(checkout: Path) -> subprocess.Popen[str]:
    if not (checkout / "checkers_env").is_dir():
        sys.exit(f"{checkout} is not a checkout of this project")
    return subprocess.Popen(
        [sys.executable, "-c", "import paths; paths.serve()"],
        cwd=Path(__file__).parent,
        env=os.environ | {"PYTHONPATH": str(checkout.resolve())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def speed(process: subprocess.Popen[str], name: str) -> float:
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main(
    others: Positional[tuple[Path, ...]] = (), rounds: int = 15, only: tuple[str, ...] = ()
) -> None:
    names = only or list(PATHS)
    with ExitStack() as stack:
        here = Path(__file__).resolve().parents[1]
        processes = [stack.enter_context(start(checkout)) for checkout in (here, *others)]
        turns = [
            {name: [speed(process, name) for process in processes] for name in names}
            for _ in range(1 + rounds)
        ][1:]
    headings = "".join(f"{'times ' + other.name:>18}" for other in others)
    print(f"{'':36}{'a second':>12}{headings}{'of default':>12}")
    for name in names:
        line = f"{name:36}{median(turn[name][0] for turn in turns):12,.0f}"
        for other in range(1, len(processes)):
            line += f"{median(turn[name][0] / turn[name][other] for turn in turns):18.2f}"
        if (default := name.rpartition(", ")[0]) in names:
            line += f"{median(turn[name][0] / turn[default][0] for turn in turns):12.2f}"
        print(line)


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
