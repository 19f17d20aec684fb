"""Episodes: a game, an agent's seat at it, and the opponent's replies.

Both environments run on these kernels, so their dynamics exist once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers_env.core.baselines import RANDOM, choose_move
from checkers_env.core.chance import below, scramble
from checkers_env.core.encoding import Planes, write_mask, write_observation
from checkers_env.core.game import (
    FORFEIT,
    NOBODY,
    ONGOING,
    Record,
    Records,
    RuleSet,
    Words,
    advance,
    advance_move,
    is_legal,
    winner_of,
)
from checkers_env.core.intrinsics import count_bits, fetch_and_add
from checkers_env.core.jit import inline, kernel
from checkers_env.core.moves import pop_action

SEAT = np.dtype(
    [
        ("rng", np.uint64),
        ("opponent", np.int64),  # SELF_PLAY, a baseline's level, or a number from FIRST_GUEST on
        ("agent", np.int64),  # the agent's colour, if there is an opponent
        ("alternate", np.int64),  # its colour in the next game, if colours alternate
        ("actor", np.int64),  # who took the agent's last action
        ("steps", np.int64),
    ]
)
MAX_STEPS = 2**62
SELF_PLAY = RANDOM - 1
FIRST_GUEST = 100  # a guest is an opponent written in Python, which the caller has to ask

# The agent's colour in a new game is 0, 1 or one of these.
COIN_TOSS, ALTERNATE, SIDE_TO_MOVE = 2, 3, 4

# The rules; the step limit or 0; whether a random hop stands in for an illegal action.
Settings = tuple[RuleSet, int, int]
# Games to start from and their histories; the opponents to draw from; the agent's colour.
Deck = tuple[Records, Words, Words, int]
# obs[N, 7, 8, 8], mask[N, 128], reward[N], terminated[N], truncated[N], facts[4, N]
Outputs = tuple[Planes, NDArray[np.int8], NDArray[np.float64], Any, Any, Words]
FACTS = ("player", "actor", "winner", "termination")
# reward, terminated, truncated and the four facts
Verdict = tuple[float, bool, bool, int, int, int, int]

CACHE_LINE = 64
# From here on, this step's observations and the last (11 MB) do not stay in the caches anyway.
# Below it, streaming would quicken the step, but slow by more whatever reads them next.
STREAMING_ROWS = 3072


@inline
def _out_of_steps(seat: Record, settings: Settings) -> bool:
    return bool(0 < settings[1] <= seat.steps)


@inline
def _is_finished(game: Record, seat: Record, settings: Settings) -> bool:
    return game.termination != ONGOING or _out_of_steps(seat, settings)


@inline
def _awaits_opponent(game: Record, seat: Record) -> bool:
    playing = seat.opponent != SELF_PLAY and game.termination == ONGOING
    return bool(playing and game.turn != seat.agent)


@inline
def _reply(game: Record, history: Words, seat: Record, rules: RuleSet) -> None:
    if _awaits_opponent(game, seat) and seat.opponent < FIRST_GUEST:
        advance_move(game, history, choose_move(game, rules[0], seat.opponent, seat), rules)


@kernel
def _begin(game: Record, history: Words, seat: Record, deck: Deck, rules: RuleSet) -> None:
    starts, start_histories, opponents, color = deck
    card = below(seat, len(starts))
    start = starts[card]
    game.own, game.enemy, game.kings = start.own, start.enemy, start.kings
    game.jumper, game.turn = start.jumper, start.turn
    game.quiet, game.move = start.quiet, start.move
    game.forward, game.backward = start.forward, start.backward
    game.repeats, game.termination = start.repeats, start.termination
    for ply in range(start.quiet):
        history[ply] = start_histories[card, ply]

    seat.opponent = opponents[below(seat, len(opponents))]
    seat.actor, seat.steps = NOBODY, 0
    if color == COIN_TOSS:
        seat.agent = below(seat, 2)
    elif color == ALTERNATE:
        seat.agent, seat.alternate = seat.alternate, 1 - seat.alternate
    else:
        seat.agent = game.turn if color == SIDE_TO_MOVE else color
    _reply(game, history, seat, rules)


@kernel
def _random_hop(game: Record, dice: Record) -> int:
    forward, backward, action = game.forward, game.backward, 0
    for _ in range(1 + below(dice, count_bits(forward) + count_bits(backward))):
        action, forward, backward = pop_action(forward, backward)
    return action


@inline
def _act(game: Record, history: Words, seat: Record, action: int, settings: Settings) -> None:
    rules, _, replace_illegal = settings
    seat.actor = game.turn
    seat.steps += 1
    if not is_legal(game, action):
        if not replace_illegal:
            game.termination = FORFEIT
            return
        action = _random_hop(game, seat)
    advance(game, history, action, rules)
    _reply(game, history, seat, rules)


@inline
def _observe(
    game: Record, seat: Record, settings: Settings, obs: Planes, mask: Any, streaming: bool
) -> Verdict:
    """While a guest is to reply, this shows the guest's view."""
    over = game.termination != ONGOING
    player = seat.agent if over and seat.opponent != SELF_PLAY else game.turn
    write_observation(game, player, settings[0], obs, streaming)
    everything = -1 if over else 0  # an empty mask would crash masked samplers
    write_mask(game.forward | everything, game.backward | everything, mask)
    winner = winner_of(game.termination, game.turn)
    reward = 0.0 if winner == NOBODY else 1.0 if winner == seat.actor else -1.0
    return reward, over, _out_of_steps(seat, settings), player, seat.actor, winner, game.termination


