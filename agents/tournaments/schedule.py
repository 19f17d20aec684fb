"""How do several agents rank? A tournament, in this process or isolated, that can be resumed."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from agents.bots import LoadError
from agents.evaluation import arena
from agents.evaluation.arena import Openings
from agents.evaluation.clock import Clock, clock_from
from agents.evaluation.faults import LeftOutWarning, left_out, warn_of
from agents.evaluation.match import MatchResult, play_match
from agents.evaluation.saving import GamesFile, Target
from agents.progress import progress_bar
from agents.specs import Entrant, Networks, is_bot_file, is_from_a_file, resolve
from agents.tournaments import isolation, pairing
from agents.tournaments.entrants import MAX_ENTRANTS, Entry, entries
from agents.tournaments.isolation import Isolated
from agents.tournaments.matches import Schedule, Scheduled
from agents.tournaments.standings import TournamentResult
from agents.tournaments.workers import Workers
from checkers_env.rendering import plain
from checkers_env.support.checks import brief, one_of, real_number, whole_number
from checkers_env.terms import RulesLike
from checkers_env.variants import Variant

__all__ = ["TournamentResult", "tournament"]

MAX_WORKERS = 256

_Play = Callable[
    [Sequence[Scheduled], Callable[[], object]], Iterator[tuple[Scheduled, MatchResult]]
]


def tournament(
    entrants: Sequence[Entrant] | Mapping[str, Entrant] | str | os.PathLike[str],
    *,
    openings: Openings = "three-move",
    pairs: int | None = None,
    seed: int = 0,
    clock: Clock | bool | None = None,
    rules: RulesLike = None,
    variant: Variant | str | None = None,
    network: Networks = None,
    rounds: int | None = None,
    snapshots: bool = False,
    anchor: str | None = None,
    isolate: bool | None = None,
    workers: int = 1,
    megabytes: int = 2048,
    start_seconds: float = 60,
    out: Target = None,
    resume: bool = False,
    progress: bool = False,
) -> TournamentResult:
    """Play matches between up to 500 entrants, all on the same openings, and rate them.

    Args:
        entrants: Policies, players or names, as for `match`. A dict gives each a name. A folder
            of `.py` files stands for the bot in each, and one that cannot load is left out.
        rounds: Give each entrant about this many opponents, by a Swiss system. By default up to 64
            entrants play a round robin, and a larger field plays 12 rounds.
        snapshots: Enter the snapshots that each run has kept, in the place of the run.
        anchor: The name of the entrant whose Elo is 0.
        isolate: Run each entrant in a process of its own, so that a hang or a crash costs it one
            game. There is then always a clock, by default the official one. It is no sandbox.
            This is the default with several workers, and with bots from files unless an entrant or
            a network is a Python object.
        workers: How many isolated matches to play at once. The results do not depend on it.
        megabytes: The memory of an isolated entrant, on Linux.
        start_seconds: The time that an isolated bot has to load, which is not on the clock.
        out: A new PDN file, which gets each match's games as soon as it ends.
        resume: Keep the matches that `out` holds, and play the rest. An entrant whose files have
            changed plays again.

    The other arguments are those of `match`.
    """
    field = entries(entrants, snapshots)
    names = [entry.name for entry in field]
    rng = arena.seeded(seed)
    if anchor is not None and anchor not in names:
        raise ValueError(f"anchor must be one of {plain(str(names))}, not {brief(anchor)}")
    if rounds is not None:
        rounds = whole_number("rounds", rounds, pairing.FIRST_ROUNDS, MAX_ENTRANTS)
    elif len(field) > pairing.MAX_ROUND_ROBIN:
        rounds = pairing.DEFAULT_ROUNDS
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    if one_of("isolate", isolate, (None, True, False)) is None:
        isolate = workers > 1 or _isolated_by_default(field, network)
    if workers > 1 and not isolate:
        raise ValueError("several workers need isolate: entrants in one process take turns")
    if resume and out is None:
        raise ValueError("resume needs out, the file that holds the games so far")
    limits = (
        whole_number("megabytes", megabytes, 512, 2**30),
        real_number("start_seconds", start_seconds, 0, 1_000_000, above=True),
    )
    clock = clock_from(clock)

    with (
        GamesFile(out, resume=resume) as file,
        Workers(workers, isolation.WORKER) as pool,
        arena.Loader(network, variant) as loader,
    ):
        # Load the entrants.
        loaded: Mapping[str, object]
        if isolate:
            bots = {
                e.name: Isolated.of(e.name, e.entrant, network, variant, *limits) for e in field
            }
            loaded, failed = _try_isolated(bots, pool, progress)
            play: _Play = partial(_play_isolated, bots, clock or Clock(), pool)
        else:
            players, failed = _load_here(field, loader)
            loaded = players
            play = partial(_play_here, players, clock)
        _report_left_out(failed, len(loaded), anchor)
        present = [entry for entry in field if entry.name in loaded]

        # Play what is missing.
        variant = arena.common_variant(variant, loaded.items(), openings)
        starts = arena.draw_openings(openings, pairs, rules, variant, rng)
        schedule = Schedule(present, starts, seed, clock, rounds)
        if resume:
            schedule.resume(file)
        with progress_bar("Playing", schedule.games_to_come(), progress) as advance:
            for batch in schedule.batches():
                for each, match in play(batch, advance):
                    file.add(match.games, each.place)
                    schedule.record(each, match)
        file.sort()

    result = TournamentResult(
        list(loaded),
        schedule.matches(),
        anchor=anchor,
        left_out=failed,
        snapshots={entry.name: entry.snapshot for entry in present if entry.snapshot},
    )
    warn_of(result.forfeits)
    return result


def _isolated_by_default(field: Sequence[Entry], network: Networks) -> bool:
    """A name can be sent to another process, where an object from a notebook cannot."""
    networks = network if isinstance(network, list | tuple) else [network or ""]
    given = [*(entry.entrant for entry in field), *networks]
    all_named = all(isinstance(each, str | os.PathLike) for each in given)
    return all_named and any(is_from_a_file(entry.entrant) for entry in field)


def _load_here(
    field: Sequence[Entry], loader: arena.Loader
) -> tuple[dict[str, Entrant], dict[str, str]]:
    loaded, failed = {}, {}
    for name, entrant, _ in field:
        try:
            loaded[name] = loader.load(entrant)
        except LoadError as error:
            if not is_bot_file(entrant):
                raise
            failed[name] = str(error)
    return loaded, failed


def _try_isolated(
    bots: Mapping[str, Isolated], pool: Workers, progress: bool
) -> tuple[dict[str, isolation.Trial], dict[str, str]]:
    jobs = [partial(isolation.try_loading, bot) for bot in bots.values()]
    with progress_bar("Loading the entrants", len(jobs), progress) as advance:
        trials = dict(zip(bots, (t for _, t in sorted(pool.run(jobs, advance))), strict=True))
    for trial in trials.values():
        if trial.ours:
            raise ValueError(trial.fault)
    loaded = {name: trial for name, trial in trials.items() if not trial.fault}
    return loaded, {name: trial.fault for name, trial in trials.items() if trial.fault}


def _report_left_out(failed: Mapping[str, str], remaining: int, anchor: str | None) -> None:
    if remaining < 2 or anchor in failed:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in failed.items())
        who = "the anchor is" if remaining > 1 else "too many entrants are"
        raise ValueError(plain(f"{who} left out: {reasons}"))
    for name, reason in failed.items():
        warnings.warn(plain(left_out(name, reason)), LeftOutWarning, stacklevel=3)


def _play_here(
    entrants: Mapping[str, Entrant],
    clock: Clock | None,
    batch: Sequence[Scheduled],
    on_game: Callable[[], object],
) -> Iterator[tuple[Scheduled, MatchResult]]:
    for each in batch:
        seeded = zip(each.names, each.seeds, strict=True)
        sides = [resolve(entrants[name], seed=seed) for name, seed in seeded]
        yield each, play_match(sides, each.names, each.fixtures, clock, on_game)


def _play_isolated(
    bots: Mapping[str, Isolated],
    clock: Clock,
    pool: Workers,
    batch: Sequence[Scheduled],
    on_game: Callable[[], object],
) -> Iterator[tuple[Scheduled, MatchResult]]:
    clock = Clock(move_seconds=clock.move_seconds, jump_seconds=clock.jump_seconds)
    jobs = [
        partial(isolation.play_isolated, [bots[a], bots[b]], fixtures, clock, seeds)
        for _, _, (a, b), seeds, fixtures in batch
    ]
    for number, played in pool.run(jobs, on_game):
        yield batch[number], MatchResult(batch[number].names, played)
