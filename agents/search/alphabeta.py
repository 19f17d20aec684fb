"""Alpha-beta with a null window after the first move, move ordering and the draw rules.

Depth means what it does for `alphabeta:N`: N plies, then captures until the position is quiet.
Nothing is extended or reduced.
"""

from typing import Any

from agents.search.evaluator import evaluate
from agents.search.memory import WIN
from agents.search.table import AT_LEAST, AT_MOST, EXACT, hash_of, recalled, remember, settles
from checkers_env.kernels import (
    MAX_MOVES,
    Position,
    Record,
    Records,
    Words,
    captured_by,
    count_repeats,
    draw_by_rule,
    expand,
    first_action,
    inline,
    jumps,
    kernel,
    legal_hops,
    merit_index,
    origin_of,
    play_move,
    position_key,
    stack_words,
    take_most_promising,
)


@inline
def _leaf(search: Record, known: Words, position: Position, ply: int) -> int:
    """`known[2, K]` holds sorted hashes and their scores, for a network that runs in PyTorch."""
    if not search.batch_size:
        return evaluate(search, position, ply & 1)
    key = hash_of(position, 0)
    low, high = 0, known.shape[1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if known[0, middle] < key else (low, middle)
    if low < known.shape[1] and known[0, low] == key:
        return int(known[1, low])
    if search.wanted_count < search.batch_size:
        wanted = search.wanted[search.wanted_count]
        wanted[0], wanted[1], wanted[2], wanted[3] = key, position[0], position[1], position[2]
        search.wanted_count += 1
    return int(-search.guess if ply & 1 else search.guess)


@inline
def _must_stop(search: Record) -> bool:
    return bool(search.stop or 0 < search.batch_size == search.wanted_count)


@inline
def _is_draw(search: Record, key: int, ply: int, quiet: int) -> bool:
    rules, here = (search.rules[0], search.rules[1], search.rules[2]), search.root + ply
    repeats = count_repeats(key, search.path, max(here - quiet, 0), here) if rules[1] else 0
    # Whoever repeats a position of the line itself could as well repeat it again.
    if repeats and count_repeats(key, search.path, max(here - quiet, search.root), here):
        return True
    return draw_by_rule(repeats, quiet, rules) != 0


@inline
def quiet_after(move: int, kings: int, quiet: int) -> int:
    return quiet + 1 if kings & origin_of(move) and not captured_by(move) else 0


@inline
def _put_first(moves: Any, count: int, action: int) -> None:
    for index in range(count):
        if first_action(moves[index]) == action:
            moves[0], moves[index] = moves[index], moves[0]


@kernel
def negamax(
    search: Record,
    table: Records,
    known: Words,
    position: Position,
    quiet: int,
    depth: int,
    ply: int,
    alpha: int,
    beta: int,
) -> int:
    """The mover's score if it lies between `alpha` and `beta`, and otherwise a bound on it."""
    search.nodes += 1
    own, enemy, kings = position
    forced_capture, quiet_plies = search.rules[0], search.rules[2]
    forward, backward = legal_hops(own, enemy, kings, 0, forced_capture)
    if not forward | backward:
        return ply - WIN
    search.path[search.root + ply] = position_key(own, enemy)
    if quiet and _is_draw(search, position_key(own, enemy), ply, quiet):
        return 0

    best = -WIN
    if depth <= 0:
        forward, backward = jumps(own, enemy, kings, own)
        if not (forced_capture and forward | backward):
            best = _leaf(search, known, position, ply)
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
    best_move, guesses = moves[0], search.wanted_count
    for index in range(count):
        if index or not seen:
            take_most_promising(moves, index, count, search.merits, ply)
        move, floor = moves[index], max(alpha, best)
        after, calm = play_move(own, enemy, kings, move), quiet_after(move, kings, quiet)
        # Later moves are most likely worse, which a null window proves at less cost.
        ceiling = floor + 1 if index and depth > 2 else beta
        score = -negamax(search, table, known, after, calm, depth - 1, ply + 1, -ceiling, -floor)
        if ceiling <= score < beta:
            score = -negamax(search, table, known, after, calm, depth - 1, ply + 1, -beta, -floor)
        if _must_stop(search):
            return 0
        if score > best:
            best, best_move = score, move
        if best >= beta:
            search.merits[merit_index(move, ply)] += max(depth, 0) ** 2
            break
    if tabled and search.wanted_count == guesses:
        bound = AT_LEAST if best >= beta else EXACT if best > alpha else AT_MOST
        remember(entry, key, depth, ply, best, bound, first_action(best_move))
    return best


@kernel
def score_moves(
    memory: Records,
    table: Records,
    known: Words,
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
    search, (own, enemy, kings) = memory[0], position
    search.path[search.root] = position_key(own, enemy)
    ply = len(memory)  # a one that is not a literal: see `kernel`
    best = -WIN * ply
    for index in range(count):
        after = play_move(own, enemy, kings, moves[index])
        calm, floor = quiet_after(moves[index], kings, quiet), best - margin
        score = -negamax(search, table, known, after, calm, depth - 1, ply, -WIN * ply, -floor)
        if _must_stop(search):
            return index
        scores[index], best = score, max(best, score)
    return count
