"""The result of a match."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from agents.evaluation import display
from agents.evaluation.arena import Record
from agents.evaluation.faults import Fault
from agents.evaluation.statistics import elo_of, score_interval
from checkers_env import pdn


class MatchResult(display.Displayed):
    """A match as its first side sees it. Intervals are 95%, with a pair of games as one sample.

    Attributes:
        names: The two sides.
        wins, draws, losses: Counts of games.
        score, score_interval: From 0 to 1, with a draw as half a win.
        elo, elo_interval: The rating difference. At a score of 0 or 1 it is infinite, and so is
            one end of its interval.
        pair_scores: The score in each opening.
        endings: How many games ended in each way, such as `"repetition"`.
        forfeits: A `Fault` for each game lost by a crash, an illegal move or the clock.
    """

    def __init__(self, names: tuple[str, str], records: Sequence[Record]) -> None:
        self.names, self._records = names, records
        scores = [record.score for record in records]
        self.wins, self.draws, self.losses = scores.count(1), scores.count(0.5), scores.count(0)
        self.score = sum(scores) / len(scores)
        self.pair_scores = [sum(scores[game : game + 2]) / 2 for game in range(0, len(scores), 2)]
        self.score_interval = low, high = score_interval(self.pair_scores)
        self.elo, self.elo_interval = elo_of(self.score), (elo_of(low), elo_of(high))
        self.endings = dict(Counter(record.ending for record in records).most_common())
        self.forfeits = [
            Fault(names[loser], f"game {number} against {names[1 - loser]}", record.reason)
            for number, record in enumerate(records, 1)
            for loser in [int(record.score)]
            if record.reason
        ]

    @cached_property
    def games(self) -> list[pdn.Game]:
        """Every game, in order. `Termination` and `Reason` tags say how each ended."""
        event = " v ".join(self.names)
        return [
            record.as_pdn(self.names, {"Event": event, "Round": str(number)})
            for number, record in enumerate(self._records, 1)
        ]

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON: an infinite Elo is `None`."""
        return {
            "names": list(self.names),
            "wins": self.wins,
            "draws": self.draws,
            "losses": self.losses,
            "score": self.score,
            "score_interval": list(self.score_interval),
            "elo": _finite(self.elo),
            "elo_interval": list(map(_finite, self.elo_interval)),
            "endings": self.endings,
            "forfeits": [fault._asdict() for fault in self.forfeits],
        }

    def _tables(self) -> list[display.Table]:
        rows = [
            ["Score", display.percent(self.score), display.percent_range(self.score_interval)],
            ["Elo", display.elo(self.elo), display.elo_range(self.elo_interval)],
        ]
        title = f"{' v '.join(self.names)}: {self.wins} won, {self.draws} drawn, {self.losses} lost"
        endings = ", ".join(f"{ending} {count}" for ending, count in self.endings.items())
        note = f"{len(self._records)} games, ended by: {endings}"
        return [display.Table(title, ["", self.names[0], "95% interval"], rows, note)]

    def _faults(self) -> Sequence[Fault]:
        return self.forfeits


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
