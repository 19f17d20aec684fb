"""Calling other people's code, which may fail."""

import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from checkers_env import Board, InvalidMoveError
from checkers_env.opponents import Policy

FAILURES = (Exception, SystemExit)  # all but Ctrl-C
_MAX_REASON = 300


def actions_for(policy: Policy, boards: Sequence[Board]) -> list[Any]:
    """One call for all the boards. Each action is left for its own board to check."""
    obs = np.array([board.observation() for board in boards])
    mask = np.array([board.action_mask() for board in boards]).view(np.bool_)
    actions = np.asarray(policy(obs, mask))
    if actions.shape != (len(boards),):
        raise InvalidMoveError(
            f"a policy returns one action per board, of shape ({len(boards)},), not {actions.shape}"
        )
    return list(actions.tolist())


def describe_crash(error: BaseException) -> str:
    """An exception on one line, with the place that raised it."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    message = " ".join(traceback.format_exception_only(error)[-1].split())
    return f"crashed at {Path(place.filename).name}:{place.lineno}: {message[:_MAX_REASON]}"
