"""The match clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

from checkers_env import Board
from checkers_env.checks import brief

__all__ = ["Clock"]


@dataclass(frozen=True, kw_only=True)
class Clock:
    """The time allowed for each move. The defaults are official.

    Attributes:
        move_seconds: For an ordinary move.
        jump_seconds: When the only legal move is a jump.
        now: Tells the time in seconds.
    """

    move_seconds: float = 300.0
    jump_seconds: float = 60.0
    now: Callable[[], float] = time.monotonic

    def __post_init__(self) -> None:
        for name in ("move_seconds", "jump_seconds"):
            seconds = getattr(self, name)
            if not isinstance(seconds, Real) or not 0 < float(seconds) <= 1e6:
                raise ValueError(
                    f"{name} must be above 0 and at most 1,000,000, not {brief(seconds)}"
                )

    def allowance(self, board: Board) -> float:
        """The seconds that the side to move has."""
        moves = board.legal_moves
        return self.jump_seconds if len(moves) == 1 and moves[0].captures else self.move_seconds


def clock_from(option: Clock | bool | None) -> Clock | None:
    if option is None or isinstance(option, Clock):
        return option
    if isinstance(option, bool):
        return Clock() if option else None
    raise ValueError(f"clock must be True, False or a Clock, not {brief(option)}")
