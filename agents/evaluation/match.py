"""A match: every opening, played once with each colour."""

from collections.abc import Callable, Sequence

import numpy as np

from agents.evaluation.arena import play_games
from agents.evaluation.clock import Clock, clock_from
from agents.evaluation.faults import warn_of
from agents.evaluation.match_result import MatchResult
from agents.evaluation.progress import progress_bar
from agents.evaluation.saving import Target, saving_games
from agents.evaluation.starts import Openings, Start, draw_starts
from agents.specs import Entrant, names_of, resolve
from checkers_env import Rules
from checkers_env.checks import whole_number
from checkers_env.opponents import Player, Policy

__all__ = ["MatchResult", "match"]


def match(
    a: Entrant,
    b: Entrant,
    *,
    openings: Openings = "three-move",
    pairs: int | None = None,
    seed: int = 0,
    clock: Clock | bool | None = None,
    rules: Rules = Rules(),  # noqa: B008
    names: Sequence[str] | None = None,
    out: Target = None,
    progress: bool = False,
) -> MatchResult:
    """Play `a` against `b`, and return the result as `a` sees it.

    A side that raises or moves illegally forfeits that game, with a warning.

    Args:
        a, b: Each a policy, a player, or a name such as `"alphabeta:4"` or `"runs/first@6"`.
        openings: `"three-move"` (156 ballots), `"two-move"` (43), a list of FENs or Boards, or
            `None` for the starting position. Each gives a pair of games.
        pairs: Play only this many of the openings, drawn by lot.
        seed: Decides the coin toss, the lots, and the ties of built-in opponents.
        clock: `True` for the official clock, or a `Clock`.
        rules: The capture and draw rules.
        names: What to call the two sides.
        out: A new PDN file for the games.
        progress: Show a progress bar.
    """
    rng = seeded(seed)
    starts, clock = draw_starts(openings, pairs, rules, rng), clock_from(clock)
    names = names_of([a, b], names)
    sides = resolve_all([a, b], rng)
    title = " v ".join(names)
    with saving_games(out) as save, progress_bar(title, 2 * len(starts), progress) as advance:
        result = play_series(sides, names, starts, rng, clock, advance)
        save(result)
    warn_of(result.forfeits)
    return result


def play_series(
    sides: Sequence[Policy | Player],
    names: Sequence[str],
    starts: Sequence[Start],
    rng: np.random.Generator,
    clock: Clock | None,
    on_game: Callable[[], object],
) -> MatchResult:
    """A coin toss gives one side Black, and the colours alternate from there."""
    toss = int(rng.integers(2))
    fixtures = [(start, black) for start in starts for black in (toss, 1 - toss)]
    records = play_games(sides, fixtures, clock, on_game)
    return MatchResult((names[0], names[1]), records)


def seeded(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, 0, 2**64 - 1))


def resolve_all(entrants: Sequence[Entrant], rng: np.random.Generator) -> list[Policy | Player]:
    return [resolve(entrant, seed=int(rng.integers(2**63))) for entrant in entrants]
