"""The result of a match."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from agents.evaluation.arena import Record
from agents.evaluation.statistics import elo_of, score_interval
from checkers_env import Rules


class Forfeit(NamedTuple):
    """A game that `player` lost by a crash, an illegal move or the clock."""

    player: str
    opponent: str
    game: int
    reason: str


class ForfeitWarning(UserWarning):
    """A score includes games that were lost by a fault, and not by weak play."""


class MatchResult:
    """A match as its first side sees it. Intervals are 95%, with a pair of games as one sample."""

    def __init__(self, names: tuple[str, str], records: Sequence[Record], rules: Rules) -> None:
        self.names, self._records, self._rules = names, records, rules
        scores = [record.score for record in records]
        self.wins, self.draws, self.losses = scores.count(1), scores.count(0.5), scores.count(0)
        self.score = sum(scores) / len(scores)
        self.pair_scores = [sum(scores[game : game + 2]) / 2 for game in range(0, len(scores), 2)]
        self.score_interval = low, high = score_interval(self.pair_scores)
        self.elo, self.elo_interval = elo_of(self.score), (elo_of(low), elo_of(high))
        self.forfeits = [
            Forfeit(names[int(score)], names[1 - int(score)], game, record.reason)
            for game, (record, score) in enumerate(zip(records, scores, strict=True))
            if record.reason
        ]


def warn_of_forfeits(forfeits: Sequence[Forfeit]) -> None:
    if forfeits:
        first = forfeits[0]
        message = f"{len(forfeits)} games forfeited; in the first, {first.player} {first.reason}"
        warnings.warn(message, ForfeitWarning, stacklevel=3)
