"""The search as a teacher: what every action is worth, on many boards at once."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import nn

from agents.search.engine import evaluator as integer
from agents.search.engine import search as selective
from agents.search.engine import table as lasting_table
from agents.search.engine.player import new_search
from agents.search.exact.leaves import BATCH, new_thread, weights_of
from agents.search.exact.search import NO_DRAWS, THREAD, Search, score_moves
from agents.search.exact.table import ENTRY, MAX_SCORE, SCALE, WIN
from checkers_env.lowlevel import (
    ACTIONS,
    HISTORY_SIZE,
    MAX_MOVES,
    Records,
    count_bits,
    first_action,
    inline,
    kernel,
    rulebook,
    stack_words,
)

Values = NDArray[np.float32]

# A move this far behind the best is neither played nor taught, so a bound on it will do.
_MARGIN = 0.25
_NO_TABLE = np.zeros(1, ENTRY)  # shallow searches meet too few transpositions to pay for one
_NO_PYTORCH = np.zeros(1, BATCH)[0], np.zeros((2, 0), np.int64)


class Teacher:
    """Searches with a copy of the evaluator's weights. Use it in a `with` block.

    It sees no history, like the networks that learn from it. Unless it is `exact`, a move far
    behind the best gets only an upper bound. With `integers` the engine does the same search in
    less time, and values differ by its rounding.
    """

    def __init__(
        self,
        evaluator: nn.Module,
        *,
        depth: int,
        gamma: float,
        threads: int,
        forced_capture: bool = True,
        exact: bool = False,
        integers: bool = False,
    ) -> None:
        weights = (integer.integer_weights if integers else weights_of)(evaluator)
        self._searches: list[Any] = [
            new_search(weights, None, megabytes=1)
            if integers
            else Search(new_thread(weights, THREAD), weights, _NO_TABLE, *_NO_PYTORCH)
            for _ in range(threads)
        ]
        for search in self._searches:
            search.thread["rules"] = forced_capture, 0, 0
        self._write = _write_by_engine if integers else _write_values
        scale, win = (integer.SCALE, lasting_table.WIN) if integers else (SCALE, WIN)
        self._settings = depth, 2 * win if exact else int(_MARGIN * scale), gamma
        self._pool = ThreadPoolExecutor(threads)

    def action_values(self, games: Records) -> Values:
        """`[N, 128]`: the mover's discounted value of each action, and -inf if it is illegal."""
        values = np.full((len(games), ACTIONS), -np.inf, np.float32)
        threads = len(self._searches)

        def work(part: int) -> None:
            rows = slice(len(games) * part // threads, len(games) * (part + 1) // threads)
            self._write(self._searches[part], *self._settings, games[rows], values[rows])

        list(self._pool.map(work, range(threads)))
        return values

    def __enter__(self) -> "Teacher":
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown()


@inline
def _discounted(score: int, scale: int, most: int, win: int, depth: int, gamma: float) -> float:
    if abs(score) > most:
        return math.copysign(gamma ** (win - abs(score) - 1), score)
    return float(math.tanh(score / scale) * gamma**depth)


@kernel
def _write_values(
    search: Search, depth: int, margin: int, gamma: float, games: Records, out: Values
) -> None:
    moves, scores = stack_words(MAX_MOVES), stack_words(MAX_MOVES)
    for row in range(len(games)):
        game = games[row]
        for index in range(HISTORY_SIZE):  # bounds depend on move order, so boards share nothing
            search.thread.history[index] = 0
        count = rulebook.moves_of(game, moves, NO_DRAWS)
        position = game.own, game.enemy, game.kings
        score_moves(search, position, 0, depth, margin, moves, count, scores)
        for index in range(count):
            action = first_action(moves[index])
            value = _discounted(scores[index], SCALE, MAX_SCORE, WIN, depth, gamma)
            out[row, action] = max(out[row, action], value)


@kernel
def _write_by_engine(
    search: selective.Search, depth: int, margin: int, gamma: float, games: Records, out: Values
) -> None:
    thread, scale, most, win = search.thread, integer.SCALE, integer.MAX_SCORE, lasting_table.WIN
    thread.parts = 0  # at these depths, extensions cost more than they teach
    for row in range(len(games)):
        game = games[row]
        selective.forget(search)
        thread.stamp += 1
        count = rulebook.moves_of(game, thread.moves, NO_DRAWS)
        position = game.own, game.enemy, game.kings
        selective.score_moves(search, position, count_bits(0), depth, margin, count)
        for index in range(count):
            action = first_action(thread.moves[index])
            value = _discounted(thread.scores[index], scale, most, win, depth, gamma)
            out[row, action] = max(out[row, action], value)
