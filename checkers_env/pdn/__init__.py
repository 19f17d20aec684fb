"""Recorded games in Portable Draughts Notation. docs/notation.md describes the format.

Reading runs through `decoding` (bytes to text), `scanning` (text to each game's tokens), `judging`
(which game it is) and `replay` (written moves to legal ones).
"""

from checkers_env.pdn.arrays import TrainingArrays, to_arrays
from checkers_env.pdn.errors import PdnError, PdnWarning
from checkers_env.pdn.game import Game, Variation
from checkers_env.pdn.reading import parse, read
from checkers_env.pdn.writing import write

__all__ = [
    "Game",
    "PdnError",
    "PdnWarning",
    "TrainingArrays",
    "Variation",
    "parse",
    "read",
    "to_arrays",
    "write",
]
