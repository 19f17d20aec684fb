"""Every endgame of up to five pieces, solved."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from agents.endgames import lookup, solving, storage
from agents.endgames.numbering import FIRST, MAX_PIECES
from checkers_env import Board, Move, Rules, lowlevel
from checkers_env.opponents import require_a_move, require_variant
from checkers_env.support.checks import brief, whole_number
from checkers_env.variants import AMERICAN

__all__ = ["Probe", "Tablebase"]

DEFAULT_PIECES = 4  # five take minutes to solve and 431 MB to keep, so only on request


class Probe(NamedTuple):
    """The result of perfect play for the side to move, with the draw rules ignored.

    Attributes:
        value: +1 for a win, 0 for a draw, -1 for a loss.
        plies: Until the loser has no move, if the winner hurries and the loser delays. 0 in a draw.
    """

    value: int
    plies: int


class Tablebase:
    """The exact value of every position with few pieces, and a player that is perfect in them.

    The tables are solved on first use and cached. They assume compulsory capture.

    Args:
        pieces: The most pieces on the board, from 2 to 5.
        cache: The folder for the tables. The default is `$CHECKERS_CACHE_DIR`, or else the user's
            cache folder.
        progress: Show a progress bar while solving, in a terminal or a notebook.
    """

    variant = AMERICAN

    def __init__(
        self,
        pieces: int = DEFAULT_PIECES,
        *,
        cache: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> None:
        self.pieces = whole_number("pieces", pieces, 2, MAX_PIECES)
        self.path = storage.cache_path(self.pieces, cache)
        self.tables = lookup.Tables(*storage.open_tables(self.path, self.pieces, progress))
        self._longest_stretch = int(self.tables.stretch.view(np.int8).max())  # `DRAWN` reads as -1

    def probe(self, board: Board) -> Probe:
        """The value of a position. In mid-jump, that of the best way to finish."""
        games = self._games_of(board)
        if board.jumping:
            return max(self.move_values(board).values(), key=merit)
        plies = lookup.plies_of(games, 0, self.tables.plies)
        value = solving.value_of(plies)
        return Probe(value, plies if value else 0)

    def move_values(self, board: Board) -> dict[Move, Probe]:
        """What each legal move is worth to the side that plays it. The plies include the move."""
        games, values = self._games_of(board), {}
        for move in lowlevel.packed_moves(board):
            plies = lookup.plies_of(games, move, self.tables.plies)
            value = -solving.value_of(plies)
            values[lowlevel.unpack_move(move, board.turn)] = Probe(value, plies + 1 if value else 0)
        return values

    def choose(self, board: Board) -> Move:
        """The fastest win, a draw, or the longest defence.

        Unlike `probe` this heeds the board's draw rules: it keeps clear of them when it is winning,
        and makes for them when it is lost.
        """
        games = self._games_of(board)
        history, rules = lowlevel.arrays_of(board)[1], lowlevel.pack_rules(board.rules)
        move = lookup.best_move(games, history, rules, self.tables)
        if not move:
            require_a_move(board)
        return lowlevel.unpack_move(move, board.turn)

    def fits(self, rules: Rules) -> bool:
        """Whether capture is compulsory, and the limit on quiet plies spoils no win."""
        spoiled = rules.quiet_plies and rules.quiet_plies < self._longest_stretch
        return bool(rules.forced_capture and not spoiled)

    def games(self, numbers: lowlevel.Words) -> lowlevel.Records:
        """The positions with these numbers as judged `GAME` records, with Black to move."""
        games = np.zeros(len(numbers), lowlevel.GAME)
        lookup.write_positions(np.ascontiguousarray(numbers), games)
        return games

    def __repr__(self) -> str:
        return f"Tablebase(pieces={self.pieces})"

    def _games_of(self, board: Board) -> lowlevel.Records:
        if not isinstance(board, Board):
            raise ValueError(f"a tablebase looks up a Board, not {brief(board)}")
        require_variant(self, board.variant)
        if not board.rules.forced_capture:
            raise ValueError("the tablebase assumes compulsory capture, which this board lacks")
        games, _ = lowlevel.arrays_of(board)
        pieces = int(games["own"][0] | games["enemy"][0]).bit_count()
        if pieces > self.pieces:
            raise ValueError(f"{board!r} has {pieces} pieces, and the tables end at {self.pieces}")
        return games

    def critical_positions(self, count: int, rng: np.random.Generator) -> "Sample":
        """A fair draw among the positions in which some move throws away a win or a draw."""
        return self._draw(lookup.keep_critical, count, rng)

    def winnable_positions(self, count: int, rng: np.random.Generator) -> "Sample":
        """A fair draw among the positions that can be won within the official draw rules."""
        return self._draw(lookup.keep_winnable, count, rng)

    def _draw(self, keep: Callable[..., int], count: int, rng: np.random.Generator) -> "Sample":
        def kept(tickets: lowlevel.Words) -> lowlevel.Words:
            return tickets[: keep(tickets, self.tables, lowlevel.pack_rules(Rules()))]

        total = int(FIRST[self.pieces + 1])
        if self.pieces <= DEFAULT_PIECES:
            numbers = kept(np.arange(total))
            drawn = rng.choice(numbers, min(count, len(numbers)), replace=False)
            return Sample(drawn, exact=count >= len(numbers))
        drawn = np.zeros(0, np.int64)  # there are too many to list, so try some by lot
        while len(drawn) < count:
            drawn = np.union1d(drawn, kept(rng.integers(total, size=4 * count)))
        return Sample(rng.choice(drawn, count, replace=False), exact=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The tables come from the cache, however they were numbered when this was pickled."""
        vars(self).update(vars(Tablebase(state["pieces"], cache=state["path"].parent)))

    def __getstate__(self) -> dict[str, Any]:
        return {"pieces": self.pieces, "path": self.path}


@dataclass(frozen=True)
class Sample:
    """Positions by their numbers. It is `exact` if it holds all that there are of its kind."""

    numbers: lowlevel.Words
    exact: bool

    def __len__(self) -> int:
        return len(self.numbers)

    def boards(self, start: int, stop: int) -> list[Board]:
        return boards_of(self.numbers[start:stop])


def merit(probe: Probe) -> tuple[int, int]:
    """Sorts results from the fastest loss to the fastest win."""
    return probe.value, -probe.value * probe.plies


def boards_of(numbers: lowlevel.Words) -> list[Board]:
    """The positions with these numbers. Black and White take turns to be the side to move."""
    games, rules = np.zeros(len(numbers), lowlevel.GAME), Rules()
    lookup.write_positions(np.ascontiguousarray(numbers), games)
    games["turn"] = np.arange(len(numbers)) % 2
    history = np.zeros((len(numbers), 0), np.int64)
    return [lowlevel.board_from_arrays(games, history, row, rules) for row in range(len(numbers))]
