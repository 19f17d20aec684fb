"""How do several agents rank? A round robin, in this process or isolated, that can be resumed."""

import hashlib
import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from agents.evaluation import arena
from agents.evaluation.arena import Fixture, Openings, Record
from agents.evaluation.clock import Clock, clock_from
from agents.evaluation.faults import LeftOutWarning, left_out, warn_of
from agents.evaluation.match import MatchResult, fixtures_for, play_match
from agents.evaluation.saving import GamesFile, Target
from agents.progress import progress_bar
from agents.specs import Entrant, LoadError, Networks, is_bot_file, resolve
from agents.tournaments import isolation
from agents.tournaments.entrants import Entry, entries
from agents.tournaments.isolation import Isolated
from agents.tournaments.standings import TournamentResult
from agents.tournaments.workers import Workers
from checkers_env import Board, Color, Rules, pdn
from checkers_env.opponents import Baseline
from checkers_env.rendering import plain
from checkers_env.support.checks import brief, real_number, whole_number
from checkers_env.variants import Variant

__all__ = ["TournamentResult", "tournament"]

MAX_WORKERS = 256


def tournament(
    entrants: Sequence[Entrant] | Mapping[str, Entrant] | str | os.PathLike[str],
    *,
    openings: Openings = "three-move",
    pairs: int | None = None,
    seed: int = 0,
    clock: Clock | bool | None = None,
    rules: Rules | None = None,
    variant: Variant | str | None = None,
    network: Networks = None,
    snapshots: bool = False,
    anchor: str | None = None,
    isolate: bool = False,
    workers: int = 1,
    megabytes: int = 2048,
    start_seconds: float = 60,
    out: Target = None,
    resume: bool = False,
    progress: bool = False,
) -> TournamentResult:
    """Play a match between every two entrants, on the same openings, and rate them all.

    Args:
        entrants: Policies, players or names, as for `match`. A dict gives each a name. A folder
            of `.py` files stands for the bot in each, and one that cannot load is left out.
        snapshots: Enter the snapshots that each run has kept, in the place of the run.
        anchor: The name of the entrant whose Elo is 0.
        isolate: Run each entrant in a process of its own, so that a hang or a crash costs it one
            game. There is then always a clock, by default the official one. It is no sandbox.
        workers: How many isolated matches to play at once. The results do not depend on it.
        megabytes: The memory of an isolated entrant, on Linux.
        start_seconds: The time that an isolated bot has to load, which is not on the clock.
        out: A new PDN file, which gets each match's games as soon as it ends.
        resume: Keep the matches that `out` holds, and play the rest.

    The other arguments are those of `match`.
    """
    field, rng, clock = entries(entrants, snapshots), arena.seeded(seed), clock_from(clock)
    names = [entry.name for entry in field]
    if anchor is not None and anchor not in names:
        raise ValueError(f"anchor must be one of {plain(str(names))}, not {brief(anchor)}")
    if whole_number("workers", workers, 1, MAX_WORKERS) > 1 and not isolate:
        raise ValueError("several workers need isolate: entrants in one process take turns")
    if resume and out is None:
        raise ValueError("resume needs out, the file that holds the games so far")
    limits = (
        whole_number("megabytes", megabytes, 512, 2**30),
        real_number("start_seconds", start_seconds, 0, 1_000_000, above=True),
    )
    clock = clock or (Clock() if isolate else None)

    with GamesFile(out, resume=resume) as file, Workers(workers, isolation.WORKER) as pool:
        if isolate:
            bots = {e.name: Isolated.of(e.name, e.entrant, network, *limits) for e in field}
            trials, failed = _try_isolated(bots, pool, progress)
        else:
            players, failed = _load_here(field, network)
        loaded: Mapping[str, object] = trials if isolate else players
        _report_left_out(failed, len(loaded), anchor)
        variant = arena.common_variant(variant, loaded.items(), openings)
        starts = arena.draw_openings(openings, pairs, rules, variant, rng)
        seeds = dict(zip(names, arena.draw_seeds(len(names), rng), strict=True))
        pairings = _schedule(names, starts, rng, seed, clock)
        results = _resume(file, pairings) if resume else {}
        pairings = [pairing for pairing in pairings if not failed.keys() & pairing.names]
        to_play = [pairing for pairing in pairings if pairing.place not in results]

        with progress_bar("Playing", 2 * len(starts) * len(to_play), progress) as advance:
            if isolate and clock:
                matches = _play_isolated(bots, to_play, clock, pool, advance)
            else:
                matches = _play_here(players, seeds, pairings, results, clock, advance)
            for place, match in matches:
                file.add(match.games, place)
                results[place] = match
        file.sort()

    result = TournamentResult(
        list(loaded),
        [results[pairing.place] for pairing in pairings],
        anchor=anchor,
        left_out=failed,
        snapshots={e.name: e.snapshot for e in field if e.snapshot and e.name in loaded},
    )
    warn_of(result.forfeits)
    return result


