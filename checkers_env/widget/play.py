"""A game against any opponent, by clicking."""

import time
from typing import Any

import numpy as np

from checkers_env.board import Board
from checkers_env.opponents import Opponent, as_player, is_policy
from checkers_env.pdn import Game
from checkers_env.referee import Referee, rooted
from checkers_env.rendering.diagram import CAUSES, ending, square_number
from checkers_env.support.checks import brief, one_of, whole_number
from checkers_env.terms import Color, Move, Termination
from checkers_env.variants import Variant, variant_of
from checkers_env.widget.base import BoardWidget, loading_advice
from checkers_env.widget.refusals import refusal

_COLORS = {"black": Color.BLACK, "white": Color.WHITE}


class Play(BoardWidget):
    """A board on which you play by dragging a piece, or by clicking it and then where it lands.

    If the opponent has `analyze(board)`, `probabilities(obs, mask)` or `value(obs)`, the board
    shows what it would do in your place, and how it rates the position.

    Args:
        opponent: A built-in opponent's name, a policy or a player.
        color: Your side, `"black"` or `"white"`, drawn at the bottom. By default the side that
            moves first in the variant.
        board: Where games start, and by which rules. It is not changed.
        variant: The game to play from its start, if there is no `board`.
        opinion: Which to show: its `"search"`, a tree search's `"visits"` or `"values"`, or its
            bare `"network"`. The default is the search, if it has one.
        seed: For a built-in opponent.
        milliseconds: The least time before each of the opponent's hops, so you can follow them.
        size: The board's width in pixels, from 200 to 2,000.
    """

    _held: int | None  # the square of the piece in hand

    def __init__(
        self,
        opponent: Opponent = "alphabeta:4",
        *,
        color: str | None = None,
        board: Board | None = None,
        variant: Variant | str | None = None,
        opinion: str | None = None,
        seed: int | None = None,
        milliseconds: int = 400,
        size: int = 440,
    ) -> None:
        try:
            as_player(opponent)
        except ValueError as error:
            advice = "" if str(opponent).startswith("alphabeta") else loading_advice(opponent)
            raise ValueError(f"{error}{advice}") from None
        self._opponent = opponent if is_policy(opponent) else as_player(opponent, seed=seed)
        self._name = opponent if isinstance(opponent, str) else "the agent"
        self._pause = whole_number("milliseconds", milliseconds, 0, 10_000) / 1000
        if board is not None and (not isinstance(board, Board) or board.jumping):
            raise ValueError(f"board must be a Board that is not in mid-jump, not {brief(board)}")
        if board is None:
            board = Board() if variant is None else Board(variant=variant)
        elif variant is not None and variant_of(variant) is not board.variant:
            raise ValueError(f"the board's game is {board.variant}, but variant is {variant}")
        self._start = rooted(board)
        self._earlier: list[tuple[Referee, Color]] = []  # games that Undo brings back
        super().__init__(self._start, opponent, opinion, False, size)
        self.on_msg(self._hear)
        self._sit_down(Referee(self._start), self._side(color))

    @property
    def game(self) -> Game:
        """The whole moves so far, for `pdn.write` or `Replay`."""
        return self._referee.record({self._color: "you", self._color.other: self._name})

    def new_game(self, color: str | None = None) -> None:
        """Start again, with you as `color`, or as the side that moves first in the variant."""
        side = self._side(color)
        if self._referee.can_undo(self._color):
            self._earlier.append((self._referee, self._color))
        self._sit_down(Referee(self._start), side)

    def click(self, square: int | str) -> None:
        """Pick up the piece on `square`, or put the one in hand there: `11`, or `"c3"`."""
        square = square_number("square", square, self._board.variant)
        hops = self._hops()
        held = self._held
        self._problem = ""
        if (held, square) in hops:
            self._referee.step(hops[held, square])
            self._held = self._board.jumping
        elif not self._board.jumping and any(start == square for start, _ in hops):
            self._held = None if square == held else square
        elif hops:
            self._problem = refusal(self._board, held, square)
        else:
            why = "The game is over" if self._referee.outcome else "It is not your turn"
            self._problem = f"{why}: undo, or start a new game."
        if (held, square) in hops and not self._held:
            self._reply()
        else:
            self._show()

    def undo(self) -> None:
        """Take back your unfinished jump, your last move and the reply, or else `new_game`."""
        if self._referee.can_undo(self._color):
            self._referee.undo(self._color)
            self._sit_down(self._referee, self._color)
        elif self._earlier:
            self._sit_down(*self._earlier.pop())
        else:
            self._show()

    def _side(self, color: str | None) -> Color:
        first = self._start.variant.first
        return first if color is None else _COLORS[one_of("color", color, _COLORS)]

    def _sit_down(self, referee: Referee, color: Color) -> None:
        """Begin or take up a game. To an opponent that remembers, it is a new one either way."""
        self._referee = referee
        self._board = referee.board
        self._color = color
        self._flipped = color == Color.BLACK
        self._held = referee.board.jumping
        self._problem = ""
        referee.seat(self._opponent, color.other)
        self._reply()

    def _hops(self) -> dict[tuple[int | None, int], int]:
        """Your legal actions by their squares."""
        board = self._board
        if board.turn != self._color or self._referee.outcome:
            return {}
        legal = np.flatnonzero(board.action_mask()).tolist()
        return {board.hop(action): action for action in legal}

    def _reply(self) -> None:
        """Show the board, and the opponent's move if one is due."""
        referee = self._referee
        self._busy = self._board.turn != self._color and not referee.outcome
        self._show()
        if not self._busy:
            return
        self._board = referee.board.copy()
        due = time.monotonic() + self._pause
        try:
            if move := referee.ask(self._opponent):
                self._animate(move, due)
        finally:  # after an interrupt too
            self._board = referee.board
            self._busy = False
            self._show()

    def _animate(self, move: Move, due: float) -> None:
        for action in self._board.actions(move):
            time.sleep(max(0, due - time.monotonic()))
            due = time.monotonic() + self._pause
            self._board.step(action)
            if self._board.jumping:
                self._show()

    def _hear(self, _: object, message: dict[str, Any], buffers: object) -> None:
        match message:
            case {"click": None}:
                self._problem = "Only the dark squares are played on."
                self._show()
            case {"click": square}:
                self.click(square)
            case {"new": color}:
                self.new_game(color)
            case {"undo": True}:
                self.undo()
            case {"draw": True}:
                if self._draw_offered():
                    self._referee.offer_draw(self._color)
                    self._held = None
                    self._problem = ""
                self._show()

    def _draw_offered(self) -> bool:
        offered = self._referee.draw_offer == self._color.other
        return offered and not (self._referee.outcome or self._board.jumping)

    def _ending(self) -> str:
        outcome = self._referee.outcome
        return ending(outcome) if outcome else ""

    def _panel(self) -> dict[str, Any]:
        hops = self._hops()
        fault = self._referee.fault
        return {
            "mode": "play",
            "players": [
                ["You", self._color.name.title()],
                [self._name, self._color.other.name.title()],
            ],
            "message": self._message(),
            "problem": self._problem or (fault and f"The opponent {fault}"),
            "busy": self._busy,
            "held": self._held,
            "movable": sorted({start for start, _ in hops if start}),
            "targets": sorted(end for start, end in hops if start == self._held),
            "undoable": bool(self._earlier) or self._referee.can_undo(self._color),
            "offered": self._draw_offered(),
        }

    def _message(self) -> str:
        if self._busy:
            return "Thinking…"
        if outcome := self._referee.outcome:
            cause = CAUSES[outcome.termination]
            if outcome.winner is None:
                return f"The game is drawn {cause}."
            if outcome.termination == Termination.NO_MOVES:
                return "You win." if outcome.winner == self._color else "You lose."
            return f"You win {cause}."
        if self._board.turn != self._color:
            return "Undo, or start a new game."
        if self._board.jumping:
            return "Jump again."
        if self._held:
            return "Move it to a marked square."
        moves = self._board.move_stack
        offer = ", with the offer of a draw" if self._draw_offered() else ""
        news = f"{moves[-1]} was played{offer}. " if moves else ""
        fresh = self._earlier and not self._referee.can_undo(self._color)
        return f"{news}Your move.{' Undo brings back the last game.' if fresh else ''}"
