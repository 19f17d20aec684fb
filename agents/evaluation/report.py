"""One report on an agent's strength."""

import warnings
from collections.abc import Sequence

from agents.evaluation.agreement import Games, agreement_rate, read_games
from agents.evaluation.endgames import MAX_SAMPLES, blunder_rate, conversion_rate, or_default
from agents.evaluation.faults import FaultWarning, warn_of
from agents.evaluation.match import match, resolve_all, seeded
from agents.evaluation.report_result import Figures, Report
from agents.evaluation.starts import Openings, draw_starts
from agents.evaluation.tablebase import Tablebase
from agents.specs import Entrant, names_of
from checkers_env import Rules
from checkers_env.checks import brief, whole_number

__all__ = ["Report", "evaluate"]

LADDER = ("random", "greedy", *(f"alphabeta:{depth}" for depth in range(1, 9)))


def evaluate(
    agent: Entrant,
    *,
    games: Games | None = None,
    opponents: Sequence[Entrant] = LADDER,
    openings: Openings = "three-move",
    pairs: int | None = None,
    positions: int = 10_000,
    endgames: int = 1000,
    tablebase: Tablebase | None = None,
    seed: int = 0,
    name: str | None = None,
    progress: bool = False,
) -> Report:
    """Measure an agent on a ladder, in endgames and on real games, beside a random player.

    Args:
        agent: A policy, a player or a name, as for `match`.
        games: A PDN file or `pdn.Game`s, with whose moves to compare the agent's.
        opponents: The ladder: by default `random`, `greedy` and `alphabeta:1` to `alphabeta:8`.
        openings, pairs: For each match of the ladder, as in `match`.
        positions: How many endgame positions to try for the blunder rate.
        endgames: How many won endgames to play out.
        tablebase: The default has four pieces.
        seed: Decides every draw by lot. Both players get the same openings and positions.
        name: What to call the agent.
        progress: Show progress bars.
    """
    # Whatever can be refused is refused before the long work begins.
    if isinstance(opponents, str) or not isinstance(opponents, Sequence) or not opponents:
        raise ValueError(f"opponents must be a list of one or more agents, not {brief(opponents)}")
    whole_number("positions", positions, 1, MAX_SAMPLES)
    whole_number("endgames", endgames, 1, MAX_SAMPLES)
    rng = seeded(seed)
    draw_starts(openings, pairs, Rules(), rng)
    [name] = names_of([agent], None if name is None else [name])
    mover, chance, *rungs = resolve_all([agent, "random", *opponents], rng)
    recorded = None if games is None else read_games(games)
    tablebase = or_default(tablebase, progress)

    def measure(side: Entrant, label: str) -> Figures:
        ladder = {
            opponent: match(
                side,
                rung,
                openings=openings,
                pairs=pairs,
                seed=seed,
                names=[label, opponent],
                progress=progress,
            )
            for opponent, rung in zip(names_of(opponents), rungs, strict=True)
        }
        return Figures(
            label,
            ladder,
            blunder_rate(
                side, samples=positions, seed=seed, tablebase=tablebase, progress=progress
            ),
            conversion_rate(
                side, samples=endgames, seed=seed, tablebase=tablebase, progress=progress
            ),
            agreement_rate(side, recorded, progress=progress) if recorded else None,
        )

    with warnings.catch_warnings(action="ignore", category=FaultWarning):  # one will do, below
        report = Report(measure(mover, name), measure(chance, "a random player"), tablebase.pieces)
    warn_of(report.faults)
    return report
