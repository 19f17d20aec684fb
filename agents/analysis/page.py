"""Analysed games as one HTML page that needs nothing else.

The page knows no rules. It gets every position as a finished picture, and page.js steps through
them. All text travels as JSON and is set as text, so a name or a comment is never markup.
"""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from checkers_env import Board, pdn, rendering
from checkers_env.pdn.tags import standard
from checkers_env.support.files import replace_file

_GLYPHS = {"$1": "!", "$2": "?", "$3": "!!", "$4": "??", "$5": "!?", "$6": "?!"}
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Checkers analysis</title>
<link rel="icon" href="data:,">
<style>{style}</style>
{body}
<script id="data" type="application/json">{data}</script>
<script type="module">{script}</script>
</html>
"""


class Sheet(NamedTuple):
    """One game of a page. `values` are Black's, one for each position of the main line."""

    game: pdn.Game
    values: Sequence[float]
    summary: str


def save_page(sheets: Iterable[Sheet], path: str | os.PathLike[str]) -> None:
    pictures = _Pictures()
    games = [_describe(sheet, pictures) for sheet in sheets]
    data = json.dumps(
        {"games": games, "fragments": list(pictures.fragments)}, separators=(",", ":")
    )
    body, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; "
        f"script-src {_digest(script)}"
    )
    data = data.replace("<", r"\u003c")  # or a comment could close the script element
    page = _PAGE.format(policy=policy, style=style, body=body, data=data, script=script)
    replace_file(os.path.expanduser(path), page.encode())


def move_number(ply: int) -> str:
    """As PDN counts, from ply 0: `1.` for Black's first move, and `1...` for White's."""
    return f"{ply // 2 + 1}{'...' if ply % 2 else '.'}"


def players(game: pdn.Game) -> list[str]:
    return [_tag(game, side) or side for side in ("Black", "White")]


def _tag(game: pdn.Game, name: str) -> str:
    """Empty if it is absent, or is PDN's word for unknown: `?`, `????.??.??` or `*`."""
    text = standard(game.tags).get(name, "").strip()
    return text if text.strip("?.*") else ""


class _Pictures:
    """Pictures as lists of numbered fragments. Most squares recur, so a page stores them once."""

    def __init__(self) -> None:
        self.fragments: dict[str, int] = {}

    def of(self, board: Board, arrows: Sequence[rendering.Arrow] = ()) -> list[list[int]]:
        """From White's side, and from Black's."""
        views = (rendering.svg(board, arrows=arrows, flipped=each) for each in (False, True))
        return [list(map(self._number, re.split("(?=<g )", view))) for view in views]

    def _number(self, fragment: str) -> int:
        return self.fragments.setdefault(fragment, len(self.fragments))


def _describe(sheet: Sheet, pictures: _Pictures) -> dict[str, Any]:
    game, start = sheet.game, sheet.game.start()
    details = [_tag(game, name) for name in ("Event", "Site", "Date", "Result")]
    if sorted(details[0].split(" v ")) == sorted(players(game)):
        del details[0]  # a match's name, whose order may suggest the wrong winner
    return {
        "title": " v ".join(players(game)),
        "details": ", ".join(filter(None, details)),
        "summary": sheet.summary,
        "values": [int(1000 * value) / 1000 for value in sheet.values],  # only a proof is 1
        "pictures": pictures.of(start),
        "line": _line(game, start, int(start.turn), pictures),
    }


def _line(line: pdn.Variation, start: Board, ply: int, pictures: _Pictures) -> dict[str, Any]:
    board, moves = start.copy(), []
    for count, given in enumerate(line.moves, 1):
        branches = line.variations.get(count, [])
        variations = [_line(branch, board, ply, pictures) for branch in branches]
        mark = " ".join(_GLYPHS.get(each, each) for each in line.marks.get(count, "").split())
        better = [board.parse_move(each.moves[0]) for each in branches[:1] if "?" in mark]
        move = board.push(given)
        arrows = [rendering.Arrow(each.path, color="green", weight=0.7) for each in better]
        moves.append(
            {
                "number": move_number(ply),
                "text": str(move),
                "mark": mark,
                "comment": line.comments.get(count, ""),
                "pictures": pictures.of(board, arrows),
                "variations": variations,
            }
        )
        ply += 1
    return {"comment": line.comments.get(0, ""), "moves": moves}


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
