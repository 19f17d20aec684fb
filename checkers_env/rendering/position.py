"""What every kind of picture needs to know: where the squares lie, and how the game stands."""

from collections.abc import Iterator
from typing import Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from checkers_env.checks import brief
from checkers_env.terms import Color, Move, Outcome, Piece, Termination

Mark = Literal["moved", "jumping"] | None


class Position(Protocol):
    """The part of a `Board` that pictures use. `Board` draws itself, so it cannot be imported."""

    @property
    def pieces(self) -> dict[int, Piece]: ...

    @property
    def turn(self) -> Color: ...

    @property
    def jumping(self) -> int | None: ...

    @property
    def last_move(self) -> Move | None: ...

    def outcome(self) -> Outcome | None: ...

    def action_mask(self) -> NDArray[np.int8]: ...

    def actions(self, move: Move | str) -> list[int]: ...

    def hop(self, action: int) -> tuple[int, int]: ...

    def step(self, action: int) -> None: ...

    def copy(self) -> Self: ...


def require_position(board: object) -> None:
    if not hasattr(type(board), "last_move"):
        raise ValueError(f"only a Board can be drawn, not {brief(board)}")


def contents(board: Position) -> Iterator[tuple[int, Piece | None, Mark, bool]]:
    """Each square with its piece, its mark, and whether the last move took a piece there."""
    pieces, move, jumping = board.pieces, board.last_move, board.jumping
    path, taken = (move.path, move.captures) if move else ((), ())
    for square in range(1, 33):
        mark: Mark = "jumping" if square == jumping else "moved" if square in path else None
        yield square, pieces.get(square), mark, square in taken


def cell(square: int, flipped: bool = False) -> tuple[int, int]:
    """The row and column of a square, from the top left."""
    row, index = divmod(32 - square if flipped else square - 1, 4)
    return row, 2 * index + 1 - row % 2


def status(board: Position) -> str:
    """Who is to move, or how the game ended."""
    mover, outcome = board.turn.name.title(), board.outcome()
    if outcome is None:
        return mover + (f" must jump again from {board.jumping}" if board.jumping else " to move")
    if outcome.winner is not None:
        return f"{outcome.winner.name.title()} wins"
    repeated = outcome.termination == Termination.REPETITION
    return f"Draw by {'repetition' if repeated else 'quiet moves'}"
