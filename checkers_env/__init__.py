"""Checkers for reinforcement learning: exact rules, Gymnasium environments, notation."""

import importlib
from typing import TYPE_CHECKING

import gymnasium

from checkers_env import pickles as pickles  # so that earlier releases' pickles open
from checkers_env.envs.zoo import aec_env
from checkers_env.envs.zoo import register_with_pettingzoo as _register_with_pettingzoo
from checkers_env.errors import (
    AmbiguousMoveError,
    FenError,
    IllegalActionWarning,
    IllegalMoveError,
    InvalidMoveError,
    MoveError,
)
from checkers_env.terms import Color, Move, Outcome, Piece, Rules, Termination
from checkers_env.variants import Variant

if TYPE_CHECKING:
    from checkers_env import pdn
    from checkers_env.board import Board, perft
    from checkers_env.simulator import Simulator
else:
    # These load Numba, which takes a while, so each comes on first use.
    _HOMES = {"Board": "board", "perft": "board", "Simulator": "simulator"}

    def __getattr__(name):
        if name == "pdn":
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})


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
    "Simulator",
    "Termination",
    "Variant",
    "aec_env",
    "pdn",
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
gymnasium.register(
    "CheckersFlat-v0",
    entry_point="checkers_env.adapters.flat:single",
    vector_entry_point="checkers_env.adapters.flat:vector",
    order_enforce=False,
    disable_env_checker=True,
)
gymnasium.register("CheckersText-v0", entry_point="checkers_env.envs.text:CheckersTextEnv")
_register_with_pettingzoo()
