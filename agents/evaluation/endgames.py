"""A policy or player measured against perfect endgame play."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from agents.evaluation.arena import play_games
from agents.evaluation.asking import play_moves
from agents.evaluation.blunders import Blunder, BlunderRate, Blunders
from agents.evaluation.faults import Fault, warn_of
from agents.evaluation.match import resolve_all, seeded
from agents.evaluation.progress import progress_bar
from agents.evaluation.rate import Rate
from agents.evaluation.starts import Start
from agents.evaluation.tablebase import Tablebase, boards_of, merit
from agents.specs import Entrant, names_of
from checkers_env import Board, pdn
from checkers_env.checks import brief, whole_number
from checkers_env.kernels import Words

__all__ = ["blunder_rate", "conversion_rate"]

MAX_SAMPLES = 10_000_000
_BATCH = 1024
_KEPT = 12


class ConversionRate(Rate):
    """A `Rate` whose `missed` holds the games that were not won, as `pdn.Game`s."""

    missed: list[pdn.Game]


def blunder_rate(
    agent: Entrant,
    *,
    samples: int | None = 10_000,
    seed: int = 0,
    tablebase: Tablebase | None = None,
    progress: bool = False,
) -> BlunderRate:
    """How often a move throws away a win or a draw, among positions where some move would.

    Args:
        agent: A policy, a player or a name, as for `match`.
        samples: How many such positions to draw, all equally likely. `None` takes every one.
        seed: Decides the positions.
        tablebase: The default has four pieces.
        progress: Show a progress bar.
    """
    rng, [name] = seeded(seed), names_of([agent])
    samples = MAX_SAMPLES if samples is None else whole_number("samples", samples, 1, MAX_SAMPLES)
    [mover], tablebase = resolve_all([agent], rng), or_default(tablebase, progress)
    numbers = _draw(tablebase._critical, samples, rng)
    tried, failed = Counter[str](), Counter[str]()
    worst, faults = list[Blunder](), list[Fault]()
    with progress_bar("Looking for blunders", len(numbers), progress) as advance:
        for first in range(0, len(numbers), _BATCH):
            boards = boards_of(numbers[first : first + _BATCH])
            played = [board.copy() for board in boards]
            for board, after, fault in zip(boards, played, play_moves(mover, played), strict=True):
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
    exact = len(numbers) == len(tablebase._critical)
    parts = [Rate(kind, failed[kind], tried[kind], exact=exact) for kind in sorted(tried)]
    result = BlunderRate(
        "Endgame blunders", failed.total(), len(numbers), exact=exact, faults=faults, parts=parts
    )
    result.worst = Blunders(worst)
    return result


def conversion_rate(
    agent: Entrant,
    *,
    samples: int = 1000,
    seed: int = 0,
    tablebase: Tablebase | None = None,
    progress: bool = False,
) -> ConversionRate:
    """The share of won endgames that an agent wins against perfect defence, by official rules.

    The positions are drawn from all that can be won within the draw rules, each equally likely.
    The arguments are those of `blunder_rate`.
    """
    rng, [name] = seeded(seed), names_of([agent])
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    [mover], tablebase = resolve_all([agent], rng), or_default(tablebase, progress)
    numbers = _draw(tablebase._winnable, samples, rng)
    tried, won = Counter[str](), Counter[str]()
    missed, faults = list[pdn.Game](), list[Fault]()
    with progress_bar("Playing won endgames", len(numbers), progress) as advance:
        for first in range(0, len(numbers), _BATCH):
            fixtures: Sequence[tuple[Start, int]] = [
                (Start(board, board), board.turn)
                for board in boards_of(numbers[first : first + _BATCH])
            ]
            for record in play_games([mover, tablebase], fixtures, None, advance):
                kind = _material(record.start.board)
                tried[kind] += 1
                if record.score == 1:
                    won[kind] += 1
                else:
                    missed.append(record.as_pdn([name, "tablebase"], {"Event": "Won endgame"}))
                if record.reason:
                    faults.append(Fault(name, record.start.board.fen(), record.reason))
    warn_of(faults)
    parts = [Rate(kind, won[kind], tried[kind]) for kind in sorted(tried)]
    result = ConversionRate(
        "Won endgames converted", won.total(), len(numbers), faults=faults, parts=parts
    )
    result.missed = missed
    return result


def or_default(tablebase: Tablebase | None, progress: bool) -> Tablebase:
    if tablebase is not None and not isinstance(tablebase, Tablebase):
        raise ValueError(f"tablebase must be an agents.Tablebase, not {brief(tablebase)}")
    return tablebase or Tablebase(progress=progress)


def _draw(numbers: Words, samples: int, rng: np.random.Generator) -> Words:
    return rng.choice(numbers, min(samples, len(numbers)), replace=False)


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
