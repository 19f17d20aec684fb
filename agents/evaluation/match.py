"""Is A stronger than B? A match: every opening, played once with each colour."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from agents.evaluation import arena, display
from agents.evaluation.arena import Fixture, LocalSide, Openings, Played
from agents.evaluation.clock import Clock, clock_from
from agents.evaluation.faults import Fault, warn_of
from agents.evaluation.saving import GamesFile, Target
from agents.evaluation.statistics import Pairs, elo_of, mean_repeats
from agents.progress import progress_bar
from agents.specs import Entrant, Networks, names_of
from checkers_env import Board, pdn
from checkers_env.opponents import Player, Policy, can
from checkers_env.terms import RulesLike
from checkers_env.variants import Variant

__all__ = ["MatchResult", "match"]


class CountsReplies(Protocol):
    """A player that answers in words, such as a `TextPlayer`."""

    def reply_counts(self) -> Mapping[str, int]:
        """Its running totals of `"replies"`, and of the `"illegal"` and `"unreadable"` ones."""


class Replies(NamedTuple):
    """What a player wrote in one match, retries included."""

    total: int
    illegal: int
    unreadable: int

    @property
    def illegal_rate(self) -> float:
        return self.illegal / max(1, self.total)

    @property
    def unreadable_rate(self) -> float:
        return self.unreadable / max(1, self.total)

    def as_dict(self) -> dict[str, float]:
        rates = {"illegal_rate": self.illegal_rate, "unreadable_rate": self.unreadable_rate}
        return self._asdict() | rates


class MatchResult(display.Displayed):
    """A match as its first side sees it. Intervals are 95%, with a pair of games as one sample.

    Attributes:
        names: The two sides.
        wins, draws, losses: Counts of games.
        score, score_interval: From 0 to 1, with a draw as half a win.
        elo, elo_interval: The rating difference. At a score of 0 or 1 it is infinite, and so is
            one end of its interval.
        pair_scores: The score in each opening.
        repeats: How often the average game was played, move for move. A repeated game is no new
            evidence, and does not narrow the intervals.
        endings: How many games ended in each way, such as `"repetition"`.
        forfeits: A `Fault` for each game lost by a crash, an illegal move or the clock.
        games: Every game, in order. `Termination` and `Reason` tags say how each ended.
        replies: `Replies` under the name of each side that answers in words.
    """

    repeats = 1.0  # for results that were pickled without it

    def __init__(
        self,
        names: tuple[str, str],
        played: Sequence[Played],
        replies: Mapping[str, Replies] | None = None,
    ) -> None:
        scores = [each.score for each in played]
        self.names = names
        self.games = [each.game for each in played]
        self.replies = dict(replies or {})
        self.wins, self.draws, self.losses = map(scores.count, (1, 0.5, 0))
        self.pair_scores = [sum(scores[game : game + 2]) / 2 for game in range(0, len(scores), 2)]
        self.repeats = mean_repeats([(each.black, _course_of(each.game)) for each in played])
        self.score = self.pairs.mean
        self.score_interval = low, high = self.pairs.interval()
        self.elo = elo_of(self.score)
        self.elo_interval = elo_of(low), elo_of(high)
        self.endings = dict(Counter(game.tags["Termination"] for game in self.games).most_common())
        self.forfeits = [
            Fault(names[loser], f"game {number} against {names[1 - loser]}", each.fault)
            for number, each in enumerate(played, 1)
            for loser in [int(each.score)]
            if each.fault
        ]

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.pair_scores, self.repeats)

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON: an infinite Elo is `None`."""
        elo, *interval = (x if math.isfinite(x) else None for x in (self.elo, *self.elo_interval))
        return {
            "names": list(self.names),
            "wins": self.wins,
            "draws": self.draws,
            "losses": self.losses,
            "score": self.score,
            "score_interval": list(self.score_interval),
            "elo": elo,
            "elo_interval": interval,
            "repeats": self.repeats,
            "endings": self.endings,
            "forfeits": [fault._asdict() for fault in self.forfeits],
            "replies": {name: replies.as_dict() for name, replies in self.replies.items()},
        }

    def _tables(self) -> list[display.Table]:
        rows = [
            ["Score", display.percent(self.score), display.percent_range(self.score_interval)],
            ["Elo", display.elo(self.elo), display.elo_range(self.elo_interval)],
        ]
        title = f"{' v '.join(self.names)}: {self.wins} won, {self.draws} drawn, {self.losses} lost"
        endings = ", ".join(f"{ending} {count}" for ending, count in self.endings.items())
        note = f"{len(self.games)} games, ended by: {endings}"
        if self.repeats > 1:
            note += f". Some are repeats, so they count as {len(self.games) / self.repeats:.0f}."
        tables = [display.Table(title, ["", self.names[0], "95% interval"], rows, note)]
        if self.replies:
            rows = [
                [name, f"{r.total:,}", *map(display.percent, (r.illegal_rate, r.unreadable_rate))]
                for name, r in self.replies.items()
            ]
            tables.append(display.Table("Replies", ["", "Count", "Illegal", "Unreadable"], rows))
        return tables

    def _faults(self) -> Sequence[Fault]:
        return self.forfeits


