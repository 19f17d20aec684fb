"""A round robin."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from agents.evaluation.clock import Clock, clock_from
from agents.evaluation.faults import warn_of
from agents.evaluation.match import play_series, resolve_all, seeded
from agents.evaluation.progress import progress_bar
from agents.evaluation.saving import Target, saving_games
from agents.evaluation.starts import Openings, draw_starts
from agents.evaluation.tournament_result import TournamentResult
from agents.specs import Entrant, names_of
from checkers_env import Rules
from checkers_env.checks import brief

__all__ = ["TournamentResult", "tournament"]

MAX_ENTRANTS = 64


def tournament(
    entrants: Sequence[Entrant] | Mapping[str, Entrant],
    *,
    openings: Openings = "three-move",
    pairs: int | None = None,
    seed: int = 0,
    clock: Clock | bool | None = None,
    rules: Rules = Rules(),  # noqa: B008
    out: Target = None,
    progress: bool = False,
) -> TournamentResult:
    """Play a match between every two entrants, on the same openings, and rate them all.

    Args:
        entrants: Policies, players or names, as for `match`. A dict gives each a name.
        out: A new PDN file, which gets each match's games as soon as it ends.

    The other arguments are those of `match`.
    """
    if (
        isinstance(entrants, str)
        or not isinstance(entrants, Sequence | Mapping)
        or not 2 <= len(entrants) <= MAX_ENTRANTS
    ):
        raise ValueError(
            f"a tournament takes a list or dict of 2 to {MAX_ENTRANTS} agents, "
            f"not {brief(entrants)}"
        )
    field = list(entrants.values() if isinstance(entrants, Mapping) else entrants)
    names = names_of(field, list(entrants) if isinstance(entrants, Mapping) else None)
    rng = seeded(seed)
    starts, clock = draw_starts(openings, pairs, rules, rng), clock_from(clock)
    pairings = list(combinations(zip(names, resolve_all(field, rng), strict=True), 2))
    matches, games = [], 2 * len(starts) * len(pairings)
    with saving_games(out) as save, progress_bar("Playing", games, progress) as advance:
        for (name_a, a), (name_b, b) in pairings:
            matches.append(play_series([a, b], [name_a, name_b], starts, rng, clock, advance))
            save(matches[-1])
    result = TournamentResult(names, matches)
    warn_of(result.forfeits)
    return result
