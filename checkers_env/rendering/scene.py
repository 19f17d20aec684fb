"""A board's picture as a few plain shapes, which the SVG and RGB back ends both draw."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from checkers_env.rendering.arrows import COLORS, Arrow, Arrows, as_arrows
from checkers_env.rendering.diagram import Drawable, Mark, contents, plain, require_drawable, status
from checkers_env.terms import Color, Piece
from checkers_env.variants import Variant

Point = tuple[float, float]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str


class Oval(NamedTuple):
    x: float
    y: float
    rx: float
    ry: float
    fill: str


class Polygon(NamedTuple):
    points: tuple[Point, ...]
    fill: str


class Label(NamedTuple):
    """One line of text. `y` is its baseline."""

    x: float
    y: float
    words: str
    size: int
    fill: str
    anchor: Literal["start", "middle", "end"] = "start"


Shape = Box | Oval | Polygon | Label


@dataclass(frozen=True, eq=False)
class Part:
    """Shapes drawn together within a rectangle, measured from its top left corner and scaled.

    Parts are compared by identity, so that a back end can cheaply remember those it has drawn.
    """

    x: int
    y: int
    width: int
    height: int
    shapes: tuple[Shape, ...]
    opacity: float = 1.0
    scale: float = 1.0


class Grid(NamedTuple):
    """Where the squares of a variant lie in the picture."""

    variant: Variant
    flipped: bool

    @property
    def side(self) -> int:
        return _BOARD // self.variant.size

    def corner(self, square: int) -> tuple[int, int]:
        """The top left corner of a square."""
        row, column = self.variant.row_and_column(self.variant.in_frame(square, self.flipped))
        return MARGIN + self.side * column, MARGIN + self.side * row


SIDE = 60  # of a square before it is scaled to its board
_BOARD, MARGIN = 480, 16
WIDTH, HEIGHT = 512, 544  # multiples of 16, which video encoders take without resizing
MAX_CAPTION = 48

FRAME, LIGHT, TAKEN, GOLD = "#3b322c", "#efe6d0", "#a3302a", "#dba628"
_GROUNDS = {None: "#62906f", "moved": "#b3b04f", "jumping": "#e8913a"}

# Outline, side, face, and the ring cut into the face.
_PIECE_COLORS = {
    Color.BLACK: ("#0b0b0d", "#1c1c20", "#3a3a41", "#5b5b65"),
    Color.WHITE: ("#6e6555", "#d2c9b5", "#fffdf6", "#d2c9b5"),
}
_CROWN = ((-8, 5), (-11, -5), (-4.5, -1), (0, -7.5), (4.5, -1), (11, -5), (8, 5))
_CROSS = ((-2, -8), (2, -8), (2, -2), (8, -2), (8, 2), (2, 2))  # half of an upright one


def describe(board: Drawable, arrows: Arrows, flipped: bool, caption: str | None) -> list[Part]:
    """The parts of the picture, from back to front."""
    require_drawable(board)
    grid = Grid(board.variant, bool(flipped))
    parts = [_background(), *(_square(*each, grid) for each in contents(board))]

    move, outcome = board.last_move, board.outcome()
    words = status(board) if caption is None else plain(str(caption))
    if len(words) > MAX_CAPTION:
        words = words[: MAX_CAPTION - 3] + "..."
    last = str(move) if move and len(words) + len(str(move)) < MAX_CAPTION else ""
    parts.append(_footer(outcome.winner if outcome else board.turn, words, last))

    by_weight = sorted(as_arrows(arrows, board), key=lambda arrow: arrow.weight)
    parts += [_arrow(arrow, grid) for arrow in by_weight]
    return parts + [_tag(arrow, grid) for arrow in by_weight if arrow.label]


@cache
def _background() -> Part:
    shapes = Box(0, 0, WIDTH, HEIGHT, FRAME), Box(MARGIN, MARGIN, _BOARD, _BOARD, LIGHT)
    return Part(0, 0, WIDTH, HEIGHT, shapes)


@cache
def _square(square: int, piece: Piece | None, mark: Mark, taken: bool, grid: Grid) -> Part:
    shapes: list[Shape] = [Box(0, 0, SIDE, SIDE, _GROUNDS[mark])]
    if piece and piece.king:
        shapes += _disc(31, 37, piece.color, ring=False) + _disc(31, 29, piece.color, ring=False)
        shapes.append(Polygon(tuple((31 + x, 29 + y) for x, y in _CROWN), GOLD))
    elif piece:
        shapes += _disc(31, 31, piece.color, ring=True)
    if taken:  # where kings fly, the piece is still there until the move ends
        upright = [*_CROSS, *((-x, -y) for x, y in _CROSS)]
        shapes.append(Polygon(tuple((30 + x - y, 31 + x + y) for x, y in upright), TAKEN))
    # Arrows and their labels cross a square's corners, so its name stands between them.
    name, size = grid.variant.square_name(square), 11 if grid.side >= SIDE else 13
    shapes.append(Label(SIDE / 2, 11, name, size, FRAME if mark else "#f4f7ee", "middle"))
    return Part(*grid.corner(square), grid.side, grid.side, tuple(shapes), scale=grid.side / SIDE)


def _disc(x: float, y: float, color: Color, *, ring: bool) -> list[Shape]:
    """One piece, seen from a little in front. `(x, y)` is the middle of its face."""
    outline, side, face, groove = _PIECE_COLORS[color]
    shapes: list[Shape] = [
        Oval(x, y + 6, 22, 16, outline),
        Box(x - 22, y, 44, 6, outline),
        Oval(x, y, 22, 16, outline),
        Oval(x, y + 6, 21, 15, side),
        Box(x - 21, y, 42, 6, side),
        Oval(x, y, 21, 15, face),
    ]
    return [*shapes, Oval(x, y, 14, 9.5, groove), Oval(x, y, 12.5, 8.3, face)] if ring else shapes


@lru_cache(maxsize=256)
def _footer(color: Color | None, words: str, last_move: str) -> Part:
    height = HEIGHT - MARGIN - _BOARD
    shapes: list[Shape] = [Box(0, 0, WIDTH, height, FRAME)]
    if color is not None:
        face = "#111113" if color == Color.BLACK else _PIECE_COLORS[color][2]
        shapes += [Oval(MARGIN + 9, 24, 9, 9, LIGHT), Oval(MARGIN + 9, 24, 7.8, 7.8, face)]
    shapes.append(Label(MARGIN + (0 if color is None else 27), 30, words, 17, LIGHT))
    if last_move:
        shapes.append(Label(WIDTH - MARGIN, 30, last_move, 17, "#d6d37a", "end"))
    return Part(0, HEIGHT - height, WIDTH, height, tuple(shapes))


def _arrow(arrow: Arrow, grid: Grid) -> Part:
    xs, ys = zip(*map(grid.corner, arrow.path), strict=True)
    left, top, scale = min(xs), min(ys), grid.side / SIDE
    corners = [((x - left) / scale, (y - top) / scale) for x, y in zip(xs, ys, strict=True)]
    centers = [(x + SIDE / 2, y + SIDE / 2) for x, y in corners]
    shaft = 1.8 + 3.7 * float(arrow.weight)  # half of its width
    wing, head = 4 + 1.7 * shaft, 8 + 2.4 * shaft
    shapes = []
    for (x, y), (to_x, to_y) in pairwise(centers):
        length = math.hypot(to_x - x, to_y - y)
        dx, dy = (to_x - x) / length, (to_y - y) / length
        tip = length - 7  # short of the centre, so that arrows to one square stay apart
        half = [(12, shaft), (tip - head, shaft), (tip - head, wing)]
        outline = [*half, (tip, 0), *((along, -across) for along, across in reversed(half))]
        points = ((x + a * dx - b * dy, y + a * dy + b * dx) for a, b in outline)
        shapes.append(Polygon(tuple(points), COLORS[arrow.color]))
    width, height = max(xs) - left + grid.side, max(ys) - top + grid.side
    return Part(left, top, width, height, tuple(shapes), 0.7 + 0.2 * float(arrow.weight), scale)


def _tag(arrow: Arrow, grid: Grid) -> Part:
    """An arrow's label, on the last corner of its first hop, which parts a flying king's moves."""
    (to_x, to_y), (x, y) = map(grid.corner, arrow.path[:2])
    share = grid.side / 2 / max(abs(to_x - x), abs(to_y - y))
    words = plain(str(arrow.label))[:8]
    width = 8 + 9 * len(words)
    shapes = (
        Box(0, 0, width, 18, COLORS[arrow.color]),
        Box(1, 1, width - 2, 16, "#ffffff"),
        Label(width / 2, 14, words, 13, "#1c1c20", "middle"),
    )
    scale = min(1, grid.side / SIDE)
    left = round(x + share * (to_x - x) + (grid.side - scale * width) / 2)
    top = round(y + share * (to_y - y) + (grid.side - scale * 18) / 2)
    return Part(left, top, round(scale * width), round(scale * 18), shapes, scale=scale)
