"""The positions that games start from."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from checkers_env.board import Board, arrays_of
from checkers_env.checks import brief
from checkers_env.core.game import Records, Words, judge_all
from checkers_env.openings import DECKS, ballot_boards
from checkers_env.packing import pack_rules
from checkers_env.terms import Rules, Termination

Opening = str | Sequence[str | Board] | None


class Starts(NamedTuple):
    games: Records
    history: Words
    agent_moves_first: bool

    def only(self, row: int) -> "Starts":
        return self._replace(games=self.games[row : row + 1], history=self.history[row : row + 1])


def starts_for(opening: Opening, rules: Rules) -> Starts:
    """The starts that the `opening` option names."""
    if opening is None or (isinstance(opening, str) and opening in DECKS):
        return _standard_starts(opening, rules)
    if isinstance(opening, str) or not isinstance(opening, Sequence) or not opening:
        raise ValueError(
            "opening must be None, 'two-move', 'three-move', or a list of one or more FENs or "
            f"Boards, not {brief(opening)}"
        )
    return starts_at(opening, rules)


def starts_at(positions: Sequence[str | Board], rules: Rules) -> Starts:
    """A Board brings its history along, but is judged by `rules`."""
    boards = [each if isinstance(each, Board) else Board(each) for each in positions]
    games = np.concatenate([arrays_of(board)[0] for board in boards])
    history = np.zeros((len(boards), games["quiet"].max()), np.int64)
    for row in np.flatnonzero(games["quiet"]):
        quiet = games["quiet"][row]
        history[row, :quiet] = arrays_of(boards[row])[1][0, :quiet]
    judge_all(games, history, pack_rules(rules))
    for row in np.flatnonzero(games["termination"]):
        reason = Termination(games["termination"][row]).name.lower().replace("_", " ")
        raise ValueError(f"cannot start from {boards[row]!r}: that game is over ({reason})")
    return Starts(games, history, agent_moves_first=True)


@lru_cache(maxsize=16)
def _standard_starts(deck: str | None, rules: Rules) -> Starts:
    boards = ballot_boards(deck) if deck else [Board()]
    return starts_at(boards, rules)._replace(agent_moves_first=False)
