"""Checks of users' arguments, with messages that name the cause and the valid choices."""

import reprlib
from collections.abc import Collection
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from checkers_env.core.jit import Shortcut
from checkers_env.core.screening import are_actions
from checkers_env.errors import InvalidMoveError

T = TypeVar("T")

_ARE_ACTIONS = Shortcut(are_actions)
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


def checked_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"a seed must be a whole number of 0 or more, not {brief(seed)}")
    return int(seed)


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


def as_array(values: Any) -> NDArray[Any]:
    """`values` as an array to check; what cannot be one, such as a ragged list, fails any check."""
    try:
        return np.asarray(values)
    except (TypeError, ValueError):
        return np.asarray(None)


def action_array(actions: Any, count: int, source: str = "actions") -> NDArray[np.int64]:
    """`count` actions from 0 to 127, as the array that kernels take."""
    array = as_array(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise InvalidMoveError(
            f"{source} must be whole numbers of shape ({count},), one per board, "
            f"not {array.dtype} of shape {array.shape}"
        )
    own = array.astype(np.int64)  # always a copy, so it is contiguous, aligned and writable
    if not _ARE_ACTIONS.call(own):
        row = int(np.flatnonzero((array < 0) | (array > 127))[0])
        raise InvalidMoveError(f"{source} must be from 0 to 127, but board {row} has {array[row]}")
    return own
