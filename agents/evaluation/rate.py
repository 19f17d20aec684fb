"""A share of positions or games, with its interval."""

from collections.abc import Sequence
from typing import Any

from agents.evaluation import display
from agents.evaluation.faults import Fault
from agents.evaluation.statistics import wilson_interval


class Rate(display.Displayed):
    """How often something happened.

    Attributes:
        title: What was counted.
        count, samples, rate: It happened `count` times out of `samples`.
        interval: 95%. It has no width if every possible position was tried.
        faults: Crashes and illegal moves, each of which counts against the player.
        parts: The same figure for each kind of position, if there are kinds.
    """

    def __init__(
        self,
        title: str,
        count: int,
        samples: int,
        *,
        exact: bool = False,
        faults: Sequence[Fault] = (),
        parts: Sequence["Rate"] = (),
    ) -> None:
        self.title, self.count, self.samples, self.rate = title, count, samples, count / samples
        self.interval = (self.rate, self.rate) if exact else wilson_interval(self.rate, samples)
        self.faults, self.parts = list(faults), {part.title: part for part in parts}

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        figures = {
            "count": self.count,
            "samples": self.samples,
            "rate": self.rate,
            "interval": list(self.interval),
            "faults": len(self.faults),
        }
        parts = {title: part.as_dict() for title, part in self.parts.items()}
        return figures | ({"parts": parts} if parts else {})

    def _tables(self) -> list[display.Table]:
        rows = [
            [
                label,
                display.percent(part.rate),
                display.percent_range(part.interval),
                f"{part.count:,} of {part.samples:,}",
            ]
            for label, part in {"all": self, **self.parts}.items()
        ]
        return [display.Table(self.title, ["Positions", "Rate", "95% interval", "Count"], rows)]

    def _faults(self) -> Sequence[Fault]:
        return self.faults
