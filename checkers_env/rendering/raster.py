"""A board as an array of pixels."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from checkers_env.rendering.arrows import Arrows
from checkers_env.rendering.position import Position
from checkers_env.rendering.scene import HEIGHT, WIDTH, describe
from checkers_env.rendering.shapes import Box, Label, Oval, Part, Polygon

if TYPE_CHECKING:
    from PIL import ImageFont

_ZOOM = 3  # Pillow does not smooth edges, so parts are drawn large and then reduced
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def rgb(
    board: Position, *, arrows: Arrows = (), flipped: bool = False, caption: str | None = None
) -> NDArray[np.uint8]:
    """The board as a fresh array `[544, 512, 3]`. The options are those of `svg`."""
    frame = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    for part in describe(board, arrows, flipped, caption):
        pixels, alpha = _drawn(part)
        under = frame[part.y : part.y + part.height, part.x : part.x + part.width]
        under[:] = pixels if alpha is None else np.rint(alpha * pixels + (1 - alpha) * under)
    return frame


@lru_cache(maxsize=512)
def _drawn(part: Part) -> tuple[NDArray[np.uint8], NDArray[np.float32] | None]:
    """A part's colours `[height, width, 3]`, and its opacity unless it hides all behind it."""
    from PIL import Image, ImageDraw

    image = Image.new("RGBA", (part.width * _ZOOM, part.height * _ZOOM))
    pen = ImageDraw.Draw(image)
    for shape in part.shapes:
        match shape:
            case Box(x, y, width, height, fill):
                pen.rectangle(_bounds(x, y, x + width, y + height), fill)
            case Oval(x, y, rx, ry, fill):
                pen.ellipse(_bounds(x - rx, y - ry, x + rx, y + ry), fill)
            case Polygon(points, fill):
                pen.polygon([(x * _ZOOM, y * _ZOOM) for x, y in points], fill)
            case Label(x, y, words, size, fill, anchor):
                pen.text((x * _ZOOM, y * _ZOOM), words, fill, _font(size), _ANCHORS[anchor])
    pixels = np.asarray(image.reduce(_ZOOM))
    alpha = pixels[..., 3:] * np.float32(part.opacity / 255)
    return pixels[..., :3].copy(), None if alpha.min() > 0.999 else alpha


def _bounds(left: float, top: float, right: float, bottom: float) -> list[int]:
    """Pillow counts the last row and column as inside."""
    first = [round(left * _ZOOM), round(top * _ZOOM)]
    return [*first, round(right * _ZOOM) - 1, round(bottom * _ZOOM) - 1]


@cache
def _font(size: int) -> "ImageFont.FreeTypeFont | ImageFont.ImageFont":
    from PIL import ImageFont

    # This font comes with Pillow, so frames look alike on every machine.
    return ImageFont.load_default(size * _ZOOM)
