"""Blunders, which draw themselves."""

from dataclasses import dataclass

from agents.evaluation.rate import Rate
from agents.evaluation.tablebase import Probe
from checkers_env import Board, Move, rendering

_WORDS = {1: "wins", 0: "draws", -1: "loses"}


@dataclass(frozen=True)
class Blunder:
    """A move that threw away a win or a draw. It is drawn in red, beside the best one in green.

    Attributes:
        board: The position before it.
        played, best: The move, and a perfect one.
        before, after: The mover's prospects with the best move, and with the one played.
    """

    board: Board
    played: Move
    best: Move
    before: Probe
    after: Probe

    @property
    def gravity(self) -> tuple[int, int]:
        """A win turned into a loss is the worst, and then a result that was near enough to see."""
        return self.before.value - self.after.value, -(self.before.plies + self.after.plies)

    def _svg(self, caption: str | None, size: int) -> str:
        arrows = [
            rendering.Arrow(self.played.path, color="red"),
            rendering.Arrow(self.best.path, color="green"),
        ]
        return rendering.svg(self.board, arrows=arrows, caption=caption, size=size)

    def __str__(self) -> str:
        return f"{self.board.fen()}: {self._verdict()}"

    def _repr_svg_(self) -> str:
        return self._svg(self._verdict(), 360)

    def _verdict(self) -> str:
        return f"{self.played} {_WORDS[self.after.value]}; {self.best} {_WORDS[self.before.value]}"


class Blunders(list[Blunder]):
    """A list that a notebook shows as a row of boards."""

    def _repr_html_(self) -> str:
        boards = "".join(
            f'<figure style="margin:0">{blunder._svg(None, 220)}'
            f"<figcaption>{blunder._verdict()}</figcaption></figure>"
            for blunder in self
        )
        return (
            "<p><b>Worst blunders</b>: the move played in red, the best in green</p>"
            f'<div style="display:flex;flex-wrap:wrap;gap:12px">{boards}</div>'
            if self
            else "<p>No blunders.</p>"
        )


class BlunderRate(Rate):
    """A `Rate` whose `worst` holds the gravest of the blunders, worst first."""

    worst: Blunders

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.worst._repr_html_()
