"""A game with flying kings in progress: its hops as actions, the draw rules, and how it ends.

An action is `S * (4 * (reach - 1) + direction) + square - 1` on a board of `S` squares, where
`reach` counts the empty squares that the piece enters.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers_env.core.compiler.intrinsics import count_bits, stack_words
from checkers_env.core.compiler.jit import inline, kernel
from checkers_env.core.rules.flying.hops import (
    FlyingRules,
    Hops,
    Stage,
    any_of,
    bit_of,
    ending_after,
    ending_left,
    index_of,
    legal_hops,
    play_hop,
    shift,
    trace_back,
    turned,
)
from checkers_env.core.rules.flying.moves import (
    CURSOR_WORDS,
    enter,
    expand,
    next_move,
    path_hop,
    path_length,
    play_move,
)
from checkers_env.core.rules.game import (
    NO_MOVES,
    ONGOING,
    QUIET_MOVES,
    Position,
    Record,
    Records,
    Words,
    draw_by_rule,
)

PATH_WORDS = 5  # a byte for the first square and for each of `MAX_HOPS`
MAX_ACTIONS = 4 * 50  # legal at once: one for each direction and landing square
KEY_WORDS = 2  # `own` and `enemy` name a position within a quiet run, where the men stand still

GAME = np.dtype(
    [
        ("own", np.int64),
        ("enemy", np.int64),
        ("kings", np.int64),
        ("jumper", np.int64),
        ("turn", np.int64),
        ("quiet", np.int64),  # plies since the last capture or move of a man
        ("ending", np.int64),  # plies that an ending with a limit has lasted
        # The move under way or else the last one, in its own mover's frame: the pieces it took,
        # and the numbers of its squares, a byte each and then zeros.
        ("captured", np.int64),
        ("path", np.int64, (PATH_WORDS,)),
        # The rest follows from the above, and `judge` fills it in.
        ("hops", np.int64, (4,)),
        ("repeats", np.int64),
        ("termination", np.int64),
    ]
)
STORED = ("own", "enemy", "kings", "jumper", "turn", "quiet", "ending", "captured", "path")


@inline
def stage_of(game: Record) -> Stage:
    return game.own, game.enemy, game.kings, game.captured if game.jumper else 0, game.jumper


@inline
def hops_of(game: Record) -> Hops:
    return game.hops[0], game.hops[1], game.hops[2], game.hops[3]


@inline
def squares_on(rules: FlyingRules) -> int:
    return rules.size * rules.size >> 1


@kernel
def rule(game: Record, rules: FlyingRules) -> None:
    """Work out the legal hops, and whether the game is over, given `game.repeats`."""
    hops = legal_hops(stage_of(game), rules)
    game.hops[0], game.hops[1], game.hops[2], game.hops[3] = hops
    game.termination = draw_by_rule(game.repeats, game.quiet, rules) if any_of(hops) else NO_MOVES
    counting = game.ending and not game.jumper and game.termination == ONGOING
    if counting and ending_left((game.own, game.enemy, game.kings), game.ending, rules) <= 0:
        game.termination = QUIET_MOVES


@inline
def judge(game: Record, history: Words, rules: FlyingRules) -> None:
    game.repeats = 0
    ply = game.quiet - 4 if rules.repetitions else -1  # it takes four plies to come back
    while ply >= 0:
        game.repeats += history[2 * ply] == game.own and history[2 * ply + 1] == game.enemy
        ply -= 2
    rule(game, rules)


@inline
def hop_squares(enemy: int, action: int, rules: FlyingRules) -> tuple[int, int, int, int]:
    """An action's origin, its target, the piece that it passes over or 0, and its direction."""
    kind, index = divmod(action, squares_on(rules))
    origin = target = bit_of(index, rules)
    victim, direction = 0, kind & 3
    for _ in range(1 + (kind >> 2)):
        target = shift(target, direction) & rules.board
        if target & enemy and not victim:
            victim, target = target, shift(target, direction) & rules.board
    return origin, target, victim, direction


@inline
def is_legal(game: Record, action: int, rules: FlyingRules) -> bool:
    origin, target, _, direction = hop_squares(game.enemy, action, rules)
    lands = game.hops[direction] & target != 0
    return bool(lands and trace_back(game.own, game.enemy, target, direction)[0] == origin)


