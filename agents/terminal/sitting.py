"""One game between a person and an agent: moves, take-backs, offers and the record."""

import datetime
import math
from collections.abc import Sequence

from checkers_env import Board, Color, Move, Outcome, Termination, pdn
from checkers_env.opponents import Baseline, Player

PERSON = "Human"

_ADVISER = "alphabeta:8"  # gives hints and judges draw offers, unless the opponent can analyze
_RESULTS = {Color.BLACK: "1-0", Color.WHITE: "0-1", None: "1/2-1/2"}


class Sitting:
    """Methods that have news return it as a sentence.

    Args:
        opponent: Who plays the other side, under `name`.
        color: The person's side.
        start: The position and the rules.
        moves: Those that are already played.
    """

    def __init__(
        self, opponent: Player, name: str, color: Color, start: Board, moves: Sequence[Move] = ()
    ) -> None:
        self.opponent, self.name, self.color, self.start = opponent, name, color, start
        self.board = start.copy()
        self.moves = [self.board.push(move) for move in moves]
        self._verdict: Outcome | None = None  # an ending that the board does not show
        self._draw_offer: Color | None = None

    @property
    def outcome(self) -> Outcome | None:
        return self._verdict or self.board.outcome()

    def play(self, move: Move | str) -> Move:
        played = self.board.push(move)
        self.moves.append(played)
        if self._draw_offer == self.board.turn:  # a move declines the other side's offer
            self._draw_offer = None
        return played

    def reply(self) -> str:
        """The opponent's turn. If it crashes or moves illegally it forfeits, as in a match."""
        offered = self._draw_offer == self.color
        try:
            if self._opponent_says("resigns"):
                self._verdict = Outcome(self.color, Termination.RESIGNATION)
                return f"{self.name} resigns."
            wants_draw = self._opponent_says("wants_draw")
            if wants_draw and offered:
                return self._agree()
            move = self.play(self.opponent.choose(self.board.copy()))
        except Exception as error:
            self._verdict = Outcome(self.color, Termination.FORFEIT)
            return f"{self.name} failed ({type(error).__name__}: {error})."
        if wants_draw and not self.outcome:
            self._draw_offer = self.color.other
            return f"{self.name} played {move} and offers a draw: type 'draw' to accept."
        return f"{self.name}{' declined the draw and' * offered} played {move}."

    def undo(self) -> str:
        """Withdraw a resignation or an agreement; or else go back to the person's last move."""
        verdict, self._verdict, self._draw_offer = self._verdict, None, None
        if verdict and self.board.turn == self.color:
            return "The game goes on."
        plies = 2 if self.board.turn == self.color else 1
        if plies > len(self.moves):
            self._verdict = verdict
            raise ValueError("You have no move to take back")
        undone = self.moves[-plies:]
        del self.moves[-plies:]
        for _ in undone:
            self.board.pop()
        return f"Took back {' and '.join(map(str, undone))}."

    def resign(self) -> None:
        self._verdict = Outcome(self.color.other, Termination.RESIGNATION)

    def offer_draw(self) -> str:
        if self._draw_offer == self.color.other:
            return self._agree()
        if hasattr(self.opponent, "wants_draw"):  # as in a match, it is asked on its own turn
            self._draw_offer = self.color
            return f"{self.name} will answer after your move."
        _, prospects = self.advice()
        late = len(self.moves) >= 40 or len(self.board.pieces) <= 8
        if prospects >= (-0.1 if late else 0.5):
            return self._agree()
        reason = "it likes its position" if prospects < -0.1 else "it is too early"
        return f"{self.name} declines: {reason}."

    def advice(self) -> tuple[Move, float]:
        """A good move for the person, and their prospects from -1 to 1."""
        if analyze := getattr(self.opponent, "analyze", None):
            analysis = analyze(self.board.copy())
            return analysis.move, analysis.value
        values = Baseline(_ADVISER).move_values(self.board)
        best = max(values, key=values.__getitem__)
        return best, math.tanh(values[best] / 100)

    def record(self) -> pdn.Game:
        names = {self.color: PERSON, self.color.other: self.name}
        tags = {
            "Event": "Casual game",
            "Date": f"{datetime.date.today():%Y.%m.%d}",
            "Black": names[Color.BLACK],
            "White": names[Color.WHITE],
            "Result": "*",
            "GameType": "21",
        }
        if outcome := self.outcome:
            tags["Result"] = _RESULTS[outcome.winner]
            tags["Termination"] = outcome.termination.name.lower().replace("_", " ")
        return pdn.Game.from_start(self.start, self.moves, tags=tags)

    def _agree(self) -> str:
        self._verdict = Outcome(None, Termination.AGREEMENT)
        return f"{self.name} agrees."

    def _opponent_says(self, question: str) -> bool:
        answer = getattr(self.opponent, question, None)
        return bool(answer and answer(self.board.copy()))
