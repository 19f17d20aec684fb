"""American checkers for reinforcement learning: exact rules, Gymnasium environments, notation."""

import gymnasium

from checkers_env.board import Board, perft
from checkers_env.errors import (
    AmbiguousMoveError,
    FenError,
    IllegalActionWarning,
    IllegalMoveError,
    InvalidMoveError,
    MoveError,
)
from checkers_env.terms import Color, Move, Outcome, Piece, Rules, Termination

__all__ = [
    "AmbiguousMoveError",
    "Board",
    "Color",
    "FenError",
    "IllegalActionWarning",
    "IllegalMoveError",
    "InvalidMoveError",
    "Move",
    "MoveError",
    "Outcome",
    "Piece",
    "Rules",
    "Termination",
    "perft",
]

gymnasium.register(
    "Checkers-v0",
    entry_point="checkers_env.envs.single:CheckersEnv",
    vector_entry_point="checkers_env.envs.vector:CheckersVectorEnv",
    # The environment checks the order of calls itself, and each wrapper slows every step.
    order_enforce=False,
    disable_env_checker=True,
)
