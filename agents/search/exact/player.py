"""An agent that looks ahead: iterative deepening, to a depth or against the clock."""

import math
import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import nn

from agents.evaluator import evaluator_of
from agents.search.exact.leaves import BATCH, MAX_BATCH, new_thread, weights_of
from agents.search.exact.search import MAX_DEPTH, MAX_HISTORY, NO_DRAWS, THREAD, Search, score_moves
from agents.search.exact.table import MAX_SCORE, SCALE, new_table
from checkers_env import Board, Move, lowlevel
from checkers_env.opponents import require_a_move, require_variant
from checkers_env.support.checks import real_number, whole_number
from checkers_env.variants import AMERICAN

__all__ = ["Analysis", "SearchPlayer"]

DEEPEST = 24
DEEPEST_IN_PYTORCH = 10  # every leaf's score is kept, so memory grows with the tree
MAX_SECONDS = 3600
_BRIEF_DEPTH = 8  # up to here a compiled search takes milliseconds, and needs no watching


class Valuer(Protocol):
    """What a search needs of an `Agent`."""

    network: nn.Module

    def value(self, obs: Any) -> Any: ...


class Analysis(NamedTuple):
    """The best move, its value from -1 to 1 for the mover, and the depth and nodes it took."""

    move: Move
    value: float
    depth: int
    nodes: int


class SearchPlayer:
    """A player that searches with an agent's values. `Agent.with_search` makes one.

    It keeps nothing from move to move, so at a fixed depth the same game gets the same move. An
    evaluator's weights are copied when the player is made.
    """

    variant = AMERICAN

    def __init__(self, agent: Valuer, *, depth: int | None, seconds: float | None) -> None:
        if depth is None and seconds is None:
            raise ValueError("a search needs a limit: give depth=, seconds= or both")
        if seconds is not None:
            seconds = real_number("seconds", seconds, 0, MAX_SECONDS, above=True)
        self._weights = weights_of(evaluator_of(agent.network))
        deepest = DEEPEST if len(self._weights) else DEEPEST_IN_PYTORCH
        if depth is None:
            self._depth = MAX_DEPTH if len(self._weights) else deepest
        else:
            self._depth = whole_number("the search depth", depth, 1, deepest)
        self.agent, self._seconds = agent, seconds
        _Deepening(self, Board(), 1).deepen()  # compile now, and not on the clock

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        stored = state["_weights"]
        if stored is None or "sums" in stored.dtype.names:  # as the first release pickled them
            self._weights = weights_of(evaluator_of(self.agent.network))
            if stored is not None:
                self._weights["first_bias"] = stored["sums"][:, 0]
                for name in set(stored.dtype.names) & set(self._weights.dtype.names or ()):
                    self._weights[name] = stored[name]

    def choose(self, board: Board) -> Move:
        require_a_move(board)
        require_variant(self, board.variant)
        moves = board.legal_moves
        return moves[0] if len(moves) == 1 else self.analyze(board).move

    def analyze(self, board: Board) -> Analysis:
        """Search, even if the move is forced. A proven win or loss ends the search early."""
        started = time.perf_counter()
        require_a_move(board)
        require_variant(self, board.variant)
        search = _Deepening(self, board, self._depth)
        if self._seconds is None and len(self._weights) and self._depth <= _BRIEF_DEPTH:
            search.deepen()
            return search.result()
        # Compiled code hears neither the clock nor Ctrl-C, so this thread listens for it.
        deadline = started + (self._seconds or math.inf)
        pool = ThreadPoolExecutor(1, "search")
        try:
            work = pool.submit(search.deepen)
            while not work.done() and (left := deadline - time.perf_counter()) > 0:
                wait([work], min(left, 0.1))
        finally:
            search.thread["stop"] = 1
            pool.shutdown(wait=False)
        if work.done():
            work.result()  # raises what the network raised
        return search.result()


class _Deepening:
    """The search for one move."""

    def __init__(self, player: SearchPlayer, board: Board, depth: int) -> None:
        self._agent, self._turn, self._last_depth = player.agent, board.turn, depth
        self.thread = new_thread(player._weights, THREAD)
        self._position, self._quiet = set_root(self.thread, board)
        self._batch = batch = np.zeros(1, BATCH)[0]
        if not len(player._weights):
            batch["size"] = MAX_BATCH if player._seconds is None else MAX_BATCH // 4
        table, known = new_table(depth, player._seconds), np.zeros((2, 0), np.int64)
        self._search = Search(self.thread, player._weights, table, batch, known)
        self._moves = np.array(lowlevel.packed_moves(board), np.int64)
        self._best = int(self._moves[0]), 0, 0  # move, score, depth

    def deepen(self) -> None:
        # Odd and even depths judge a position differently, so each prepares the next but one.
        stride = 1 if self._last_depth == MAX_DEPTH else 2
        for depth in range(self._last_depth, 0, -stride)[::-1]:
            scores = self._score_moves(depth)
            if len(scores):  # the former best goes first, so even part of a depth improves on it
                order = np.argsort(-scores, kind="stable")
                self._moves[: len(scores)] = self._moves[order]
                self._best = int(self._moves[0]), int(scores.max()), depth
                self._batch["guess"] = scores.max()
            if self.thread["stop"] or abs(self._best[1]) > MAX_SCORE:
                return

    def result(self) -> Analysis:
        move, score, depth = self._best
        value = math.copysign(1, score) if abs(score) > MAX_SCORE else math.tanh(score / SCALE)
        nodes = int(self.thread["nodes"])
        return Analysis(lowlevel.unpack_move(move, self._turn), value, depth, nodes)

    def _score_moves(self, depth: int) -> lowlevel.Words:
        """With leaves in PyTorch, search again and again until no leaf had to be guessed."""
        moves, scores = self._moves, np.empty_like(self._moves)
        while True:
            root = self._position, self._quiet, depth
            done = score_moves(self._search, *root, 0, moves, len(moves), scores)
            if not self._batch["count"]:
                return scores[:done]
            if self.thread["stop"]:
                return scores[:0]
            self._ask_network()

    def _ask_network(self) -> None:
        wanted = np.unique(self._batch["leaves"][: self._batch["count"]], axis=0)
        self._batch["count"] = 0
        games = np.zeros(len(wanted), lowlevel.GAME)
        keys, games["own"], games["enemy"], games["kings"] = wanted.T
        obs = np.empty((len(games), *AMERICAN.observation_shape), np.float32)
        lowlevel.rulebook.write_observations(games, obs, NO_DRAWS)
        values = self._agent.value(obs).astype(np.float64)
        scores = (SCALE * np.arctanh(values.clip(-0.999999, 0.999999))).astype(np.int64)
        known = self._search.known
        known = np.insert(known, np.searchsorted(known[0], keys), [keys, scores], axis=1)
        self._search = self._search._replace(known=np.ascontiguousarray(known))


def set_root(thread: lowlevel.Record, board: Board) -> tuple[lowlevel.Position, int]:
    """Give a thread the board's rules and past. Returns its position and count of quiet plies."""
    games, history = lowlevel.arrays_of(board)
    own, enemy, kings, quiet = games[["own", "enemy", "kings", "quiet"]][0].item()
    past = history[0, :quiet][-MAX_HISTORY:]
    thread["path"][: len(past)], thread["root"] = past, len(past)
    thread["rules"] = lowlevel.pack_rules(board.rules)
    return (own, enemy, kings), quiet
