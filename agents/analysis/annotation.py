"""A game with the engine's notes, as PDN, tables, a graph and a page."""

import base64
import copy
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agents.analysis.judging import GRADES, Mistake, for_black, judge
from agents.analysis.page import Sheet, move_number, players, save_page
from agents.endgames.tablebase import DEFAULT_PIECES, Tablebase
from agents.evaluation.display import Displayed, Table
from agents.evaluation.faults import Fault
from agents.progress import progress_bar
from agents.search.engine.player import Engine
from agents.specs import resolve
from checkers_env import Board, Color, Move, pdn
from checkers_env.support.checks import brief

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SECONDS = 0.1
LINE_PLIES = 8  # of a line that is shown: its far end is the least searched

_GRADES = {grade.name: grade for grade in GRADES}
_INKS = {"inaccuracy": "#2e86c9", "mistake": "#cc7a00", "blunder": "#e03535"}
_OWN_COMMENT = re.compile(
    rf" ?({'|'.join(map(str.title, _GRADES))}) \([^()]+\): (\S+) was better\.$"
)
_VALUE_TEXT = re.compile(r"level|(Black|White) wins|\+\d\.\d\d for (Black|White)")


def annotate(
    game: pdn.Game,
    *,
    agent: Any = "pretrained",
    seconds: float | None = None,
    nodes: int | None = None,
    depth: int | None = None,
    tablebase: Tablebase | int = DEFAULT_PIECES,
    progress: bool = False,
) -> "Annotation":
    """Judge every move of a game's main line with the engine. `game` is not changed.

    Args:
        agent: Whose engine judges: a trained agent, its path, or `"pretrained"`.
        seconds, nodes, depth: The limits on each search, as `with_engine` takes them. The default
            is 0.1 seconds. Without `seconds` the result is the same on every run.
        tablebase: Endgame tables, or the number of pieces that they cover: 0 for none.
        progress: Show a bar.
    """
    if not isinstance(game, pdn.Game):
        raise ValueError(f"annotate takes one pdn.Game, as pdn.read gives them, not {brief(game)}")
    require_american(game.start())
    engine = rulebook_of(
        agent, SECONDS, seconds=seconds, nodes=nodes, depth=depth, tablebase=tablebase
    )
    with progress_bar("analysing", len(game.moves), progress) as advance:
        return annotate_with(engine, game, advance)


def annotate_with(
    engine: Engine, game: pdn.Game, advance: Callable[[float], object]
) -> "Annotation":
    engine.new_game()
    values, mistakes = judge(game.start(), game.moves, engine, advance)
    noted = copy.deepcopy(game)
    _remove_earlier_notes(noted)
    for mistake in mistakes:
        _add_notes(noted, mistake)
    noted.tags.setdefault("Annotator", "checkers-env")
    return Annotation(noted, values, mistakes)


def rulebook_of(agent: Any, default_seconds: float, **options: Any) -> Engine:
    """`options` are those of `with_engine`. The default holds if they set no limit."""
    found: Any = resolve(agent)
    if not hasattr(found, "with_engine"):
        raise ValueError(
            f"{brief(agent)} has no engine: analysis needs a trained agent, such as pretrained, "
            "with no search added"
        )
    if all(options[limit] is None for limit in ("seconds", "nodes", "depth")):
        options["seconds"] = default_seconds
    engine: Engine = found.with_engine(**options)
    return engine


def require_american(board: Board) -> None:
    if board.variant.name != "american":
        raise ValueError(f"the engine analyses American checkers only, not {board.variant}")


def value_text(value: float, mover: Color) -> str:
    """The mover's value in words that do not depend on who moves."""
    leader = "White" if for_black(value, mover) < 0 else "Black"
    if abs(value) == 1:
        return f"{leader} wins"
    return f"+{abs(value):.2f} for {leader}" if round(value, 2) else "level"


def line_text(moves: Sequence[Move]) -> str:
    return " ".join(map(str, moves[:LINE_PLIES]))


