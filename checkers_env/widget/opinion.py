"""What an agent thinks of a position."""

from typing import Any, NamedTuple

import numpy as np

from checkers_env.board import Board
from checkers_env.rendering import Arrow, policy_arrows
from checkers_env.terms import Color


class Opinion(NamedTuple):
    """Hops, likeliest first, and the value for Black if the agent has one."""

    arrows: list[Arrow]
    value: float | None

    @property
    def verdict(self) -> str:
        if self.value is None:
            return ""
        return f"{abs(self.value):+.2f} for {'White' if self.value < 0 else 'Black'}"


NO_OPINION = Opinion([], None)


def adviser_of(agent: object) -> Any:
    """What has `probabilities` or `value`: `agent`, the bare agent that it wraps, or `None`."""
    for candidate in agent, getattr(agent, "agent", None):
        if any(callable(getattr(candidate, name, None)) for name in ("probabilities", "value")):
            return candidate
    return None


def opinion_of(adviser: Any, board: Board) -> Opinion:
    if board.outcome():
        return NO_OPINION
    obs, arrows, value = board.observation()[None], [], None
    if callable(getattr(adviser, "probabilities", None)):
        arrows = policy_arrows(board, adviser.probabilities(obs, board.action_mask()[None]))
    if callable(getattr(adviser, "value", None)):
        value = np.asarray(adviser.value(obs), float).item()
        if not np.isfinite(value):  # JSON could not carry it to the browser
            raise ValueError(f"a value must be a finite number, not {value}")
        value = value if board.turn == Color.BLACK else -value
    return Opinion(arrows, value)
