"""The engine's best lines in one position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agents.analysis.annotation import LINE_PLIES, line_text, value_text
from agents.analysis.page import Sheet
from agents.evaluation.display import Displayed, Table
from agents.evaluation.faults import Fault
from agents.search.analysis import Analysis
from checkers_env import Board, pdn


@dataclass(frozen=True, repr=False)
class BestLines(Displayed):
    """An analysis as a table, as PDN and as a page."""

    board: Board
    analysis: Analysis

    @property
    def game(self) -> pdn.Game:
        """The best line, with the others as variations."""
        best, *others = (
            pdn.Variation(
                moves=list(moves[:LINE_PLIES]), comments={1: value_text(value, self.board.turn)}
            )
            for value, moves in self.analysis.lines
        )
        game = pdn.Game.from_start(self.board, best.moves, tags={"Event": "Analysis"})
        game.comments, game.variations = best.comments, {1: others} if others else {}
        return game

    def as_dict(self) -> dict[str, Any]:
        """Plain data, for JSON. Values are the mover's."""
        found = self.analysis
        lines = [{"value": value, "moves": list(map(str, moves))} for value, moves in found.lines]
        effort = {"depth": found.depth, "nodes": found.nodes, "proven": found.proven}
        return {"fen": self.board.fen(), **effort, "lines": lines}

    def sheet(self) -> Sheet:
        return Sheet(self.game, [], self._effort())

    def _effort(self) -> str:
        found = self.analysis
        proof = f" A proven {('draw', 'win', 'loss')[round(found.value)]}." if found.proven else ""
        return f"Depth {found.depth}, {found.nodes:,} nodes.{proof}"

    def _tables(self) -> list[Table]:
        turn = self.board.turn
        rows = [[line_text(moves), value_text(value, turn)] for value, moves in self.analysis.lines]
        return [Table("Best lines", ["Line", "Value"], rows, self._effort())]

    def _faults(self) -> Sequence[Fault]:
        return ()