def _course_of(game: pdn.Game) -> Hashable:
    return game.tags.get("FEN"), tuple(game.moves)


def match(
    a: Entrant,
    b: Entrant,
    *,
    openings: Openings = "three-move",
    pairs: int | None = None,
    seed: int = 0,
    clock: Clock | bool | None = None,
    rules: RulesLike = None,
    variant: Variant | str | None = None,
    network: Networks = None,
    names: Sequence[str] | None = None,
    out: Target = None,
    progress: bool = False,
) -> MatchResult:
    """Play `a` against `b`, and return the result as `a` sees it.

    A side that raises or moves illegally forfeits that game, with a warning.

    Args:
        a, b: Each a policy, a player, or a name such as `"alphabeta:4"` or `"runs/first@6"`.
        openings: `"three-move"` (156 ballots), `"two-move"` (43), a list of FENs or Boards, or
            `None` for the starting position. Each gives a pair of games. In a variant with no
            ballots, a deck stands for as many random openings.
        pairs: Play only this many of the openings, drawn at random.
        seed: Decides the coin toss, the choice of openings, and the ties of built-in opponents.
        clock: `True` for the official clock, or a `Clock`.
        rules: The capture and draw rules, if not the official ones.
        variant: The game. By default the one that the agents were trained for, or else American.
        network: The class of your own network, for a run that is given by name; or a list of them.
        names: What to call the two sides.
        out: A new PDN file for the games.
        progress: Show a progress bar.
    """
    rng = arena.seeded(seed)
    clock = clock_from(clock)
    names = names_of([a, b], names)
    with GamesFile(out) as file, arena.Loader(network, variant) as loader:
        entrants = [loader.load(a), loader.load(b)]
        variant = arena.common_variant(variant, zip(names, entrants, strict=True), openings)
        starts = arena.draw_openings(openings, pairs, rules, variant, rng)
        sides = arena.resolve_all(entrants, rng)
        with progress_bar(" v ".join(names), 2 * len(starts), progress) as advance:
            result = play_match(sides, names, fixtures_for(names, starts, rng), clock, advance)
        try:
            file.add(result.games)
        except OSError as error:
            error.add_note(f"The games are not saved. The result was:\n{result}")
            raise
    warn_of(result.forfeits)
    return result


def fixtures_for(
    names: Sequence[str], starts: Sequence[Board], rng: np.random.Generator
) -> list[Fixture]:
    """A coin toss gives one side Black, and the colours alternate from there."""
    toss = int(rng.integers(2))
    event = " v ".join(names)
    return [
        Fixture(start, black, {"Event": event, "Round": str(number)})
        for number, (start, black) in enumerate(product(starts, (toss, 1 - toss)), 1)
    ]


def play_match(
    sides: Sequence[Policy | Player],
    names: Sequence[str],
    fixtures: Sequence[Fixture],
    clock: Clock | None,
    on_game: Callable[[], object],
) -> MatchResult:
    writers = {n: side for n, side in zip(names, sides, strict=True) if can(side, CountsReplies)}
    before = {name: Counter(writer.reply_counts()) for name, writer in writers.items()}
    played = arena.play_games([LocalSide(side, clock) for side in sides], names, fixtures, on_game)
    replies = {}
    for name, writer in writers.items():
        counts = Counter(writer.reply_counts()) - before[name]
        replies[name] = Replies(counts["replies"], counts["illegal"], counts["unreadable"])
    return MatchResult((names[0], names[1]), played, replies)
