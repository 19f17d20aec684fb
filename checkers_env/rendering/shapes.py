"""The few shapes that pictures are made of. Each back end knows how to draw these and no more."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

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
    """Shapes drawn together within a rectangle, measured from its top left corner.

    Parts are compared by identity, so that a back end can cheaply remember those it has drawn.
    """

    x: int
    y: int
    width: int
    height: int
    shapes: tuple[Shape, ...]
    opacity: float = 1.0
