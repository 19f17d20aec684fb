"""How far is A from perfect in the endgame? Its blunders, and the wins that it converts."""

from collections import Counter
from dataclasses import dataclass

from agents.endgames.tablebase import Probe, Tablebase, merit
from agents.evaluation.arena import Fixture, play_games, resolve_all, seeded
from agents.evaluation.faults import Fault, warn_of
from agents.evaluation.statistics import Rate
from agents.progress import progress_bar
from agents.specs import Entrant, names_of, variant_played_by
from checkers_env import Board, Move, pdn, rendering
from checkers_env.referee import play_moves
from checkers_env.support.checks import brief, whole_number
from checkers_env.variants import AMERICAN

__all__ = ["blunder_rate", "conversion_rate"]

MAX_SAMPLES = 10_000_000
_BATCH = 1024
_KEPT = 12
_WORDS = {1: "wins", 0: "draws", -1: "loses"}


@dataclass(frozen=True)
class Blunder:
    """A move that threw away a win or a draw. It is drawn in red, beside the best one in green.

    Attributes:
        board: The position before it.
        played, best: The move, and a perfect one.
        before, after: The mover's prospects with the best move, and with the one played.
    """

    board: Board
    played: Move
    best: Move
    before: Probe
    after: Probe

    @property
    def gravity(self) -> tuple[int, int]:
        """A win turned into a loss is the worst, and then a result that was near enough to see."""
        return self.before.value - self.after.value, -(self.before.plies + self.after.plies)

    def _svg(self, caption: str | None, size: int) -> str:
        arrows = [
            rendering.Arrow(self.played.path, color="red"),
            rendering.Arrow(self.best.path, color="green"),
        ]
        return rendering.svg(self.board, arrows=arrows, caption=caption, size=size)

    def __str__(self) -> str:
        return f"{self.board.fen()}: {self._verdict()}"

    def _repr_svg_(self) -> str:
        return self._svg(self._verdict(), 360)

    def _verdict(self) -> str:
        return f"{self.played} {_WORDS[self.after.value]}; {self.best} {_WORDS[self.before.value]}"


class Blunders(list[Blunder]):
    """A list that a notebook shows as a row of boards."""

    def _repr_html_(self) -> str:
        boards = "".join(
            '<figure style="margin:0;width:220px;max-width:100%">'
            + blunder._svg(None, 220).replace("<svg ", '<svg style="width:100%;height:auto" ', 1)
            + f"<figcaption>{blunder._verdict()}</figcaption></figure>"
            for blunder in self
        )
        return (
            "<p><b>Worst blunders</b>: the move played in red, the best in green</p>"
            f'<div style="display:flex;flex-wrap:wrap;gap:12px">{boards}</div>'
            if self
            else "<p>No blunders.</p>"
        )


class BlunderRate(Rate):
    """A `Rate` whose `worst` holds the gravest of the blunders, worst first."""

    worst: Blunders

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.worst._repr_html_()


class ConversionRate(Rate):
    """A `Rate` whose `missed` holds the games that were not won, as `pdn.Game`s."""

    missed: list[pdn.Game]


