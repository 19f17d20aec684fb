"""Steps per second of the environments and the simulator, and the memory that they take.

They stand beside OpenSpiel, and beside merely filling the output.

Random games are recorded first and replayed under the clock, so choosing actions is left out. The
machine's speed drifts, so the contenders take turns and each figure is a median of ratios.

    python benchmarks/environments.py
"""

import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import cycle
from statistics import median

import gymnasium
import numba
import numpy as np
import tyro
from replays import ENV_ID, Contender, open_spiel, random_actions, single, timed, vector

from checkers_env import Board, Simulator
from checkers_env.core.compiler.intrinsics import bit_writer

OBSERVATION_BYTES = 4 * 7 * 8 * 8
_write_plane = bit_writer([0] * 64)


@numba.njit
def _stream(obs: np.ndarray) -> None:
    for plane in range(obs.size // 64):
        _write_plane(obs, plane, 1, 1, True)


def ceiling(boards: int, steps: int, *, reuse: bool = False) -> Contender:
    """Merely filling observations: by memset or past the caches, whichever is quicker.

    Each step fills a fresh array or, with `reuse`, one of two, as the environment does if it can.
    """

    def fresh() -> np.ndarray:
        memory = np.empty(boards * OBSERVATION_BYTES + 64, np.uint8)
        return np.ndarray((boards, 7, 8, 8), np.float32, memory, -memory.ctypes.data % 64)

    next_array = partial(next, cycle([fresh(), fresh()])) if reuse else fresh

    def fill(write: Callable[[np.ndarray], None]) -> None:
        for _ in range(steps):
            obs = next_array()
            write(obs)

    ways = [partial(fill, lambda obs: obs.view(np.uint8).fill(1)), partial(fill, _stream)]
    return lambda: max(timed(boards * steps, way) for way in ways)


def simulator(states: int, steps: int) -> Contender:
    """`step` and `observe`, from the positions that a vector environment passes through."""
    envs, sim = gymnasium.make_vec(ENV_ID, states, opponent=None), Simulator()
    rng, (_, info), record = np.random.default_rng(0), envs.reset(seed=0), []
    for _ in range(200 + steps):
        record.append((envs.states(), random_actions(info["action_mask"], rng)))
        *_, info = envs.step(record[-1][1])
    record = record[-steps:]
    moves = sum(int((sim.observe(before)[1].min(1) == 0).sum()) for before, _ in record)

    def play() -> None:
        for before, actions in record:
            _kept_until_the_next_step = sim.observe(sim.step(before, actions)[0])

    return lambda: timed(moves, play)


def bytes_per_board(boards: int, dtype: str) -> float:
    """Peak memory of making an environment, resetting it and stepping it once."""
    tracemalloc.start()
    envs = gymnasium.make_vec(ENV_ID, boards, opponent=None, dtype=dtype)
    _obs, info = envs.reset(seed=0)
    envs.step(info["action_mask"].argmax(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / boards


def main(rounds: int = 31) -> None:
    contenders = {
        "OpenSpiel, same job": open_spiel(same_job=True),
        "OpenSpiel, reused buffers": open_spiel(same_job=False),
        "single": single(),
        "1,024 boards": vector(1024, 200),
        "1,024 states": simulator(1024, 200),
        "1,024 boards, uint8": vector(1024, 200, dtype="uint8"),
        "ceiling at 1,024": ceiling(1024, 200),
        "refilling 1,024": ceiling(1024, 200, reuse=True),
        "10,240 v random": vector(10_240, 20, opponent="random"),
        "10,240 v random, 2 threads": vector(10_240, 20, opponent="random", num_threads=2),
        "10,240 boards": vector(10_240, 40),
        "10,240 boards, uint8": vector(10_240, 40, dtype="uint8"),
        "10,240 boards, 2 threads": vector(10_240, 40, num_threads=2),
        "65,536 boards": vector(65_536, 8),
        "65,536 boards, uint8": vector(65_536, 8, dtype="uint8"),
    }
    turns = [{name: contend() for name, contend in contenders.items()} for _ in range(rounds)]
    for name in contenders:
        print(f"{name:<28}{median(turn[name] for turn in turns):>14,.0f} steps/s")
    for ours, theirs in [
        ("single", "OpenSpiel, same job"),
        ("single", "OpenSpiel, reused buffers"),
        ("1,024 boards", "OpenSpiel, same job"),
        ("1,024 boards", "OpenSpiel, reused buffers"),
        ("1,024 boards", "ceiling at 1,024"),
        ("1,024 boards", "refilling 1,024"),
        ("1,024 states", "1,024 boards"),
        ("1,024 boards, uint8", "1,024 boards"),
        ("10,240 boards, uint8", "10,240 boards"),
        ("10,240 v random, 2 threads", "10,240 v random"),
        ("10,240 boards, 2 threads", "10,240 boards"),
        ("10,240 boards", "1,024 boards"),
        ("65,536 boards", "10,240 boards"),
    ]:
        print(f"{ours + ' / ' + theirs:<46}{median(t[ours] / t[theirs] for t in turns):>8.2f}")
    for boards in (1024, 10_240, 65_536):
        floats, small = (bytes_per_board(boards, dtype) for dtype in ("float32", "uint8"))
        print(f"memory at {boards:,} boards: {floats:,.0f} bytes a board, {small:,.0f} in uint8")
    stored = Simulator().states([Board()]).repeat(10**6, 0)
    print(f"a million states: {stored.nbytes / 1e6:.0f} MB")


if __name__ == "__main__":
    tyro.cli(main)