class _Pairing(NamedTuple):
    """One match. Its `key` is a digest of the names and settings, and stands in its games' tags."""

    place: int
    names: tuple[str, str]
    key: str
    fixtures: list[Fixture]


def _schedule(
    names: Sequence[str],
    starts: Sequence[Board],
    rng: np.random.Generator,
    seed: int,
    clock: Clock | None,
) -> list[_Pairing]:
    seconds = clock and (float(clock.move_seconds), float(clock.jump_seconds))
    board = starts[0]
    settings = ascii((int(seed), seconds, board.variant.name, board.rules, *map(Board.fen, starts)))
    pairings = []
    for place, pair in enumerate(combinations(names, 2)):
        key = hashlib.sha256((ascii(pair) + settings).encode()).hexdigest()[:12]
        fixtures = [
            each._replace(tags={**each.tags, "Match": f"{key}/{each.black}"})
            for each in fixtures_for(pair, starts, rng)
        ]
        pairings.append(_Pairing(place, pair, key, fixtures))
    return pairings


def _load_here(
    field: Sequence[Entry], network: Networks
) -> tuple[dict[str, Entrant], dict[str, str]]:
    loaded, failed = {}, {}
    for name, entrant, _ in field:
        try:
            loaded[name] = arena.load(entrant, network)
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
    seeds: Mapping[str, int],
    pairings: Sequence[_Pairing],
    finished: Mapping[int, MatchResult],
    clock: Clock | None,
    on_game: Callable[[], object],
) -> Iterator[tuple[int, MatchResult]]:
    players = {name: resolve(entrant, seed=seeds[name]) for name, entrant in entrants.items()}
    last = max((each.place for each in pairings if each.place not in finished), default=-1)
    for place, names, _, fixtures in pairings:
        sides = [players[name] for name in names]
        if place not in finished:
            yield place, play_match(sides, names, fixtures, clock, on_game)
        elif place < last:
            _replay_ties(sides, fixtures, finished[place].games)


def _replay_ties(
    sides: Sequence[object], fixtures: Sequence[Fixture], games: Sequence[pdn.Game]
) -> None:
    """A built-in opponent's random numbers run on from match to match. Bring them up to date."""
    if not any(isinstance(side, Baseline) for side in sides):
        return
    for fixture, game in zip(fixtures, games, strict=True):
        board = fixture.start.copy()
        for move in game.moves[len(board.move_stack) :]:
            if isinstance(side := sides[_black_in(game) ^ board.turn], Baseline):
                side.choose(board)
            board.push(move)


def _play_isolated(
    bots: Mapping[str, Isolated],
    pairings: Sequence[_Pairing],
    clock: Clock,
    pool: Workers,
    on_game: Callable[[], object],
) -> Iterator[tuple[int, MatchResult]]:
    clock = Clock(move_seconds=clock.move_seconds, jump_seconds=clock.jump_seconds)
    jobs = [
        partial(isolation.play_isolated, [bots[a], bots[b]], fixtures, clock, int(key, 16))
        for _, (a, b), key, fixtures in pairings
    ]
    for number, records in pool.run(jobs, on_game):
        yield pairings[number].place, MatchResult(pairings[number].names, records)


def _resume(file: GamesFile, pairings: Sequence[_Pairing]) -> dict[int, MatchResult]:
    """The whole matches in the file, by their places. A part of one is dropped."""
    saved = defaultdict[str, list[pdn.Game]](list)
    for game in file.read():
        saved[game.tags.get("Match", "").partition("/")[0]].append(game)
    if saved.keys() - {pairing.key for pairing in pairings}:
        raise ValueError(
            f"{brief(str(file.path))} holds games of another tournament: resume with the same "
            "entrants in the same order, and the same openings, pairs, seed and clock"
        )
    results = {
        place: MatchResult(names, list(map(_record_of, saved[key])))
        for place, names, key, fixtures in pairings
        if len(saved[key]) == len(fixtures)
    }
    file.keep([(place, match.games) for place, match in results.items()])
    return results


def _black_in(game: pdn.Game) -> int:
    return int(game.tags["Match"].endswith("/1"))


def _record_of(game: pdn.Game) -> Record:
    winners = {text: winner for winner, text in game.start().variant.results.items()}
    winner = winners.get(game.result)
    if winner is None:
        return Record(game, 0.5, "")
    loser = game.tags.get(Color(winner).other.name.title(), "")
    fault = game.tags.get("Reason", "").removeprefix(loser).strip()
    return Record(game, float(winner == _black_in(game)), fault)
