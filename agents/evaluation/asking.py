"""Asking a policy or a player for moves. It is other people's code, and may fail."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from checkers_env import Board, InvalidMoveError
from checkers_env.opponents import Player, Policy, is_policy

FAILURES = (Exception, SystemExit)  # all but Ctrl-C
_MAX_REASON = 300


def play_moves(mover: Policy | Player, boards: Sequence[Board]) -> list[str]:
    """Play the mover's whole move on each board. Returns what went wrong on each, or `""`."""
    if not is_policy(mover):
        return [_play_choice(cast(Player, mover), board) for board in boards]
    faults, rows = [""] * len(boards), list(range(len(boards)))
    while rows:
        for row, fault in zip(rows, _play_hops(mover, [boards[row] for row in rows]), strict=True):
            faults[row] = fault
        rows = [row for row in rows if not faults[row] and boards[row].jumping]
    return faults


def describe_crash(error: BaseException) -> str:
    """An exception on one line, with the place that raised it."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    message = " ".join("".join(traceback.format_exception_only(error)).split())
    return f"crashed at {Path(place.filename).name}:{place.lineno}: {message[:_MAX_REASON]}"


def _play_choice(player: Player, board: Board) -> str:
    try:
        move = player.choose(board.copy())
    except FAILURES as error:
        return describe_crash(error)
    return _attempt(board.push, move)


def _play_hops(policy: Policy, boards: Sequence[Board]) -> list[str]:
    obs = np.array([board.observation() for board in boards])
    mask = np.array([board.action_mask() for board in boards]).view(np.bool_)
    try:
        actions = np.asarray(policy(obs, mask))
        if actions.shape != (len(boards),):
            raise InvalidMoveError(
                f"a policy returns actions of shape ({len(boards)},) here, not {actions.shape}"
            )
    except FAILURES as error:
        if len(boards) == 1:
            return [describe_crash(error)]
    else:
        return list(map(_attempt, (board.step for board in boards), actions.tolist()))
    # Halving the batch finds the boards that it fails on, and spares the others.
    half = len(boards) // 2
    return _play_hops(policy, boards[:half]) + _play_hops(policy, boards[half:])


def _attempt(play: Callable[[Any], object], move: object) -> str:
    try:
        play(move)
    except FAILURES as error:  # a malformed `Move` may raise anything
        return f"made an illegal move: {str(error)[:_MAX_REASON]}"
    return ""
