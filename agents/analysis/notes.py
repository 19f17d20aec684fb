"""The engine's notes in a game's PDN: how they are written, and found again among the author's."""

import copy
import re
from collections.abc import Sequence
from typing import NamedTuple

from agents.analysis.judging import GRADES, Grade, Mistake, for_black
from checkers_env import Color, Move, pdn
from checkers_env.rendering.diagram import advantage

GRADE_OF = {grade.name: grade for grade in GRADES}
SOLUTION = "[Engine] Solution:"

# Other programs wrap lines at any space or dash, and people put words of their own in.
_VALUE = r"(?:level|(?:Black|White)\s+wins|\+\d\.\d\d\s+for\s+(?:Black|White))"
_GAP = r"((?:\s+\S+){0,6}?)\s+"
_COMMENT = re.compile(
    rf"(?:\[Engine\]{_GAP})?(?P<grade>{'|'.join(map(str.title, GRADE_OF))}){_GAP}"
    rf"\((?P<value>{_VALUE})\):{_GAP}(?P<move>[a-h]?\d+(?:[-x:]\s*[a-h]?\d+)+){_GAP}"
    rf"was{_GAP}better\b[.,;]?"
)
_GAPS = sorted({*range(1, _COMMENT.groups + 1)} - {*_COMMENT.groupindex.values()})
_LINE_VALUE = re.compile(rf"^\s*{_VALUE}(?!\w)|(?<!\w){_VALUE}\s*$")


class Note(NamedTuple):
    """What the engine says of one move. Someone may have added to its `line`, or removed it."""

    grade: Grade
    comment: str
    line: pdn.Variation | None


def value_text(value: float, mover: Color) -> str:
    """The mover's value in words that do not depend on who moves."""
    black = for_black(value, mover)
    return advantage(black) if abs(value) < 1 else f"{'White' if black < 0 else 'Black'} wins"


def add_note(game: pdn.Game, mistake: Mistake) -> None:
    """The game's own notes stay. PDN allows one mark in signs, so beside one ours is a number."""
    ply = mistake.ply
    grade = GRADE_OF[mistake.kind]
    comment = _comment(grade, value_text(mistake.after, mistake.color), str(mistake.line[0]))
    game.marks[ply] = f"{game.marks[ply]} {grade.glyph}" if game.marks.get(ply) else grade.mark
    _append(game, ply, f"[Engine] {comment}")

    lines = game.variations.setdefault(ply, [])
    moves = list(mistake.line)
    same = (line for line in lines if line.moves == moves and _has_notes(line))
    better = next(same, pdn.Variation(moves=moves))
    _append(better, len(moves), value_text(mistake.before, mistake.color))
    lines[:] = [better, *(line for line in lines if line is not better)]


def add_solution(game: pdn.Game, value: float, moves: Sequence[Move]) -> None:
    """Give a problem that has no moves the engine's line as its own."""
    game.moves = list(moves)
    _append(game, 0, SOLUTION)
    _append(game, len(moves), value_text(value, game.start().turn))


def split_notes(game: pdn.Game) -> tuple[pdn.Game, dict[int, Note]]:
    """A copy of the game as its author has it, and the engine's notes by ply."""
    game = copy.deepcopy(game)
    notes = {}
    for ply, comment in list(game.comments.items()):
        if not (found := _COMMENT.search(comment)):
            continue
        grade = GRADE_OF[found["grade"].lower()]
        move = "".join(found["move"].split())
        rest = [comment[: found.start()], *found.group(*_GAPS), comment[found.end() :]]
        game.comments[ply] = " ".join(each.strip() for each in rest if each and each.strip())

        marks = game.marks.get(ply, "").split()
        if ours := [mark for mark in (grade.glyph, grade.mark) if mark in marks]:
            marks.remove(ours[0])
        game.marks[ply] = " ".join(marks)

        lines = game.variations.setdefault(ply, [])
        is_ours = lines and str(lines[0].moves[0]) == move and _value_place(lines[0])
        text = _comment(grade, " ".join(found["value"].split()), move)
        notes[ply] = Note(grade, text, lines.pop(0) if is_ours else None)
        for kind in game.comments, game.marks, game.variations:
            if not kind[ply]:
                del kind[ply]
    return game, notes


def without_notes(game: pdn.Game) -> pdn.Game:
    """A copy to annotate afresh. A line of the engine's that someone has added to is theirs."""
    game, notes = split_notes(game)
    for ply, (_, _, line) in notes.items():
        if line and _is_added_to(line):
            game.variations.setdefault(ply, []).insert(0, line)

    before, marker, after = " ".join(game.comments.get(0, "").split()).partition(SOLUTION)
    solution = pdn.Variation(moves=game.moves, marks=game.marks, variations=game.variations)
    solution.comments = {ply: text for ply, text in game.comments.items() if ply}
    if marker and _value_place(solution) and not _is_added_to(solution):
        game.moves = []
        game.comments = {}
        _append(game, 0, f"{before.strip()} {after.strip()}".strip())
    return game


def _comment(grade: Grade, value: str, better: str) -> str:
    return f"{grade.name.title()} ({value}): {better} was better."


def _append(line: pdn.Variation, ply: int, words: str) -> None:
    if words:
        line.comments[ply] = f"{line.comments[ply]} {words}" if line.comments.get(ply) else words


def _has_notes(line: pdn.Variation) -> bool:
    return bool(line.comments or line.marks or line.variations)


def _value_place(line: pdn.Variation) -> int:
    """The ply of the last comment that has the engine's value for this line, or 0."""
    return max((ply for ply, text in line.comments.items() if _LINE_VALUE.search(text)), default=0)


def _is_added_to(line: pdn.Variation) -> bool:
    """Takes the engine's value out of the line, and says whether more than its moves are left."""
    place = _value_place(line)
    rest = _LINE_VALUE.sub("", line.comments.pop(place), count=1)
    _append(line, place, rest.strip().lstrip(".,; "))
    return _has_notes(line) or place < len(line.moves)
