"""What a search node and a random playout cost on `Board`, beside OpenSpiel's states.

The machine's speed drifts, so the contenders take turns and each ratio is a median of ratios.

    python benchmarks/board.py
"""

import random
import time
from collections.abc import Callable
from statistics import median

import numpy as np
import pyspiel
import tyro
from open_spiel.python.observation import make_observation

from checkers_env import Board

Job = Callable[[], int]  # does its share once, and returns how many units that was


def board_nodes(games: int = 40) -> Job:
    """A node is a copy, a hop, an end check, the legal actions and an observation."""
    rng = random.Random(0)
    records = list[list[int]]()
    for _ in range(games):
        board = Board()
        records.append([])
        while not board.outcome():
            records[-1].append(rng.choice(np.flatnonzero(board.action_mask()).tolist()))
            board.step(records[-1][-1])

    def expand() -> int:
        for actions in records:
            board = Board()
            for action in actions:
                board = board.copy()
                board.step(action)
                board.outcome()
                board.action_mask()
                board.observation()
        return sum(map(len, records))

    return expand


def open_spiel_nodes(games: int = 40) -> Job:
    """By its quickest route from Python to an observation of one's own."""
    game = pyspiel.load_game("checkers")
    rng = random.Random(0)
    records = []
    observation = make_observation(game)
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        records.append(state.history())

    def expand() -> int:
        tensor = observation.tensor
        for actions in records:
            state = game.new_initial_state()
            for action in actions:
                state = state.child(action)
                state.is_terminal()
                state.legal_actions()
                observation.set_from(state, 0)
                tensor.copy()
        return sum(map(len, records))

    return expand


def board_playouts(games: int = 40) -> Job:
    rng = random.Random(0)  # new games each time, so that no cache of moves is flattered

    def play() -> int:
        for _ in range(games):
            board = Board()
            while not board.outcome():
                board.push(rng.choice(board.legal_moves))
        return games

    return play


def open_spiel_playouts(games: int = 40) -> Job:
    game = pyspiel.load_game("checkers")
    rng = random.Random(0)

    def play() -> int:
        for _ in range(games):
            state = game.new_initial_state()
            while not state.is_terminal():
                state.apply_action(rng.choice(state.legal_actions()))
        return games

    return play


def seconds_each(job: Job) -> float:
    start = time.process_time()
    units = job()
    return (time.process_time() - start) / units


def main(rounds: int = 31) -> None:
    for name, jobs in {
        "a search node": (board_nodes(), open_spiel_nodes()),
        "a random playout": (board_playouts(), open_spiel_playouts()),
    }.items():
        turns = [[seconds_each(job) for job in jobs] for _ in range(1 + rounds)][1:]
        ours, theirs = (1e6 * median(column) for column in zip(*turns, strict=True))
        ratio = median(other / own for own, other in turns)
        print(
            f"{name:<18}{ours:>8.2f} µs, OpenSpiel {theirs:>7.2f} µs: {ratio:.2f} times its speed"
        )


if __name__ == "__main__":
    tyro.cli(main)
