"""Checks of users' arguments, with messages that name the cause and the valid choices."""

import reprlib
from collections.abc import Collection
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from checkers_env.errors import InvalidMoveError

T = TypeVar("T")

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 120


def brief(value: object) -> str:
    """`repr(value)`, cut short: input may be huge, or hold control characters."""
    return _BRIEF.repr(value.item() if isinstance(value, np.generic) else value)


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {brief(value)}"
        )
    return int(value)


def one_of(name: str, value: T, choices: Collection[object]) -> T:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, not {brief(value)}")
    return value


def action_number(action: Any) -> int:
    """One action from 0 to 127, given as any integer scalar or 0-d array."""
    number = action.item() if getattr(action, "ndim", None) == 0 else action
    if isinstance(number, bool) or not isinstance(number, int) or not 0 <= number < 128:
        raise InvalidMoveError(f"an action is a whole number from 0 to 127, not {brief(action)}")
    return int(number)


def action_array(actions: Any, count: int, source: str = "actions") -> NDArray[np.int64]:
    """`count` actions from 0 to 127, as the array that kernels take."""
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise InvalidMoveError(
            f"{source} must be whole numbers of shape ({count},), one per board, "
            f"not {array.dtype} of shape {array.shape}"
        )
    if not 0 <= np.bitwise_or.reduce(array) <= 127:  # one pass finds both ends of the range
        row = int(np.flatnonzero((array < 0) | (array > 127))[0])
        raise InvalidMoveError(f"{source} must be from 0 to 127, but board {row} has {array[row]}")
    return np.ascontiguousarray(array, np.int64)
