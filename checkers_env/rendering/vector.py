"""A board as SVG."""

from html import escape
from typing import Any

from checkers_env.checks import whole_number
from checkers_env.rendering.arrows import Arrows
from checkers_env.rendering.position import Position, status
from checkers_env.rendering.scene import HEIGHT, WIDTH, describe
from checkers_env.rendering.shapes import Box, Label, Oval, Part, Polygon, Shape


class Svg(str):
    """The text of an SVG document. A notebook shows it as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text("<SVG picture>")  # or the notebook would store the document twice


def svg(
    board: Position,
    *,
    arrows: Arrows = (),
    flipped: bool = False,
    caption: str | None = None,
    size: int = 400,
) -> Svg:
    """The board as an SVG document. It has no ids, styles or scripts, so it can go in any page.

    Args:
        board: A `Board`.
        arrows: `Arrow`s, `Move`s or paths such as `(11, 15)`.
        flipped: Put Black's side at the bottom.
        caption: Up to 48 characters to stand under the board, instead of who is to move.
        size: The width in pixels, from 16 to 8,192.
    """
    size = whole_number("size", size, 16, 8192)
    drawing = draw(describe(board, arrows, flipped, caption))
    return document(drawing, WIDTH, HEIGHT, size, f"Checkers board. {status(board)}.")


def document(drawing: str, width: int, height: int, size: int, summary: str) -> Svg:
    """A drawing of `width` by `height`, to be shown `size` pixels wide."""
    return Svg(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{size}" '
        f'height="{round(size * height / width)}" font-family="Helvetica,Arial,sans-serif" '
        f'role="img" aria-label="{escape(summary)}">{drawing}</svg>'
    )


def draw(parts: list[Part]) -> str:
    return "".join(map(_group, parts))


def _group(part: Part) -> str:
    opacity = f' opacity="{part.opacity:.2f}"' if part.opacity < 1 else ""
    shapes = "".join(map(_element, part.shapes))
    return f'<g transform="translate({part.x} {part.y})"{opacity}>{shapes}</g>'


def _element(shape: Shape) -> str:
    match shape:
        case Box(x, y, width, height, fill):
            return f'<rect x="{x:g}" y="{y:g}" width="{width}" height="{height}" fill="{fill}"/>'
        case Oval(x, y, rx, ry, fill):
            return f'<ellipse cx="{x:g}" cy="{y:g}" rx="{rx:g}" ry="{ry:g}" fill="{fill}"/>'
        case Polygon(points, fill):
            corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            return f'<polygon points="{corners}" fill="{fill}"/>'
        case Label(x, y, words, size, fill, anchor):
            aligned = "" if anchor == "start" else f' text-anchor="{anchor}"'
            place = f'x="{x:g}" y="{y:g}" font-size="{size}" fill="{fill}"{aligned}'
            return f"<text {place}>{escape(words)}</text>"
