"""Every endgame of up to four pieces, solved."""

import os
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agents.evaluation import table_cache
from agents.evaluation.progress import progress_bar
from agents.evaluation.retrograde import lookup, solving
from agents.evaluation.retrograde.numbering import MAX_PIECES
from checkers_env import Board, Move, Rules, kernels
from checkers_env.checks import brief, whole_number
from checkers_env.opponents import require_a_move

__all__ = ["Probe", "Tablebase"]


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
        pieces: The most pieces on the board, from 2 to 4.
        cache: The folder for the tables. The default is `$CHECKERS_CACHE_DIR`, or else the user's
            cache folder.
        progress: Show a progress bar while solving, in a terminal or a notebook.
    """

    def __init__(
        self,
        pieces: int = MAX_PIECES,
        *,
        cache: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> None:
        self.pieces = whole_number("pieces", pieces, 2, MAX_PIECES)
        self.path = table_cache.cache_path(self.pieces, cache)
        tables = table_cache.read_tables(self.path, self.pieces)
        if tables is None:
            with progress_bar("Solving endgames", solving.STEPS, progress) as advance:
                tables = solving.solve(self.pieces, advance)
            table_cache.write_tables(self.path, tables)
        self._plies, self._stretch = tables

    def probe(self, board: Board) -> Probe:
        """The value of a position. In mid-jump, that of the best way to finish."""
        games = self._games_of(board)
        if board.jumping:
            return max(self.move_values(board).values(), key=merit)
        plies = lookup.plies_of(games, 0, self._plies)
        value = solving.value_of(plies)
        return Probe(value, plies if value else 0)

    def move_values(self, board: Board) -> dict[Move, Probe]:
        """What each legal move is worth to the side that plays it. The plies include the move."""
        games, values = self._games_of(board), {}
        for move in kernels.packed_moves(board):
            plies = lookup.plies_of(games, move, self._plies)
            value = -solving.value_of(plies)
            values[kernels.unpack_move(move, board.turn)] = Probe(value, plies + 1 if value else 0)
        return values

    def choose(self, board: Board) -> Move:
        """The fastest win, a draw, or the longest defence.

        Unlike `probe` this heeds the board's draw rules: it keeps clear of them when it is winning,
        and makes for them when it is lost.
        """
        games = self._games_of(board)
        history, rules = kernels.arrays_of(board)[1], kernels.pack_rules(board.rules)
        move = lookup.best_move(games, history, rules, self._plies, self._stretch)
        if not move:
            require_a_move(board)
        return kernels.unpack_move(move, board.turn)

    def __repr__(self) -> str:
        return f"Tablebase(pieces={self.pieces})"

    def _games_of(self, board: Board) -> kernels.Records:
        if not isinstance(board, Board):
            raise ValueError(f"a tablebase looks up a Board, not {brief(board)}")
        if not board.rules.forced_capture:
            raise ValueError("the tablebase assumes compulsory capture, which this board lacks")
        games, _ = kernels.arrays_of(board)
        pieces = int(games["own"][0] | games["enemy"][0]).bit_count()
        if pieces > self.pieces:
            raise ValueError(f"{board!r} has {pieces} pieces, and the tables end at {self.pieces}")
        return games

    # The rest serves `endgames`: sets of positions by number, and their boards.

    @cached_property
    def _critical(self) -> kernels.Words:
        marks = np.zeros(len(self._plies), np.bool_)
        lookup.mark_critical(self._plies, marks)
        return np.flatnonzero(marks)

    @cached_property
    def _winnable(self) -> kernels.Words:
        marks = np.zeros(len(self._plies), np.bool_)
        lookup.mark_winnable(self._plies, self._stretch, kernels.pack_rules(Rules()), marks)
        return np.flatnonzero(marks)


def merit(probe: Probe) -> tuple[int, int]:
    """Sorts results from the fastest loss to the fastest win."""
    return probe.value, -probe.value * probe.plies


def boards_of(numbers: kernels.Words) -> list[Board]:
    """The positions with these numbers. Black and White take turns to be the side to move."""
    games, rules = np.zeros(len(numbers), kernels.GAME), Rules()
    lookup.write_positions(np.ascontiguousarray(numbers), games)
    games["turn"] = np.arange(len(numbers)) % 2
    history = np.zeros((len(numbers), 0), np.int64)
    return [kernels.board_from_arrays(games, history, row, rules) for row in range(len(numbers))]
