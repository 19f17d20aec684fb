"""What `evaluate` finds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from agents.evaluation import display
from agents.evaluation.blunders import BlunderRate, Blunders
from agents.evaluation.endgames import ConversionRate
from agents.evaluation.faults import Fault
from agents.evaluation.match_result import MatchResult
from agents.evaluation.rate import Rate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Figures(NamedTuple):
    """All the measures of one player."""

    name: str
    ladder: dict[str, MatchResult]
    blunders: BlunderRate
    conversion: ConversionRate
    agreement: Rate | None

    @property
    def rates(self) -> list[Rate]:
        return [rate for rate in (self.blunders, self.conversion, self.agreement) if rate]

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "ladder": {opponent: match.as_dict() for opponent, match in self.ladder.items()},
            "blunders": self.blunders.as_dict(),
            "conversion": self.conversion.as_dict(),
            "agreement": self.agreement.as_dict() if self.agreement else None,
        }


class Report(display.Displayed):
    """An agent's strength.

    Attributes:
        ladder: A `MatchResult` for each opponent's name.
        blunders, conversion, agreement: Each a `Rate`. Without games, `agreement` is `None`.
        random: The same four for a random player.
        faults: Every crash and illegal move.
    """

    def __init__(self, own: Figures, random: Figures, pieces: int) -> None:
        self.name, self.ladder, self.blunders, self.conversion, self.agreement = own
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
            [
                own.title,
                display.percent(own.rate),
                display.percent_range(own.interval),
                f"{own.samples:,}",
                display.percent(random.rate),
            ]
            for own, random in zip(self._own.rates, self.random.rates, strict=True)
        ]
        return [
            display.Table(
                f"{self.name} on the ladder",
                ["Opponent", "Score", "95% interval", "Won", "Drawn", "Lost", "Random player"],
                ladder,
            ),
            display.Table(
                f"{self.name} in endgames{' and real games' * bool(self.agreement)}",
                ["", "Rate", "95% interval", "Out of", "Random player"],
                rates,
                f"Endgames have up to {self._pieces} pieces. A blunder gives up a win or a draw.",
            ),
        ]

    def _faults(self) -> Sequence[Fault]:
        return self.faults

    def _repr_html_(self) -> str:
        return super()._repr_html_() + Blunders(self.blunders.worst[:4])._repr_html_()
