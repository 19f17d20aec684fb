"""The built-in opponents. They are yardsticks: their values must never change."""

from typing import Any

from checkers_env.core.chance import below
from checkers_env.core.game import Record, Records, moves_of
from checkers_env.core.intrinsics import count_bits, stack_words
from checkers_env.core.jit import inline, kernel
from checkers_env.core.moves import MAX_MOVES, captured_by, expand, first_action, play_move
from checkers_env.core.rules import ACTIONS, jumps, legal_hops

# A level names an opponent. Levels above zero are the depths of alpha-beta.
RANDOM, GREEDY = -1, 0
MAX_DEPTH = 12

MAN, KING = 100, 130
WIN = 100_000  # less the plies that it takes
MERITS = 2 * ACTIONS  # for each side, how well each action has cut the search short so far


@inline
def _material(pieces: int, kings: int) -> int:
    return MAN * count_bits(pieces) + (KING - MAN) * count_bits(pieces & kings)


@inline
def _forget(merits: Any) -> None:
    for index in range(MERITS):
        merits[index] = 0


@inline
def merit_index(move: int, ply: int) -> int:
    return (ply & 1) * ACTIONS + first_action(move)


@inline
def take_most_promising(moves: Any, start: int, count: int, merits: Any, ply: int) -> int:
    """Swap the move whose first action has the most merit to `moves[start]`, and return it."""
    best, most = start, -1
    for index in range(start, count):
        promise = merits[merit_index(moves[index], ply)]
        if promise > most:
            best, most = index, promise
    move: int = moves[best]
    moves[best], moves[start] = moves[start], move
    return move


@kernel
def _negamax(
    position: tuple[int, int, int],
    forced_capture: int,
    depth: int,
    ply: int,
    alpha: int,
    beta: int,
    merits: Any,
) -> int:
    own, enemy, kings = position
    forward, backward = legal_hops(own, enemy, kings, 0, forced_capture)
    if not forward | backward:
        return ply - WIN
    best = -WIN
    if depth <= 0:
        forward, backward = jumps(own, enemy, kings, own)
        if not (forced_capture and forward | backward):
            best = _material(own, kings) - _material(enemy, kings)
            if best >= beta or not forward | backward:
                return best

    moves = stack_words(MAX_MOVES)
    count = expand(own, enemy, kings, forward, backward, moves)
    for index in range(count):
        move = take_most_promising(moves, index, count, merits, ply)
        after = play_move(own, enemy, kings, move)
        floor = max(alpha, best)
        best = max(
            best, -_negamax(after, forced_capture, depth - 1, ply + 1, -beta, -floor, merits)
        )
        if best >= beta:
            merits[merit_index(move, ply)] += max(depth, 0) ** 2
            break
    return best


@inline
def _value(
    game: Record, move: int, forced_capture: int, level: int, floor: int, merits: Any
) -> int:
    """What `move` is worth to this opponent: exactly, if it is worth more than `floor`."""
    if level == GREEDY:
        return count_bits(captured_by(move))
    after = play_move(game.own, game.enemy, game.kings, move)
    ply = count_bits(1)  # a one that is not a literal: see `kernel`
    return -_negamax(after, forced_capture, level - 1, ply, -WIN * ply, -floor, merits)


@kernel
def choose_move(game: Record, forced_capture: int, level: int, dice: Record) -> int:
    """The move of the opponent `level`, in a game that has one."""
    moves = stack_words(MAX_MOVES)
    count = moves_of(game, moves)
    if level == RANDOM or count == 1:
        return int(moves[below(dice, count)])
    merits = stack_words(MERITS)
    _forget(merits)
    best, best_value = 0, -WIN
    # The first of the best, in a random order, is a fair draw among them.
    for left in range(count, 0, -1):
        index = below(dice, left)
        move, moves[index] = moves[index], moves[left - 1]
        value = _value(game, move, forced_capture, level, best_value, merits)
        if value > best_value:
            best, best_value = move, value
    return best


@kernel
def choose_for_first(games: Records, forced_capture: int, level: int, dice: Records) -> int:
    return choose_move(games[0], forced_capture, level, dice[0])


@kernel
def value_for_first(games: Records, move: int, forced_capture: int, level: int) -> int:
    merits = stack_words(MERITS)
    _forget(merits)
    return _value(games[0], move, forced_capture, level, -WIN * count_bits(1), merits)