@kernel
def list_actions(game: Record, out: Any, rules: FlyingRules) -> int:
    """Write the legal actions, ascending, to `out[MAX_ACTIONS]`. Returns how many."""
    count = first_action = 0
    behind = stack_words(4)  # all hops are traced back together, one empty square a round
    behind[0], behind[1], behind[2], behind[3] = hops_of(game)
    while behind[0] | behind[1] | behind[2] | behind[3]:
        for direction in range(4):
            squares = shift(behind[direction], 3 - direction)
            squares = squares & ~game.enemy | shift(squares & game.enemy, 3 - direction)
            origins, behind[direction] = squares & game.own, squares & ~game.own
            while origins:
                out[count] = first_action + index_of(origins, rules)
                origins &= origins - 1
                count += 1
            first_action += squares_on(rules)
    return count


@inline
def count_hops(game: Record, rules: FlyingRules) -> int:
    hops = hops_of(game)
    return count_bits(hops[0]) + count_bits(hops[1]) + count_bits(hops[2]) + count_bits(hops[3])


@kernel
def nth_hop(game: Record, number: int, rules: FlyingRules) -> int:
    actions = stack_words(MAX_ACTIONS)
    list_actions(game, actions, rules)
    return int(actions[number])


@inline
def path_square(game: Record, place: int) -> int:
    return int(game.path[place >> 3] >> 8 * (place & 7) & 255)


@inline
def _extend_path(game: Record, origin: int, target: int, rules: FlyingRules) -> None:
    if not (game.jumper and game.path[0]):  # a game that came from a state has no path so far
        for word in range(PATH_WORDS):
            game.path[word] = 0
        game.path[0] = index_of(origin, rules) + 1
    place = 1
    while path_square(game, place):
        place += 1
    game.path[place >> 3] |= index_of(target, rules) + 1 << 8 * (place & 7)


@kernel
def _hop(game: Record, origin: int, target: int, victim: int, rules: FlyingRules) -> None:
    own, enemy, kings, taken, jumper = play_hop(stage_of(game), origin, target, victim, rules)
    if not jumper:
        before = game.own, enemy | taken, game.kings
        game.ending = ending_after(before, (own, enemy, kings), game.ending, rules)
    game.quiet = game.quiet + 1 if game.kings & origin and not victim else 0
    if not game.quiet:
        game.repeats = 0
    _extend_path(game, origin, target, rules)
    if not jumper:
        own, enemy, kings = turned(enemy), turned(own), turned(kings)
        game.turn ^= 1
    game.own, game.enemy, game.kings, game.captured, game.jumper = own, enemy, kings, taken, jumper


@inline
def play(game: Record, action: int, rules: FlyingRules) -> None:
    """Play one legal hop, and leave the game to be judged."""
    origin, target, victim, _ = hop_squares(game.enemy, action, rules)
    _hop(game, origin, target, victim, rules)


@inline
def _remember(game: Record, history: Words) -> None:
    history[2 * game.quiet], history[2 * game.quiet + 1] = game.own, game.enemy


@inline
def advance(game: Record, history: Words, action: int, rules: FlyingRules) -> None:
    _remember(game, history)
    play(game, action, rules)
    judge(game, history, rules)


@kernel
def advance_move(game: Record, history: Words, move: int, rules: FlyingRules) -> None:
    """Play one legal whole move, or the rest of one, along the first path that makes it."""
    _remember(game, history)
    cursor = stack_words(CURSOR_WORDS)
    enter(cursor, 0, stage_of(game), hops_of(game))
    while next_move(cursor, rules) not in (move, 0):
        pass
    for depth in range(path_length(cursor)):
        origin, target, victim = path_hop(cursor, depth)
        _hop(game, origin, target, victim, rules)
    judge(game, history, rules)


@inline
def moves_of(game: Record, out: Any, rules: FlyingRules) -> int:
    return expand(stage_of(game), hops_of(game), out, rules)


@inline
def after_move(game: Record, move: int, rules: FlyingRules) -> Position:
    return play_move((game.own, game.enemy, game.kings), move, rules)


@kernel
def write_paths(games: Records, out: NDArray[np.uint8], moves: Words, rules: FlyingRules) -> int:
    """List every path of the first game, for as many as there is room. Returns how many there are.

    A row of `out` gets square numbers: the first, then each hop's victim (or 0) and target.
    """
    cursor, count = stack_words(CURSOR_WORDS), 0
    enter(cursor, 0, stage_of(games[0]), hops_of(games[0]))
    move = next_move(cursor, rules)
    while move:
        if count < len(moves):
            moves[count] = move
            out[count, 0] = index_of(path_hop(cursor, 0)[0], rules) + 1
            for depth in range(path_length(cursor)):
                _, target, victim = path_hop(cursor, depth)
                out[count, 2 * depth + 1] = index_of(victim, rules) + 1 if victim else 0
                out[count, 2 * depth + 2] = index_of(target, rules) + 1
        move, count = next_move(cursor, rules), count + 1
    return count
