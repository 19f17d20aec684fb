"""The search's speed, how well it keeps to `seconds=`, and how soon Ctrl-C stops it.

python benchmarks/search.py
"""

import signal
import threading
import time
from statistics import median

import tyro

import agents
from checkers_env import Board
from checkers_env.openings import ballot_boards


def main(agent: str = "pretrained") -> None:
    loaded, boards = agents.load(agent), ballot_boards("three-move")[::6]
    for depth in (6, 8, 12):
        player, start = loaded.with_search(depth=depth), time.perf_counter()
        nodes = sum(player.analyze(board).nodes for board in boards)
        seconds = time.perf_counter() - start
        print(
            f"depth {depth:>2}: {1000 * seconds / len(boards):6.1f} ms and "
            f"{nodes // len(boards):>7,} nodes a move, {nodes / seconds:,.0f} nodes/s"
        )

    for budget, count in ((0.02, 26), (0.1, 26), (1.0, 5)):
        player, errors, depths = loaded.with_search(seconds=budget), [], []
        for board in boards[:count]:
            start = time.perf_counter()
            depths.append(player.analyze(board).depth)
            errors.append((time.perf_counter() - start) / budget - 1)
        print(
            f"seconds={budget}: median depth {median(depths):.0f}, "
            f"median error {median(errors):+.1%}, worst {max(errors, key=abs):+.1%}"
        )

    player, pressed = loaded.with_search(depth=24), []

    def press_ctrl_c() -> None:
        pressed.append(time.perf_counter())
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
    threading.Timer(0.53, press_ctrl_c).start()
    try:
        player.choose(Board())
    except KeyboardInterrupt:
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join()
        print(f"Ctrl-C ended a depth-24 search after {time.perf_counter() - pressed[0]:.3f} s")


if __name__ == "__main__":
    tyro.cli(main)
