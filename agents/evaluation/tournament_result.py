"""The result of a round robin."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agents.evaluation import display
from agents.evaluation.faults import Fault
from agents.evaluation.match_result import MatchResult
from agents.evaluation.ratings import fit_ratings
from checkers_env import pdn

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TournamentResult(display.Displayed):
    """Standings and a cross table.

    Attributes:
        ratings: Each name's `(elo, interval)`, best first.
        matches: A `MatchResult` for each two names, in the order in which they were entered.
        cross_table: `cross_table[a][b]` is the score of `a` against `b`, from 0 to 1.
        forfeits: A `Fault` for each game lost by a crash, an illegal move or the clock.
    """

    def __init__(self, names: Sequence[str], matches: Sequence[MatchResult]) -> None:
        self.matches = {match.names: match for match in matches}
        scores = {
            (names.index(a), names.index(b)): match.pair_scores
            for (a, b), match in self.matches.items()
        }
        rated = zip(names, fit_ratings(len(names), scores), strict=True)
        self.ratings = dict(sorted(rated, key=lambda entry: -entry[1].elo))
        self.cross_table: dict[str, dict[str, float]] = {name: {} for name in self.ratings}
        for (a, b), match in self.matches.items():
            self.cross_table[a][b], self.cross_table[b][a] = match.score, 1 - match.score
        self.forfeits = [fault for match in matches for fault in match.forfeits]

    @property
    def games(self) -> list[pdn.Game]:
        """Every game, match by match."""
        return [game for match in self.matches.values() for game in match.games]

    def plot(self) -> "Figure":
        """The ratings with their intervals."""
        from agents.evaluation import plots

        return plots.ratings(self.ratings, self.forfeits)

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return {
            "ratings": {
                name: {"elo": elo, "interval": list(interval)}
                for name, (elo, interval) in self.ratings.items()
            },
            "cross_table": self.cross_table,
            "matches": [match.as_dict() for match in self.matches.values()],
        }

    def _tally(self, name: str) -> list[int]:
        """Wins, draws and losses."""
        tallies = [
            (match.wins, match.draws, match.losses)[:: 1 if name == names[0] else -1]
            for names, match in self.matches.items()
            if name in names
        ]
        return [sum(counts) for counts in zip(*tallies, strict=True)]

    def _tables(self) -> list[display.Table]:
        standings, cross = [], []
        for place, (name, rating) in enumerate(self.ratings.items(), 1):
            label, scores = f"{place}. {name}", self.cross_table[name]
            standings.append(
                [
                    label,
                    display.elo(rating.elo),
                    display.elo_range(rating.interval),
                    display.percent(sum(scores.values()) / len(scores)),
                    *map(str, self._tally(name)),
                ]
            )
            cells = (display.percent(scores[b]) if b != name else "-" for b in self.ratings)
            cross.append([label, *cells])
        header = ["", "Elo", "95% interval", "Score", "Won", "Drawn", "Lost"]
        places = [str(place) for place in range(1, len(cross) + 1)]
        return [
            display.Table("Standings", header, standings, "Elo 0 is the middle of this field."),
            display.Table(
                "Cross table", ["", *places], cross, "Each row's score against a column."
            ),
        ]

    def _faults(self) -> Sequence[Fault]:
        return self.forfeits