def blunder_rate(
    agent: Entrant,
    *,
    samples: int | None = 10_000,
    seed: int = 0,
    tablebase: Tablebase | int | None = None,
    progress: bool = False,
) -> BlunderRate:
    """How often a move throws away a win or a draw, among positions where some move would.

    Args:
        agent: A policy, a player or a name, as for `match`.
        samples: How many such positions to draw, all equally likely. `None` takes every one, up
            to ten million.
        seed: Decides the positions.
        tablebase: The tables, or their number of pieces. The default is four.
        progress: Show a progress bar.
    """
    rng, [name] = seeded(seed), names_of([agent])
    samples = MAX_SAMPLES if samples is None else whole_number("samples", samples, 1, MAX_SAMPLES)
    [player] = resolve_all([agent], rng)
    tablebase = tables_for(name, player, tablebase, progress)
    sample = tablebase.critical_positions(samples, rng)
    tried, failed = Counter[str](), Counter[str]()
    worst, faults = list[Blunder](), list[Fault]()
    with progress_bar("Looking for blunders", len(sample), progress) as advance:
        for first in range(0, len(sample), _BATCH):
            boards = sample.boards(first, first + _BATCH)
            played = [board.copy() for board in boards]
            for board, after, fault in zip(boards, played, play_moves(player, played), strict=True):
                kind = _material(board)
                tried[kind] += 1
                if fault:
                    faults.append(Fault(name, board.fen(), fault))
                    failed[kind] += 1
                elif blunder := _blunder_between(board, after, tablebase):
                    worst.append(blunder)
                    failed[kind] += 1
            worst = sorted(worst, key=lambda blunder: blunder.gravity, reverse=True)[:_KEPT]
            advance(len(boards))
    warn_of(faults)
    exact = sample.exact
    parts = [Rate(kind, failed[kind], tried[kind], exact=exact) for kind in sorted(tried)]
    result = BlunderRate(
        "Endgame blunders", failed.total(), len(sample), exact=exact, faults=faults, parts=parts
    )
    result.worst = Blunders(worst)
    return result


def conversion_rate(
    agent: Entrant,
    *,
    samples: int = 1000,
    seed: int = 0,
    tablebase: Tablebase | int | None = None,
    progress: bool = False,
) -> ConversionRate:
    """The share of won endgames that an agent wins against perfect defence, by official rules.

    The positions are drawn from all that can be won within the draw rules, each equally likely.
    The arguments are those of `blunder_rate`.
    """
    rng, [name] = seeded(seed), names_of([agent])
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    [player] = resolve_all([agent], rng)
    tablebase = tables_for(name, player, tablebase, progress)
    sample = tablebase.winnable_positions(samples, rng)
    tried, won = Counter[str](), Counter[str]()
    missed, faults = list[pdn.Game](), list[Fault]()
    with progress_bar("Playing won endgames", len(sample), progress) as advance:
        for first in range(0, len(sample), _BATCH):
            boards = sample.boards(first, first + _BATCH)
            fixtures = [Fixture(board, board.turn, {"Event": "Won endgame"}) for board in boards]
            records = play_games([player, tablebase], [name, "tablebase"], fixtures, None, advance)
            for board, record in zip(boards, records, strict=True):
                kind = _material(board)
                tried[kind] += 1
                if record.score == 1:
                    won[kind] += 1
                else:
                    missed.append(record.game)
                if record.fault:
                    faults.append(Fault(name, board.fen(), record.fault))
    warn_of(faults)
    parts = [Rate(kind, won[kind], tried[kind]) for kind in sorted(tried)]
    result = ConversionRate(
        "Won endgames converted", won.total(), len(sample), faults=faults, parts=parts
    )
    result.missed = missed
    return result


def tables_for(
    name: str, player: object, tablebase: Tablebase | int | None, progress: bool
) -> Tablebase:
    if (variant := variant_played_by(player)) not in (None, AMERICAN):
        raise ValueError(f"the endgame tables are American, but {brief(name)} plays {variant}")
    if isinstance(tablebase, Tablebase):
        return tablebase
    if tablebase is not None and not isinstance(tablebase, int):
        raise ValueError(
            f"tablebase must be an agents.Tablebase or its pieces, not {brief(tablebase)}"
        )
    return Tablebase(4 if tablebase is None else tablebase, progress=progress)


def _material(board: Board) -> str:
    """Such as `"2 v 1"`, with the side to move first."""
    colors = [piece.color for piece in board.pieces.values()]
    own = colors.count(board.turn)
    return f"{own} v {len(colors) - own}"


def _blunder_between(board: Board, after: Board, tablebase: Tablebase) -> Blunder | None:
    if -tablebase.probe(after).value == tablebase.probe(board).value:
        return None
    values, played = tablebase.move_values(board), after.last_move
    assert played is not None
    best = max(values, key=lambda move: merit(values[move]))
    return Blunder(board, played, best, values[best], values[played])
