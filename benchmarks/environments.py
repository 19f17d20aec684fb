"""Steps per second of the environments, beside OpenSpiel and beside merely filling the output.

Random games are recorded first and replayed under the clock, so choosing actions is left out. The
machine's speed drifts, so the contenders take turns and each figure is a median of ratios.

    python benchmarks/environments.py
"""

import time
import tracemalloc
from collections.abc import Callable
from statistics import median

import gymnasium
import numpy as np
import pyspiel
import tyro
from open_spiel.python.observation import make_observation

ENV_ID = "checkers_env:Checkers-v0"
Contender = Callable[[], float]  # plays its share once, and returns steps per second


def timed(steps: int, play: Callable[[], None]) -> float:
    start = time.perf_counter()
    play()
    return steps / (time.perf_counter() - start)


def open_spiel(games: int = 60) -> Contender:
    """By its quickest route from Python: one reused observation buffer and one reused mask."""
    game, rng = pyspiel.load_game("checkers"), np.random.default_rng(0)
    observation, mask = make_observation(game), np.zeros(game.num_distinct_actions(), np.int8)
    records = []
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(int(rng.choice(state.legal_actions())))
        records.append(state.history())

    def play() -> None:
        for actions in records:
            state = game.new_initial_state()
            for action in actions:
                state.apply_action(action)
                observation.set_from(state, 0)
                mask.fill(0)
                for legal in state.legal_actions():  # quicker than legal_actions_mask()
                    mask[legal] = 1

    return lambda: timed(sum(map(len, records)), play)


def single(games: int = 150) -> Contender:
    env, rng = gymnasium.make(ENV_ID, opponent=None), np.random.default_rng(0)
    records: list[list[int]] = []
    for _ in range(games):
        (_, info), over = env.reset(), False
        records.append([])
        while not over:
            records[-1].append(int(rng.choice(np.flatnonzero(info["action_mask"]))))
            _, _, over, _, info = env.step(records[-1][-1])

    def play() -> None:
        for actions in records:
            env.reset()
            for action in actions:
                env.step(action)

    return lambda: timed(sum(map(len, records)), play)


def vector(boards: int, steps: int, threads: int = 1) -> Contender:
    """Steps that only restart a finished game take their time, but are not counted."""
    envs = gymnasium.make_vec(ENV_ID, boards, opponent=None, num_threads=threads)
    rng, (_, info) = np.random.default_rng(0), envs.reset(seed=0)
    record, moves, warm_up = [], 0, 150  # by then the games are at all stages
    for step in range(warm_up + steps):
        if step == warm_up:
            start, record, moves = envs.get_state(), [], 0
        record.append(
            (info["action_mask"] * rng.integers(1, 128, (boards, 128), np.int8)).argmax(1)
        )
        *_, info = envs.step(record[-1])
        moves += int((info["actor"] >= 0).sum())

    def play() -> None:
        for actions in record:
            _kept_until_the_next_step = envs.step(actions)

    def contend() -> float:
        envs.set_state(start)
        return timed(moves, play)

    return contend


def ceiling(boards: int, steps: int) -> Contender:
    def play() -> None:
        for _ in range(steps):
            obs = np.empty((boards, 7, 8, 8), np.float32)
            obs.view(np.uint8).fill(1)  # memset: the quickest way to write memory

    return lambda: timed(boards * steps, play)


def bytes_per_board(boards: int) -> float:
    """Peak memory of making an environment, resetting it and stepping it once."""
    tracemalloc.start()
    envs = gymnasium.make_vec(ENV_ID, boards, opponent=None)
    _, info = envs.reset(seed=0)
    envs.step(info["action_mask"].argmax(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / boards


def main(rounds: int = 31) -> None:
    contenders = {
        "OpenSpiel": open_spiel(),
        "single": single(),
        "1,024 boards": vector(1024, 200),
        "ceiling at 1,024": ceiling(1024, 200),
        "10,240 boards": vector(10_240, 40),
        "10,240 boards, 2 threads": vector(10_240, 40, threads=2),
        "ceiling at 10,240": ceiling(10_240, 40),
    }
    turns = [{name: contend() for name, contend in contenders.items()} for _ in range(rounds)]
    for name in contenders:
        print(f"{name:<26}{median(turn[name] for turn in turns):>14,.0f} steps/s")
    for ours, theirs in [
        ("single", "OpenSpiel"),
        ("1,024 boards", "OpenSpiel"),
        ("1,024 boards", "ceiling at 1,024"),
        ("10,240 boards", "ceiling at 10,240"),
        ("10,240 boards, 2 threads", "10,240 boards"),
    ]:
        print(f"{ours + ' / ' + theirs:<44}{median(t[ours] / t[theirs] for t in turns):>8.2f}")
    for boards in (1024, 10_240):
        print(f"memory at {boards:,} boards: {bytes_per_board(boards):,.0f} bytes a board")


if __name__ == "__main__":
    tyro.cli(main)
