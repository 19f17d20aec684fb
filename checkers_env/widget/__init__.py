"""A board for notebooks: `Play` a game by clicking, or `Replay` one with a slider.

It needs the `notebooks` extra. docs/notebooks.md describes it.
"""

from checkers_env.widget.play import Play
from checkers_env.widget.replay import Replay

__all__ = ["Play", "Replay"]
