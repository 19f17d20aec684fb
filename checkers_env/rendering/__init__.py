"""Boards as text, SVG, RGB frames and animations. docs/notebooks.md shows them in use.

Black's side is at the top, as in printed diagrams, unless `flipped`. Pillow loads on first use.
"""

from checkers_env.rendering.arrows import Arrow, mask_arrows, policy_arrows, search_arrows
from checkers_env.rendering.diagram import plain, text
from checkers_env.rendering.raster import hops, rgb, save_gif
from checkers_env.rendering.vector import gallery, planes, svg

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
    "search_arrows",
    "svg",
    "text",
]
