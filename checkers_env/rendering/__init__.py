"""Boards as text, SVG and RGB frames.

Black's side is at the top, as in printed diagrams, unless `flipped`. Pillow loads on first use.
"""

from checkers_env.rendering.arrows import Arrow
from checkers_env.rendering.raster import rgb
from checkers_env.rendering.terminal import plain, text
from checkers_env.rendering.vector import svg

__all__ = ["Arrow", "plain", "rgb", "svg", "text"]