@dataclass(frozen=True, repr=False)
class Annotation(Displayed):
    """What `annotate` found. It prints as a table, and a notebook shows its graph as well.

    Attributes:
        game: A copy of the game with marks, comments and better lines, for `pdn.write`.
        values: Black's value from -1 to 1 at the start and after each move.
        mistakes: The moves that were marked, in order.
    """

    game: pdn.Game
    values: list[float]
    mistakes: list[Mistake]

    def plot(self) -> "Figure":
        """The course of the game, with its mistakes."""
        from matplotlib.ticker import MaxNLocator

        from agents.evaluation.plots import label, new_chart

        figure, axes = new_chart(3.2)
        moves = [(self._first_ply + ply + 1) / 2 for ply in range(len(self.values))]
        axes.fill_between(moves, self.values, color="#62906f", alpha=0.4, linewidth=0)
        axes.plot(moves, self.values, color="#2b2b30", linewidth=1.4)
        for grade in GRADES:
            if plies := [each.ply for each in self.mistakes if each.kind == grade.name]:
                places = [moves[ply] for ply in plies], [self.values[ply] for ply in plies]
                axes.plot(*places, "o", color=_INKS[grade.name], label=f"{grade.name} {grade.mark}")
        if self.mistakes:
            figure.legend(loc="outside lower center", ncols=len(GRADES), frameon=False)
        axes.set_yticks([-1, -0.5, 0, 0.5, 1], ["White wins", "", "level", "", "Black wins"])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(title=" v ".join(map(label, players(self.game))), xlabel="move", ylim=(-1.1, 1.1))
        return figure

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write one page with the board, the graph and the moves, which fetches nothing."""
        save_page([self.sheet()], path)

    def as_dict(self) -> dict[str, Any]:
        """Plain data, for JSON."""
        mistakes = [
            each._asdict()
            | {"color": each.color.name.lower(), "move": str(each.move)}
            | {"line": list(map(str, each.line))}
            for each in self.mistakes
        ]
        return {"tags": self.game.tags, "values": self.values, "mistakes": mistakes}

    @property
    def _first_ply(self) -> int:
        return int(self.game.start().turn)

    def sheet(self) -> Sheet:
        return Sheet(self.game, self.values, "\n".join(map(self._tally, Color)))

    def _tally(self, color: Color) -> str:
        counts = Counter(each.kind for each in self.mistakes if each.color == color)
        found = [
            f"{counts[kind]} {kind if counts[kind] == 1 else re.sub('y$', 'ie', kind) + 's'}"
            for kind in _GRADES
            if counts[kind]
        ]
        return f"{color.name.title()}: {', '.join(found) or 'no mistake found'}."

    def _tables(self) -> list[Table]:
        first = self._first_ply
        rows = [
            [
                f"{move_number(first + each.ply - 1)} {each.move}{_GRADES[each.kind].mark}",
                value_text(each.before, each.color),
                value_text(each.after, each.color),
                line_text(each.line),
            ]
            for each in self.mistakes
        ]
        title = " v ".join(players(self.game)) + f", {self.game.result}".removesuffix(", *")
        header = ["Move", "Before", "After", "Better"] if rows else []
        return [Table(title, header, rows, " ".join(map(self._tally, Color)))]

    def _faults(self) -> Sequence[Fault]:
        return ()

    def _repr_html_(self) -> str:
        png = io.BytesIO()
        self.plot().savefig(png, format="png")
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        return f'<img alt="The course of the game" src="{source}">{super()._repr_html_()}'


def _add_notes(game: pdn.Game, mistake: Mistake) -> None:
    """The game's own notes stay. PDN allows one mark in signs, so beside one ours is a number."""
    ply, grade = mistake.ply, _GRADES[mistake.kind]
    before, after = (value_text(value, mistake.color) for value in (mistake.before, mistake.after))
    comment = f"{grade.name.title()} ({after}): {mistake.line[0]} was better."
    game.marks[ply] = f"{game.marks[ply]} {grade.glyph}" if game.marks.get(ply) else grade.mark
    game.comments[ply] = f"{game.comments[ply]} {comment}" if game.comments.get(ply) else comment
    line = list(mistake.line[:LINE_PLIES])
    better = pdn.Variation(moves=line, comments={len(line): before})
    game.variations.setdefault(ply, []).insert(0, better)


def _remove_earlier_notes(game: pdn.Game) -> None:
    """Undo `_add_notes`, so that a game can be annotated again with a longer search."""
    for ply, comment in list(game.comments.items()):
        if not (own := _OWN_COMMENT.search(comment)):
            continue
        grade, mark = _GRADES[own[1].lower()], game.marks.get(ply, "")
        game.comments[ply] = comment[: own.start()]
        game.marks[ply] = "" if mark == grade.mark else mark.removesuffix(f" {grade.glyph}")
        game.variations[ply] = [
            line for line in game.variations.get(ply, []) if not _is_own_line(line, own[2])
        ]
        for notes in game.comments, game.marks, game.variations:
            if not notes[ply]:
                del notes[ply]


def _is_own_line(line: pdn.Variation, first_move: str) -> bool:
    """Whether it is as `_add_notes` wrote it. One that somebody has added to is theirs."""
    untouched = not (line.marks or line.variations) and list(line.comments) == [len(line.moves)]
    valued = untouched and _VALUE_TEXT.fullmatch(line.comments[len(line.moves)])
    return bool(valued) and str(line.moves[0]) == first_move
