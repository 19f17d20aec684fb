"""The exact search: alpha-beta with a null window after the first move, and the draw rules.

Depth means what it does for `alphabeta:N`: N plies, then captures until the position is quiet.
Nothing is extended or reduced.
"""

from typing import Any, NamedTuple

from agents.search.exact.leaves import evaluate, look_up
from agents.search.exact.table import (
    AT_LEAST,
    AT_MOST,
    EXACT,
    WIN,
    hash_of,
    recalled,
    remember,
    settles,
)
from checkers_env.lowlevel import (
    HISTORY_SIZE,
    MAX_MOVES,
    AmericanRules,
    Position,
    Record,
    Records,
    Words,
    count_bits,
    count_repeats,
    draw_by_rule,
    expand,
    first_action,
    history_index,
    inline,
    jumps,
    kernel,
    legal_hops,
    play_move,
    position_key,
    quiet_after,
    stack_words,
    take_best,
)

MAX_DEPTH = 40
MAX_PLIES = MAX_DEPTH + 32  # past its depth, each ply takes a piece
MAX_HISTORY = 200  # plies of the game that a search looks back for repetitions

NO_DRAWS = AmericanRules(1, 0, 0)  # for kernels that only need to know the game

THREAD = [
    ("rules", "i8", 3),
    ("history", "i8", HISTORY_SIZE),  # the history heuristic's counts
    ("path", "i8", MAX_HISTORY + MAX_PLIES),  # position keys: the game's, then the line's
    ("root", "i8"),  # the root's place in `path`
    ("nodes", "i8"),
    ("stop", "i8"),  # another thread may set it
]


class Search(NamedTuple):
    """What a search reads and writes. `batch` and `known` serve a network that runs in PyTorch."""

    thread: Record
    weights: Records
    table: Records
    batch: Record
    known: Words


@inline
def _must_stop(search: Search) -> bool:
    return bool(search.thread.stop or 0 < search.batch.size == search.batch.count)


@inline
def rules_of(thread: Record) -> AmericanRules:
    return AmericanRules(thread.rules[0], thread.rules[1], thread.rules[2])


@inline
def is_draw(thread: Record, key: int, ply: int, quiet: int) -> bool:
    rules, here = rules_of(thread), thread.root + ply
    repeats = count_repeats(key, thread.path, max(here - quiet, 0), here) if rules[1] else 0
    # Whoever repeats a position of the line itself could as well repeat it again.
    if repeats and count_repeats(key, thread.path, max(here - quiet, thread.root), here):
        return True
    return draw_by_rule(repeats, quiet, rules) != 0


@inline
def _put_first(moves: Any, count: int, action: int) -> None:
    for index in range(count):
        if first_action(moves[index]) == action:
            moves[0], moves[index] = moves[index], moves[0]


@kernel
def negamax(
    search: Search,
    position: Position,
    quiet: int,
    depth: int,
    ply: int,
    alpha: int,
    beta: int,
) -> int:
    """The mover's score if it lies between `alpha` and `beta`, and otherwise a bound on it."""
    thread, weights, table, batch, known = search
    thread.nodes += 1
    own, enemy, kings = position
    forced_capture, quiet_plies = thread.rules[0], thread.rules[2]
    forward, backward = legal_hops(own, enemy, kings, 0, forced_capture)
    if not forward | backward:
        return ply - WIN
    thread.path[thread.root + ply] = position_key(own, enemy)
    if quiet and is_draw(thread, position_key(own, enemy), ply, quiet):
        return 0

    best = -WIN
    if depth <= 0:
        forward, backward = jumps(own, enemy, kings, own)
        if not (forced_capture and forward | backward):
            if batch.size:
                best = look_up(batch, known, position, ply & 1)
            else:
                best = evaluate(thread, weights, position, ply & 1)
            if best >= beta or not forward | backward:
                return best

    # Once the limit on quiet plies is in sight, the count is part of the position.
    key = hash_of(position, quiet if 0 < quiet_plies <= quiet + depth else 0)
    entry = table[key & len(table) - 1]
    tabled = depth > 0 and len(table) > 1
    seen = tabled and entry.key == key
    if seen and settles(entry, depth, ply, alpha, beta):
        return recalled(entry, ply)

    moves = stack_words(MAX_MOVES)
    count = expand(own, enemy, kings, forward, backward, moves)
    if seen:
        _put_first(moves, count, entry.action)
    best_move, guesses = moves[0], batch.count
    for index in range(count):
        if index or not seen:
            take_best(moves, index, count, thread.history, ply, NO_DRAWS)
        move, floor = moves[index], max(alpha, best)
        after, calm = play_move(own, enemy, kings, move), quiet_after(move, kings, quiet)
        # Later moves are most likely worse, which a null window proves at less cost.
        ceiling = floor + 1 if index and depth > 2 else beta
        score = -negamax(search, after, calm, depth - 1, ply + 1, -ceiling, -floor)
        if ceiling <= score < beta:
            score = -negamax(search, after, calm, depth - 1, ply + 1, -beta, -floor)
        if _must_stop(search):
            return 0
        if score > best:
            best, best_move = score, move
        if best >= beta:
            thread.history[history_index(move, ply, NO_DRAWS)] += max(depth, 0) ** 2
            break
    if tabled and batch.count == guesses:
        bound = AT_LEAST if best >= beta else EXACT if best > alpha else AT_MOST
        remember(entry, key, depth, ply, best, bound, first_action(best_move))
    return best


@kernel
def score_moves(
    search: Search,
    position: Position,
    quiet: int,
    depth: int,
    margin: int,
    moves: Any,
    count: int,
    scores: Any,
) -> int:
    """Score `moves[:count]` in order: exactly if within `margin` of the best, else from above.

    Returns how many were scored before the search had to stop.
    """
    thread, (own, enemy, kings) = search.thread, position
    thread.path[thread.root] = position_key(own, enemy)
    ply = count_bits(1)  # a one that is not a literal: see `kernel`
    best = -WIN * ply
    for index in range(count):
        after = play_move(own, enemy, kings, moves[index])
        calm, floor = quiet_after(moves[index], kings, quiet), best - margin
        score = -negamax(search, after, calm, depth - 1, ply, -WIN * ply, -floor)
        if _must_stop(search):
            return index
        scores[index], best = score, max(best, score)
    return count
