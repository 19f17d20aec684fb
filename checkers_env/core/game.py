"""A game in progress: whose turn it is, the draw rules, and how it ends.

Games live in rows of two arrays: `games[N]` of `GAME` records, and `history[N, capacity]`.
`history[i, :quiet]` lists the positions since the last capture or move of a man, oldest first,
without the present one. No earlier position can come back. The caller keeps `capacity` above
`quiet`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers_env.core.intrinsics import count_bits, lowest_bit, pick
from checkers_env.core.jit import inline, kernel
from checkers_env.core.moves import (
    NO_MOVE,
    add_hop,
    captured_by,
    direction_of,
    expand,
    origin_of,
)
from checkers_env.core.rules import hop_squares, legal_hops, play_hop, turn_board

Record = Any  # one element of a structured array; kernels read its fields as attributes
Records = NDArray[Any]
Words = NDArray[np.int64]
RuleSet = tuple[int, int, int]  # forced_capture, repetitions, quiet_plies; 0 is off

GAME = np.dtype(
    [
        ("own", np.int64),
        ("enemy", np.int64),
        ("kings", np.int64),
        ("jumper", np.int64),  # the piece that must go on jumping, or 0
        ("turn", np.int64),  # 0 Black, 1 White
        ("quiet", np.int64),  # plies since the last capture or move of a man
        ("move", np.int64),  # the move under way or else the last one, in its own mover's frame
        # The rest follows from the above, and `judge` fills it in.
        ("forward", np.int64),  # the legal actions
        ("backward", np.int64),
        ("repeats", np.int64),  # earlier occurrences of this position
        ("termination", np.int64),
    ]
)

ONGOING, NO_MOVES, REPETITION, QUIET_MOVES, FORFEIT = range(5)
NOBODY = -1


@inline
def position_key(own: int, enemy: int) -> int:
    """Names a position exactly within a run of quiet plies, where the men stand still."""
    return own << 32 | enemy


@inline
def count_repeats(key: int, history: Words, oldest: int, newest: int) -> int:
    """How often `key` stands in `history[oldest:newest]` with the same player to move."""
    repeats = 0
    ply = newest - 4  # it takes four plies to come back
    while ply >= oldest:
        if history[ply] == key:
            repeats += 1
        ply -= 2
    return repeats


@inline
def draw_by_rule(repeats: int, quiet: int, rules: RuleSet) -> int:
    _, repetitions, quiet_plies = rules
    if repetitions and repeats + 1 >= repetitions:
        return REPETITION
    if quiet_plies and quiet >= quiet_plies:
        return QUIET_MOVES
    return ONGOING


@inline
def judge(game: Record, history: Words, rules: RuleSet) -> None:
    """Work out the legal actions, and whether the game is over."""
    forced_capture, repetitions, _ = rules
    forward, backward = legal_hops(game.own, game.enemy, game.kings, game.jumper, forced_capture)
    game.forward, game.backward = forward, backward
    key = position_key(game.own, game.enemy)
    game.repeats = count_repeats(key, history, 0, game.quiet) if repetitions else 0
    if forward | backward:
        game.termination = draw_by_rule(game.repeats, game.quiet, rules)
    else:
        game.termination = NO_MOVES


@inline
def winner_of(termination: int, turn: int) -> int:
    return 1 - turn if termination == NO_MOVES or termination == FORFEIT else NOBODY  # noqa: SIM109


@inline
def is_legal(game: Record, action: int) -> bool:
    word: int = pick(action < 64, game.forward, game.backward)
    return word >> (action & 63) & 1 != 0


@inline
def advance(game: Record, history: Words, action: int, rules: RuleSet) -> None:
    """Play one legal hop."""
    origin, _, captured = hop_squares(game.enemy, action)
    history[game.quiet] = position_key(game.own, game.enemy)  # it counts only if the hop is quiet
    game.quiet = pick(captured, 0, pick(game.kings & origin, game.quiet + 1, 0))
    game.move = add_hop(pick(game.jumper, game.move, NO_MOVE), game.enemy, action)
    own, enemy, kings, game.jumper = play_hop(game.own, game.enemy, game.kings, action)
    if not game.jumper:
        own, enemy, kings = turn_board(own, enemy, kings)
        game.turn ^= 1
    game.own, game.enemy, game.kings = own, enemy, kings
    judge(game, history, rules)


@kernel
def advance_move(game: Record, history: Words, move: int, rules: RuleSet) -> None:
    """Play one legal whole move, or the rest of one."""
    piece = origin_of(move)
    for hop in range(max(1, count_bits(captured_by(move)))):
        advance(game, history, 32 * direction_of(move, hop) + lowest_bit(piece), rules)
        piece = game.jumper


@inline
def moves_of(game: Record, out: Any) -> int:
    """Write the legal moves, or in mid-jump the ways to finish. Returns how many."""
    return expand(game.own, game.enemy, game.kings, game.forward, game.backward, out)


# Entry points for Python, which cannot hand a single record to a kernel cheaply.


@kernel
def judge_all(games: Records, history: Words, rules: RuleSet) -> None:
    for row in range(len(games)):
        judge(games[row], history[row], rules)


@kernel
def advance_first(games: Records, history: Words, action: int, rules: RuleSet) -> None:
    advance(games[0], history[0], action, rules)


@kernel
def moves_of_first(games: Records, out: Words) -> int:
    return moves_of(games[0], out)


def copy_of(records: Records) -> Records:
    """`records.copy()` for contiguous records, which NumPy would copy field by field."""
    return records.view(np.int64).copy().view(records.dtype)


def with_capacity(history: Words, capacity: int) -> Words:
    """`history`, or a wider copy if it holds fewer than `capacity` plies a game."""
    missing = capacity - history.shape[1]
    return np.pad(history, ((0, 0), (0, missing))) if missing > 0 else history
