"""The engine's best lines in one position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from agents.analysis.annotation import line_text
from agents.analysis.judging import line_to_show
from agents.analysis.notes import value_text
from agents.analysis.page import Sheet
from agents.evaluation.display import Displayed, Table
from agents.evaluation.faults import Fault
from agents.search.analysis import Analysis, Line
from agents.search.engine.player import Engine
from checkers_env import Board, pdn


@dataclass(frozen=True, repr=False)
class BestLines(Displayed):
    """An analysis as a table, as PDN and as a page. `shown` is its lines, cut for reading."""

    board: Board
    analysis: Analysis
    shown: list[Line]

    @classmethod
    def search(cls, board: Board, engine: Engine, lines: int) -> Self:
        found = engine.analyze(board, lines=lines)
        shown = [Line(value, line_to_show(board, moves, engine)) for value, moves in found.lines]
        return cls(board, found, shown)

    @property
    def game(self) -> pdn.Game:
        """The best line, with the others as variations."""
        best, *others = (
            pdn.Variation(moves=list(moves), comments={1: value_text(value, self.board.turn)})
            for value, moves in self.shown
        )
        game = pdn.Game.from_start(self.board, best.moves, tags={"Event": "Analysis"})
        game.comments = best.comments
        game.variations = {1: others} if others else {}
        return game

    def as_dict(self) -> dict[str, Any]:
        """Plain data, for JSON. Values are the mover's."""
        found = self.analysis
        lines = [{"value": value, "moves": list(map(str, moves))} for value, moves in found.lines]
        effort = {"depth": found.depth, "nodes": found.nodes, "proven": found.proven}
        return {"fen": self.board.fen(), **effort, "lines": lines}

    def sheet(self, number: int = 1) -> Sheet:
        return Sheet(number, self.game, [], [self._effort()])

    def _effort(self) -> str:
        found = self.analysis
        result = value_text(found.value, self.board.turn) if found.value else "a draw"
        proof = f" Proven: {result}." if found.proven else ""
        return f"Depth {found.depth}, {found.nodes:,} nodes.{proof}"

    def _tables(self) -> list[Table]:
        turn = self.board.turn
        rows = [[line_text(moves), value_text(value, turn)] for value, moves in self.shown]
        return [Table("Best lines", ["Line", "Value"], rows, self._effort())]

    def _faults(self) -> Sequence[Fault]:
        return ()
