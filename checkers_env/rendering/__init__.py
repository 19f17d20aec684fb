"""Boards as text, SVG, RGB frames and animations. docs/notebooks.md shows them in use.

Black's side is at the top, as in printed diagrams, unless `flipped`. Pillow loads on first use.
"""

from checkers_env.rendering.animation import hops, save_gif
from checkers_env.rendering.arrows import Arrow, mask_arrows, policy_arrows
from checkers_env.rendering.figures import gallery, planes
from checkers_env.rendering.raster import rgb
from checkers_env.rendering.terminal import plain, text
from checkers_env.rendering.vector import svg

__all__ = [
    "Arrow",
    "gallery",
    "hops",
    "mask_arrows",
    "plain",
    "planes",
    "policy_arrows",
    "rgb",
    "save_gif",
    "svg",
    "text",
]
