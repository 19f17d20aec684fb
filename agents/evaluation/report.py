"""How strong is A? One report: a ladder of opponents, perfect endgames and real games."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from agents.endgames.tablebase import Tablebase
from agents.evaluation import arena, display
from agents.evaluation.agreement import Games, agreement_rate, read_games
from agents.evaluation.arena import Openings
from agents.evaluation.endgames import (
    MAX_SAMPLES,
    BlunderRate,
    Blunders,
    ConversionRate,
    blunder_rate,
    conversion_rate,
    tables_for,
)
from agents.evaluation.faults import Fault, FaultWarning, warn_of
from agents.evaluation.match import MatchResult, match
from agents.evaluation.ratings import Rating, rate_against
from agents.evaluation.statistics import Rate
from agents.specs import Entrant, Networks, names_of
from checkers_env.support.checks import brief, whole_number
from checkers_env.variants import AMERICAN, Variant

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Report", "evaluate"]

# The rungs, with the ratings that define the Elo scale. benchmarks/ladder.py measured them once.
# They never change, so that figures from all releases compare; a new rung is rated against these.
LADDER = {
    "random": 0,
    "greedy": 40,
    "alphabeta:1": 1020,
    "alphabeta:2": 1210,
    "alphabeta:3": 1330,
    "alphabeta:4": 1410,
    "alphabeta:5": 1520,
    "alphabeta:6": 1620,
    "alphabeta:7": 1660,
    "alphabeta:8": 1760,
    "pretrained-1@2": 1990,
    "pretrained-1@6": 2510,
    "pretrained-1@10": 2820,
}
_LADDER_OF_VARIANTS = ("random", "greedy", *(f"alphabeta:{depth}" for depth in range(1, 7)))


class Figures(NamedTuple):
    """All the measures of one player."""

    name: str
    ladder: dict[str, MatchResult]
    blunders: BlunderRate | None
    conversion: ConversionRate | None
    agreement: Rate | None
    rating: Rating | None

    @property
    def rates(self) -> list[Rate]:
        return [rate for rate in (self.blunders, self.conversion, self.agreement) if rate]

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "ladder": {opponent: match.as_dict() for opponent, match in self.ladder.items()},
            "blunders": self.blunders.as_dict() if self.blunders else None,
            "conversion": self.conversion.as_dict() if self.conversion else None,
            "agreement": self.agreement.as_dict() if self.agreement else None,
            "elo": self.rating.elo if self.rating else None,
            "elo_interval": list(self.rating.interval) if self.rating else None,
        }


class Report(display.Displayed):
    """An agent's strength.

    Attributes:
        ladder: A `MatchResult` for each opponent's name.
        blunders, conversion, agreement: Each a `Rate`. Without games, `agreement` is `None`, and
            so are the other two in a variant.
        elo, elo_interval: The rating on the ladder's fixed scale. It is `None` without a rung of
            the standard ladder, or on other openings than the three-move ballots.
        random: The ladder and the rates of a random player.
        faults: Every crash and illegal move.
    """

    def __init__(self, own: Figures, random: Figures, pieces: int | None) -> None:
        self.name, self.ladder, self.blunders, self.conversion, self.agreement, rating = own
        self.elo = rating.elo if rating else None
        self.elo_interval = rating.interval if rating else None
        self.random, self._own, self._pieces = random, own, pieces
        self.faults = [fault for match in own.ladder.values() for fault in match.forfeits]
        self.faults += [f._replace(player=own.name) for rate in own.rates for f in rate.faults]

    def plot(self) -> "Figure":
        """The scores on the ladder, with their intervals."""
        from agents.evaluation import plots

        return plots.ladder(self.name, self.ladder, self.random.ladder, self.faults)

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return {**self._own.as_dict(), "pieces": self._pieces, "random": self.random.as_dict()}

    def _tables(self) -> list[display.Table]:
        ladder = [
            [
                opponent,
                display.percent(match.score),
                display.percent_range(match.score_interval),
                *map(str, (match.wins, match.draws, match.losses)),
                display.percent(self.random.ladder[opponent].score),
            ]
            for opponent, match in self.ladder.items()
        ]
        rates = [
            [own.title, *own.cells(), f"{own.samples:,}", display.percent(random.rate)]
            for own, random in zip(self._own.rates, self.random.rates, strict=True)
        ]
        note = ""
        if rating := self._own.rating:
            low, high = map(round, rating.interval)
            note = f"Elo {rating.elo:.0f} ({low} to {high}), on a scale where random play is 0."
        header = ["Opponent", "Score", "95% interval", "Won", "Drawn", "Lost", "Random player"]
        tables = [display.Table(f"{self.name} on the ladder", header, ladder, note)]
        if rates:
            places = ["endgames"] * bool(self.blunders) + ["real games"] * bool(self.agreement)
            header = ["", "Rate", "95% interval", "Out of", "Random player"]
            note = f"Endgames have up to {self._pieces} pieces. A blunder gives up a win or a draw."
            title = f"{self.name} in {' and '.join(places)}"
            tables.append(display.Table(title, header, rates, note if self.blunders else ""))
        return tables

    def _faults(self) -> Sequence[Fault]:
        return self.faults

    def _repr_html_(self) -> str:
        gallery = Blunders(self.blunders.worst[:4])._repr_html_() if self.blunders else ""
        return super()._repr_html_() + gallery


def evaluate(
    agent: Entrant,
    *,
    games: Games | None = None,
    opponents: Sequence[Entrant] | None = None,
    openings: Openings = "three-move",
    pairs: int | None = None,
    positions: int = 10_000,
    endgames: int = 1000,
    tablebase: Tablebase | int | None = None,
    variant: Variant | str | None = None,
    network: Networks = None,
    seed: int = 0,
    name: str | None = None,
    progress: bool = False,
) -> Report:
    """Measure an agent on a ladder, in endgames and on real games, beside a random player.

    Args:
        agent: A policy, a player or a name, as for `match`.
        games: A PDN file or `pdn.Game`s, with whose moves to compare the agent's.
        opponents: The ladder: by default `random`, `greedy`, `alphabeta:1` to `alphabeta:8`, and
            `pretrained-1` at depths 2, 6 and 10. In a variant it ends at `alphabeta:6`.
        openings, pairs, variant, network: For each match of the ladder, as in `match`.
        positions: How many endgame positions to try for the blunder rate.
        endgames: How many won endgames to play out.
        tablebase: The tables, or their number of pieces: by default four. A variant has none.
        seed: Decides every draw by lot. Both players get the same openings and positions.
        name: What to call the agent.
        progress: Show progress bars.
    """
    # Whatever can be refused is refused before the long work begins.
    if opponents is not None and (
        isinstance(opponents, str) or not isinstance(opponents, Sequence) or not opponents
    ):
        raise ValueError(f"opponents must be a list of one or more agents, not {brief(opponents)}")
    whole_number("positions", positions, 1, MAX_SAMPLES)
    whole_number("endgames", endgames, 1, MAX_SAMPLES)
    rng = arena.seeded(seed)
    [name] = names_of([agent], None if name is None else [name])
    agent, *given = (arena.load(each, network) for each in (agent, *(opponents or ())))
    named = zip([name, *names_of(opponents or ())], [agent, *given], strict=True)
    variant = arena.common_variant(variant, named, openings)
    if variant is not AMERICAN and tablebase is not None:
        raise ValueError(f"the endgame tables are American, and this game is {variant}")
    arena.draw_openings(openings, pairs, None, variant, rng)
    recorded = None if games is None else read_games(games, variant, name, agent)
    opponents = opponents or list(LADDER if variant is AMERICAN else _LADDER_OF_VARIANTS)
    player, chance, *rungs = arena.resolve_all([agent, "random", *(given or opponents)], rng)
    tables = tables_for(name, player, tablebase, progress) if variant is AMERICAN else None
    on_the_scale = variant is AMERICAN and openings == "three-move"
    rated = [rung for rung in LADDER if on_the_scale and rung in opponents]
    shared: dict[str, Any] = {"seed": seed, "progress": progress}
    terms = {"openings": openings, "pairs": pairs, "variant": variant, **shared}

    def measure(side: Entrant, label: str) -> Figures:
        ladder = {
            opponent: match(side, rung, names=[label, opponent], **terms)
            for opponent, rung in zip(names_of(opponents), rungs, strict=True)
        }
        scores = [ladder[rung].pair_scores for rung in rated]
        return Figures(
            label,
            ladder,
            blunder_rate(side, samples=positions, tablebase=tables, **shared) if tables else None,
            conversion_rate(side, samples=endgames, tablebase=tables, **shared) if tables else None,
            agreement_rate(side, recorded, progress=progress) if recorded else None,
            rate_against([LADDER[rung] for rung in rated], scores) if rated else None,
        )

    with warnings.catch_warnings(action="ignore", category=FaultWarning):  # one will do, below
        figures = measure(player, name), measure(chance, "a random player")
    report = Report(*figures, tables.pieces if tables else None)
    warn_of(report.faults)
    return report
