"""A game as a series of boards, and as an animated GIF."""

import io
import os
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from checkers_env.checks import brief, whole_number
from checkers_env.rendering.position import Position, require_position
from checkers_env.rendering.raster import rgb
from checkers_env.terms import Move

MAX_FRAMES = 2000  # Pillow holds them all in memory

B = TypeVar("B", bound=Position)


def hops(board: B, moves: Iterable[Move | str] | Move | str) -> list[B]:
    """A copy of `board`, and then the board after each hop of a move or a list of moves."""
    require_position(board)
    boards = [board.copy()]
    for move in [moves] if isinstance(moves, Move | str) else moves:
        for action in boards[-1].actions(move):
            boards.append(boards[-1].copy())
            boards[-1].step(action)
    return boards


def save_gif(
    boards: Iterable[Position],
    path: str | os.PathLike[str],
    *,
    milliseconds: int = 500,
    flipped: bool = False,
    caption: str | None = None,
) -> None:
    """Write up to 2,000 boards as a looping animation that rests on the last one.

    Args:
        boards: Such as `hops(game.start(), game.moves)`.
        path: The file to write.
        milliseconds: How long each board is shown, from 20 to 10,000.
        flipped: Put Black's side at the bottom.
        caption: Stands under every board but the last, instead of who is to move.
    """
    from PIL import Image

    milliseconds = whole_number("milliseconds", milliseconds, 20, 10_000)
    shown = list(islice(boards, MAX_FRAMES + 1)) if isinstance(boards, Iterable) else []
    if not 1 <= len(shown) <= MAX_FRAMES:
        raise ValueError(f"a GIF takes a list of 1 to {MAX_FRAMES:,} boards, not {brief(boards)}")
    captions = [*[caption] * (len(shown) - 1), None]

    def frame(index: int) -> Image.Image:
        return Image.fromarray(rgb(shown[index], flipped=flipped, caption=captions[index]))

    # With one palette for all frames, each is stored as the few pixels that changed. It has the
    # commonest colours exactly, and an even spread of the rest, which are mostly smoothed edges.
    counts = Counter[Any]()
    for index in range(len(shown)):
        counts.update({color: count for count, color in frame(index).getcolors(1 << 16) or ()})
    colors = np.array([color for color, _ in counts.most_common()], np.uint8)
    spread = Image.fromarray(colors[None]).quantize(95, Image.Quantize.MAXCOVERAGE)
    palette = Image.new("P", (1, 1))
    palette.putpalette([*colors[:32].ravel().tolist(), *(spread.getpalette() or ())])
    first, *rest = (
        frame(index).quantize(palette=palette, dither=Image.Dither.NONE)
        for index in range(len(shown))
    )
    durations = [*[milliseconds] * len(rest), 6 * milliseconds]
    data = io.BytesIO()
    first.save(data, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    Path(path).write_bytes(data.getvalue())
