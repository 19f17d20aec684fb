"""Pictures with several panels, as SVG: a row of boards, and the planes of an observation."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike, NDArray

from checkers_env.checks import brief, whole_number
from checkers_env.rendering.arrows import Arrows
from checkers_env.rendering.position import Position, cell
from checkers_env.rendering.scene import FRAME, HEIGHT, LIGHT, WIDTH, describe
from checkers_env.rendering.shapes import Box, Label, Part, Shape
from checkers_env.rendering.vector import Svg, document, draw

MAX_BOARDS = 64
_GAP = 16
_CELL = 14
_PLANES = (
    "own men",
    "own kings",
    "enemy men",
    "enemy kings",
    "jumping piece",
    "quiet plies",
    "repetitions",
)


def gallery(
    boards: Iterable[Position],
    *,
    arrows: Sequence[Arrows] | None = None,
    captions: Sequence[str | None] | None = None,
    flipped: bool = False,
    columns: int = 3,
    size: int = 280,
) -> Svg:
    """Up to 64 boards side by side, each `size` pixels wide.

    `arrows` and `captions` have one entry for each board, as `svg` takes them.
    """
    columns, size = whole_number("columns", columns, 1, 64), whole_number("size", size, 16, 8192)
    shown = list(islice(boards, MAX_BOARDS + 1)) if isinstance(boards, Iterable) else []
    if not 1 <= len(shown) <= MAX_BOARDS:
        raise ValueError(f"a gallery takes a list of 1 to {MAX_BOARDS} boards, not {brief(boards)}")
    for name, entries in ("arrows", arrows), ("captions", captions):
        if entries is not None and (isinstance(entries, str) or len(entries) != len(shown)):
            raise ValueError(f"{name} must be a list with one entry for each of the boards")
    drawing = ""
    for index, board in enumerate(shown):
        caption = None if captions is None else captions[index]
        parts = describe(board, () if arrows is None else arrows[index], flipped, caption)
        row, column = divmod(index, columns)
        place = f"translate({column * (WIDTH + _GAP)} {row * (HEIGHT + _GAP)})"
        drawing += f'<g transform="{place}">{draw(parts)}</g>'
    width = min(columns, len(shown)) * (WIDTH + _GAP) - _GAP
    height = (row + 1) * (HEIGHT + _GAP) - _GAP
    return document(drawing, width, height, width * size // WIDTH, "Checkers boards.")


def planes(observation: ArrayLike) -> Svg:
    """The seven planes of one observation `[7, 8, 8]`, from dark for 0 to bright for 1."""
    values = np.asarray(observation)
    if values.shape != (7, 8, 8) or values.dtype.kind not in "biuf":
        raise ValueError(
            "planes takes one observation of shape (7, 8, 8), such as board.observation(), "
            f"not {values.dtype} of shape {values.shape}"
        )
    if not np.all((values >= 0) & (values <= 1)):
        raise ValueError("an observation holds only numbers from 0 to 1")
    step, height = 8 * _CELL + 10, 8 * _CELL + 40
    width = 7 * step + 10
    parts = [Part(0, 0, width, height, (Box(0, 0, width, height, FRAME),))]
    for index, plane in enumerate(values):
        shapes = (*_plane(plane), Label(0, 8 * _CELL + 19, f"{index} {_PLANES[index]}", 13, LIGHT))
        parts.append(Part(10 + index * step, 10, step, height, shapes))
    return document(draw(parts), width, height, width, "The planes of an observation.")


def _plane(plane: NDArray[np.float32]) -> list[Shape]:
    side, level = 8 * _CELL, float(plane[0, 0])
    if level and np.all(plane == level):
        ink = LIGHT if level < 0.65 else FRAME
        figure = Label(side / 2, side / 2 + 6, f"all {level:.3g}", 16, ink, "middle")
        return [Box(0, 0, side, side, _shade(level)), figure]
    shapes: list[Shape] = [Box(0, 0, side, side, _shade(0))]
    squares = {cell(square) for square in range(1, 33)}
    for (row, column), value in np.ndenumerate(plane):
        if value or (row, column) in squares:  # a faint board, to read places by
            fill = _shade(float(value)) if value else "#222c27"
            shapes.append(Box(column * _CELL, row * _CELL, _CELL, _CELL, fill))
    return shapes


def _shade(value: float) -> str:
    ends = (20, 255), (24, 208), (22, 74)
    return "#" + "".join(f"{round(low + value * (high - low)):02x}" for low, high in ends)