@inline
def _report(
    game: Record, seat: Record, settings: Settings, out: Outputs, row: Any, streaming: bool
) -> None:
    obs, mask, reward, terminated, truncated, facts = out
    verdict = _observe(game, seat, settings, obs[row], mask[row], streaming)
    reward[row], terminated[row], truncated[row] = verdict[:3]
    facts[0, row], facts[1, row], facts[2, row], facts[3, row] = verdict[3:]


@kernel
def step_rows(
    games: Records,
    history: Words,
    seats: Records,
    settings: Settings,
    deck: Deck,
    actions: Words,
    out: Outputs,
    next_row: Words,
    share: int,
) -> int:
    """Step each row, or restart it if it is finished. Returns the number of forfeits.

    Threads that run this together take `share` rows at a time from the counter `next_row`.
    """
    streaming = len(games) >= STREAMING_ROWS and out[0].ctypes.data % CACHE_LINE == 0
    forfeits = 0
    first = fetch_and_add(next_row, share)
    while first < len(games):
        # An unsigned index spares every array the test for a negative one.
        for row in range(np.uint64(first), np.uint64(min(first + share, len(games)))):
            game, seat = games[row], seats[row]
            if _is_finished(game, seat, settings):
                _begin(game, history[row], seat, deck, settings[0])
            else:
                _act(game, history[row], seat, actions[row], settings)
                forfeits += game.termination == FORFEIT
            _report(game, seat, settings, out, row, streaming)
        first = fetch_and_add(next_row, share)
    return forfeits


@kernel
def step_first(
    games: Records,
    history: Words,
    seats: Records,
    settings: Settings,
    action: int,
    obs: Planes,
    mask: NDArray[np.int8],
) -> Verdict:
    """Step an unfinished row 0, with few arrays to pass: each costs as much as the step does."""
    _act(games[0], history[0], seats[0], action, settings)
    return _observe(games[0], seats[0], settings, obs, mask, False)


@kernel
def observe_first(
    games: Records, seats: Records, settings: Settings, obs: Planes, mask: NDArray[np.int8]
) -> Verdict:
    return _observe(games[0], seats[0], settings, obs, mask, False)


@kernel
def begin_rows(
    games: Records, history: Words, seats: Records, rules: RuleSet, deck: Deck, rows: Words
) -> None:
    for row in rows:
        _begin(games[row], history[row], seats[row], deck, rules)


@kernel
def advance_rows(
    games: Records, history: Words, rules: RuleSet, rows: Words, actions: Words
) -> None:
    """Play one legal hop of a guest in each of `rows`."""
    for index, row in enumerate(rows):
        advance(games[row], history[row], actions[index], rules)


@kernel
def report_rows(
    games: Records, seats: Records, settings: Settings, out: Outputs, rows: Words
) -> None:
    for row in rows:
        _report(games[row], seats[row], settings, out, row, False)


@kernel
def seed_rows(seats: Records, rows: Words, seeds: NDArray[np.uint64]) -> None:
    for index, row in enumerate(rows):
        seats[row].rng = scramble(seeds[index])
        seats[row].alternate = seeds[index] & np.uint64(1)


@kernel
def first_illegal(
    games: Records, seats: Records, settings: Settings, rows: Words, actions: Words
) -> int:
    """The first index at which `actions` is illegal in an unfinished game of `rows`, or -1."""
    for index, row in enumerate(rows):
        game, seat = games[row], seats[row]
        to_play = _awaits_opponent(game, seat) or not _is_finished(game, seat, settings)
        if to_play and not is_legal(game, actions[index]):
            return index
    return -1


@kernel
def find_waiting(games: Records, seats: Records, guest: int, out: Words) -> int:
    """Write the rows in which `guest` is to move. Returns how many."""
    count = 0
    for row in range(len(games)):
        if seats[row].opponent == guest and _awaits_opponent(games[row], seats[row]):
            out[count] = row
            count += 1
    return count
