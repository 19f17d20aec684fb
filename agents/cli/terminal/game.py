"""One game between a person and a player, whose replies, hints and answers it puts into words."""

import datetime
import math

from checkers_env import Board, Color, Move, Termination, pdn
from checkers_env.opponents import Analyzes, Baseline, Player, Policy, WantsDraw, can
from checkers_env.referee import Referee

PERSON = "Human"

# These give hints and judge draw offers, unless the opponent can analyze.
_ADVISER = "alphabeta:8"
_FLYING_ADVISER = "alphabeta:6"


class CasualGame(Referee):
    """The person has `color` on `board`, against `opponent`, which goes by `name`."""

    def __init__(self, opponent: Policy | Player, name: str, color: Color, board: Board) -> None:
        super().__init__(board)
        self.opponent = opponent
        self.name = name
        self.color = color
        self.seat(opponent, color.other)

    def reply(self) -> str:
        """The opponent's turn. If it crashes or moves illegally it forfeits, as in a match."""
        offered = self.draw_offer == self.color
        move = self.ask(self.opponent)
        if move is None:
            resigned = self.outcome == (self.color, Termination.RESIGNATION)
            return f"{self.name} {self.fault or ('resigns' if resigned else 'agrees')}."
        if self.draw_offer == self.color.other and not self.outcome:
            return f"{self.name} played {move} and offers a draw: type 'draw' to accept."
        return f"{self.name}{' declined the draw and' * offered} played {move}."

    def take_back(self) -> list[Move]:
        """Undo the person's last choice. To an opponent that remembers, the game is then new."""
        undone = self.undo(self.color)
        self.seat(self.opponent, self.color.other)
        return undone

    def propose_draw(self) -> str:
        """A player with a say of its own has it on its turn. For any other, a search decides."""
        if self.draw_offer != self.color.other and not can(self.opponent, WantsDraw):
            _, prospects = self.advice()
            late = len(self.board.move_stack) >= 40 or len(self.board.pieces) <= 8
            if prospects < (-0.1 if late else 0.5):
                reason = "it likes its position" if prospects < -0.1 else "it is too early"
                return f"{self.name} declines: {reason}."
            self.offer_draw(self.color.other)
        self.offer_draw(self.color)
        return f"{self.name} {'agrees' if self.outcome else 'will answer after your move'}."

    def advice(self) -> tuple[Move, float]:
        """A good move for the person, and their prospects from -1 to 1."""
        if can(self.opponent, Analyzes):
            analysis = self.opponent.analyze(self.board.copy())
            return analysis.move, analysis.value
        adviser = _FLYING_ADVISER if self.board.variant.flying else _ADVISER
        values = Baseline(adviser).move_values(self.board)
        best = max(values, key=values.__getitem__)
        return best, math.tanh(values[best] / 100)

    def as_pdn(self) -> pdn.Game:
        tags = {"Event": "Casual game", "Date": f"{datetime.date.today():%Y.%m.%d}"}
        return self.record({self.color: PERSON, self.color.other: self.name}, tags)
