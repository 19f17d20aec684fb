"""Games between two sides: the variant, the openings, the order of play and the records."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from agents.evaluation.clock import Clock, Overtime
from agents.specs import Entrant, Networks, is_built_in, resolve, variant_played_by
from checkers_env import Board, Color, Rules, Termination, pdn
from checkers_env.openings import DECKS, ballot_boards, ballots, random_openings
from checkers_env.opponents import Player, Policy, can
from checkers_env.referee import Referee, StartsGames, rooted, take_turns, takes_batches
from checkers_env.support.checks import brief, whole_number
from checkers_env.variants import AMERICAN, Variant, variant_of

Openings = str | Sequence[str | Board] | None


class Fixture(NamedTuple):
    """A game to play: where it starts, which of the sides 0 and 1 has Black, and its first tags."""

    start: Board
    black: int
    tags: Mapping[str, str]


class Record(NamedTuple):
    """A finished game with side 0's score. `fault` explains a forfeit or a loss on time."""

    game: pdn.Game
    score: float
    fault: str


def play_games(
    sides: Sequence[Policy | Player],
    names: Sequence[str],
    fixtures: Sequence[Fixture],
    clock: Clock | None,
    on_game: Callable[[], object],
) -> list[Record]:
    """Play each fixture to its end.

    The games go on side by side if a side takes batches, there is no clock, and neither side wants
    its games one at a time.
    """
    together = clock is None and any(map(takes_batches, sides))
    together = together and not any(can(player, StartsGames) for player in sides)
    games = [(Referee(fixture.start), fixture) for fixture in fixtures]
    for going in [games] if together else [[game] for game in games]:
        for game, fixture in going:
            for color in Color:
                game.seat(sides[fixture.black ^ color], color)
        while going:
            for side, player in enumerate(sides):
                waiting = [
                    game
                    for game, fixture in going
                    if fixture.black ^ game.board.turn == side and not game.outcome
                ]
                if waiting and clock:
                    _take_turn_on_the_clock(player, waiting[0], clock)
                elif waiting:
                    take_turns(player, waiting)
            before, going = going, [(game, fixture) for game, fixture in going if not game.outcome]
            for _ in before[len(going) :]:
                on_game()
    return [record_of(game, fixture, names) for game, fixture in games]


def _take_turn_on_the_clock(player: Policy | Player, game: Referee, clock: Clock) -> None:
    before = game.board.copy()
    try:
        clock.run(before, lambda: game.ask(player))
    except Overtime as overtime:
        game.board = before  # a late move does not count
        game.lose(before.turn, Termination.TIME, str(overtime))


def record_of(game: Referee, fixture: Fixture, names: Sequence[str]) -> Record:
    assert game.outcome is not None
    record = game.record({color: names[fixture.black ^ color] for color in Color}, fixture.tags)
    if opening := fixture.start.move_stack:
        record.tags["Opening"] = " ".join(map(str, opening))
    winner = game.outcome.winner
    return Record(record, 0.5 if winner is None else float(winner == fixture.black), game.fault)


def seeded(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, 0, 2**64 - 1))


def draw_seeds(count: int, rng: np.random.Generator) -> list[int]:
    return [int(rng.integers(2**63)) for _ in range(count)]


def resolve_all(entrants: Sequence[Entrant], rng: np.random.Generator) -> list[Policy | Player]:
    seeds = draw_seeds(len(entrants), rng)
    return [resolve(entrant, seed=seed) for entrant, seed in zip(entrants, seeds, strict=True)]


def load(entrant: Entrant, network: Networks) -> Entrant:
    """Resolve it, to learn its variant. A built-in opponent stays a name until it gets its seed."""
    player = resolve(entrant, network=network)
    return entrant if is_built_in(entrant) else player


def common_variant(
    variant: Variant | str | None, players: Iterable[tuple[str, object]], openings: Openings = None
) -> Variant:
    """The one game that is asked for, or that named players and any opening boards are made for."""
    claims = [] if variant is None else [("the variant asked for is", variant_of(variant))]
    claims += [(f"{brief(name)} plays", v) for name, p in players if (v := variant_played_by(p))]
    if isinstance(openings, Sequence):
        claims += [("an opening is", each.variant) for each in openings if isinstance(each, Board)]
    first, game = claims[0] if claims else ("", AMERICAN)
    for other, another in claims:
        if another is not game:
            raise ValueError(f"variants cannot be mixed: {first} {game}, but {other} {another}")
    return game


def draw_openings(
    openings: Openings,
    pairs: int | None,
    rules: Rules | None,
    variant: Variant,
    rng: np.random.Generator,
) -> list[Board]:
    """Every opening in order, or `pairs` of them drawn by lot."""
    rules = Board(rules=rules, variant=variant).rules
    if rules.repetitions is None and rules.quiet_plies is None:
        raise ValueError("a match needs a draw rule, or its games may never end")
    if openings is None:
        starts = [Board(rules=rules, variant=variant)]
    elif isinstance(openings, str) and openings in DECKS and variant is AMERICAN:
        starts = list(_ballots(openings, rules))
    elif isinstance(openings, str) and openings in DECKS:
        [seed] = draw_seeds(1, rng)
        starts = random_openings(len(ballots(openings)), variant=variant, seed=seed, rules=rules)
    elif isinstance(openings, Sequence) and not isinstance(openings, str) and openings:
        starts = [_start_at(position, rules, variant) for position in openings]
    else:
        raise ValueError(
            "openings must be 'three-move', 'two-move', None for the starting position, or a "
            f"list of one or more FENs or Boards, not {brief(openings)}"
        )
    if pairs is None:
        return starts
    pairs = whole_number("pairs", pairs, 1, len(starts))
    return [starts[index] for index in sorted(rng.choice(len(starts), pairs, replace=False))]


def _start_at(position: str | Board, rules: Rules, variant: Variant) -> Board:
    board = position if isinstance(position, Board) else Board(position, variant=variant)
    board = rooted(board, rules)
    if board.outcome():
        raise ValueError(f"cannot start from {board!r}: that game is over")
    board.fen()  # refuses a board in mid-jump, whose game could not be written down
    return board


@lru_cache(maxsize=8)
def _ballots(deck: str, rules: Rules) -> tuple[Board, ...]:
    return tuple(ballot_boards(deck, rules=rules))
