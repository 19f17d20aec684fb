"""An agent that looks ahead by tree search, with any network and in any variant."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from torch import nn

from agents.search.mcts import tree
from checkers_env import Board, Move, lowlevel
from checkers_env.opponents import play_hops, require_a_move, require_variant
from checkers_env.support.checks import whole_number
from checkers_env.variants import Variant

__all__ = ["MctsAnalysis", "MctsPlayer"]

MAX_SIMULATIONS = 100_000
_NODES_AT_ONCE = 500_000  # over all the trees of a batch, which bounds its memory


class Searcher(Protocol):
    """What a tree search needs of an `Agent`."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def variant(self) -> Variant: ...


class MctsAnalysis(NamedTuple):
    """The chosen move, and its value from -1 to 1 for the mover."""

    move: Move
    value: float


class MctsPlayer:
    """A player that searches each hop with an agent's policy and values. See `Agent.with_mcts`.

    It adds no noise and keeps nothing from move to move, so the same game gets the same move.
    """

    def __init__(self, agent: Searcher, *, simulations: int) -> None:
        simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self.agent, self.variant = agent, agent.variant
        self._settings = tree.Settings(
            simulations, considered=16, gamma=0.99, value_scale=0.3, rescale=False
        )
        start = Board(variant=self.variant)
        self._search([start], self._settings._replace(simulations=1))  # compile, off the clock

    def choose(self, board: Board) -> Move:
        return self.choose_many([board])[0]

    def choose_many(self, boards: Sequence[Board]) -> list[Move]:
        """A move for each board. The network values a leaf of every search in one batch."""
        return [analysis.move for analysis in self._analyses(boards)]

    def analyze(self, board: Board) -> MctsAnalysis:
        return self._analyses([board])[0]

    def __repr__(self) -> str:
        return f"{self.agent!r}.with_mcts(simulations={self._settings.simulations})"

    def _analyses(self, boards: Sequence[Board]) -> list[MctsAnalysis]:
        for board in boards:
            require_a_move(board)
            require_variant(self, board.variant)
        size, found = _NODES_AT_ONCE // self._settings.simulations, dict[int, MctsAnalysis]()
        for rules in {board.rules for board in boards}:
            rows = [row for row, board in enumerate(boards) if board.rules == rules]
            for batch in (rows[start : start + size] for start in range(0, len(rows), size)):
                found |= dict(zip(batch, self._play([boards[row] for row in batch]), strict=True))
        return [found[row] for row in range(len(boards))]

    def _play(self, boards: list[Board]) -> list[MctsAnalysis]:
        trials = [board.copy() for board in boards]
        hops, values = [list[tuple[int, int]]() for _ in boards], dict[int, float]()

        def choose(rows: list[int], *_: object) -> lowlevel.Words:
            found = self._search([trials[row] for row in rows], self._settings)
            worth = found.q[found.actions == found.action[:, None]].tolist()
            for row, action, value in zip(rows, found.action, worth, strict=True):
                hops[row].append(trials[row].hop(action))
                values.setdefault(row, value)  # the first hop's search saw the whole move
            return found.action

        play_hops(trials, choose)
        paths = [(made[0][0], *(end for _, end in made)) for made in hops]
        return [
            MctsAnalysis(board.parse_move(Move(paths[row])), values[row])
            for row, board in enumerate(boards)
        ]

    def _search(self, boards: list[Board], settings: tree.Settings) -> tree.Result:
        games, history, rules = stacked(boards)
        return tree.search(
            self.agent.network, games, history, variant=self.variant, rules=rules, settings=settings
        )


def stacked(boards: Sequence[Board]) -> tuple[lowlevel.Records, lowlevel.Words, lowlevel.RuleSet]:
    """The games, histories and rules of boards that share their rules, as kernels take them."""
    games, histories = zip(*map(lowlevel.arrays_of, boards), strict=True)
    history = np.zeros((len(boards), max(each.shape[1] for each in histories)), np.int64)
    for row, each in enumerate(histories):
        history[row, : each.shape[1]] = each[0]
    return np.concatenate(games), history, lowlevel.pack_rules(boards[0].rules, boards[0].variant)
