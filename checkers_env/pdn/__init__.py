"""Recorded games in Portable Draughts Notation. docs/notation.md describes the format."""

from checkers_env.pdn.game import Game, Variation
from checkers_env.pdn.writing import write

__all__ = ["Game", "Variation", "write"]
