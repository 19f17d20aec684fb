"""The engine's search: alpha-beta that spends its nodes on the lines that matter.

A win or loss that it finds is proven, because it never leaves out a move of the losing side.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import cgutils

from agents.endgames.lookup import Tables, value_by_rules
from agents.endgames.numbering import number_of
from agents.endgames.solving import value_of
from agents.evaluator import HIDDEN
from agents.search.engine.evaluator import MAX_SCORE, SCALE, evaluate
from agents.search.engine.table import (
    AT_LEAST,
    AT_MOST,
    BY_RULE,
    EXACT,
    LAST_STAMP,
    WIN,
    find_entry,
    prefetch,
    remember,
    settles,
    shifted,
)
from agents.search.exact.search import MAX_HISTORY, NO_DRAWS, is_draw, rules_of
from agents.search.exact.table import hash_of
from checkers_env.lowlevel import (
    HISTORY_SIZE,
    MAX_MOVES,
    Position,
    Record,
    Records,
    count_bits,
    expand,
    history_index,
    inline,
    jumps,
    kernel,
    legal_hops,
    legal_moves,
    play_move,
    position_key,
    quiet_after,
    stack_words,
    turn_board,
)

MAX_DEPTH = 64
MAX_PLIES = 127
_CACHED = 1 << 15
_HISTORY_LIMIT = 1 << 14
_WINDOW = SCALE // 50  # an aspiration window's first width, on each side
_MARGIN = SCALE // 10  # pruning begins so far outside the window
_AHEAD_CUT, _BEHIND_CUT = 4, 2  # and checks so much less deep
_LOG = np.log(np.arange(MAX_MOVES + 1).clip(1))

# The parts that benchmarks/engine.py can switch off, to judge each by a match.
PARTS = ("reductions", "pruning", "extensions", "aspiration", "lasting-table", "endgame-tables")
REDUCTIONS, PRUNING, EXTENSIONS, ASPIRATION, LASTING_TABLE, ENDGAME_TABLES = (
    1 << index for index in range(len(PARTS))
)

THREAD = [
    ("hidden", "i4", HIDDEN),
    ("rules", "i8", 3),
    ("parts", "i8"),
    ("pieces", "i8"),  # the endgame tables cover so many
    ("stamp", "i8"),
    ("game_stamp", "i8"),
    ("nodes", "i8"),
    ("checkpoint", "i8"),  # at so many nodes, ask `poll`
    ("poll", "i8"),  # the `id` of a function that gives the next checkpoint, or 0 to stop
    ("stop", "i8"),
    ("rule_draws", "i8"),  # counts the scores that rested on a draw by rule
    ("path", "i8", MAX_HISTORY + MAX_PLIES + 1),  # position keys: the game's, then the line's
    ("root", "i8"),  # the root's place in `path`
    ("history", "i8", HISTORY_SIZE),  # how well each side's actions have cut the search short
    ("cache", "i8", _CACHED),  # the evaluator's scores, in the low bits of their hashes
    # Row `ply` has the best line from that ply on, ended by a zero.
    ("line", "i8", (MAX_PLIES + 1, MAX_PLIES + 1)),
    # The root's moves, and by their place the score and the line. `order` has the best first.
    ("count", "i8"),
    ("moves", "i8", MAX_MOVES),
    ("order", "i8", MAX_MOVES),
    ("scores", "i8", MAX_MOVES),
    ("lines", "i8", (MAX_MOVES, MAX_PLIES + 1)),
    ("depth", "i8"),  # of the best move's score
]


class Search(NamedTuple):
    thread: Record
    weights: Records
    table: Records
    endgames: Tables


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _ask_python(typing_context: Any, function_id: Any) -> Any:
    """The whole number that a Python function returns. What it raises, the kernel raises.

    So a search needs no second thread to hear the clock and Ctrl-C.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        answer = python.call_function_objargs(builder.inttoptr(args[0], python.pyobj), [])
        with builder.if_then(cgutils.is_null(builder, answer), likely=False):
            python.gil_release(gil)
            context.call_conv.return_exc(builder)
        number = python.long_as_longlong(answer)
        python.decref(answer)
        python.gil_release(gil)
        return number

    return types.int64(types.int64), generate


@inline
def _static_score(search: Search, position: Position, key: int, ply: int) -> int:
    cache, slot = search.thread.cache, key & _CACHED - 1
    if (cache[slot] ^ key) >> 16:
        score = evaluate(search.thread, search.weights, position, ply & 1)
        cache[slot] = key & ~0xFFFF | score + 0x8000
    return int((cache[slot] & 0xFFFF) - 0x8000)


@inline
def _endgame_score(search: Search, position: Position, quiet: int, ply: int) -> int:
    thread, number = search.thread, number_of(position)
    plies = int(search.endgames.plies[number])
    value = value_of(plies)
    if quiet and value != value_by_rules(search.endgames, number, 0, quiet, rules_of(thread)):
        return 0
    return value * (WIN - ply - plies)


@inline
def _credit(thread: Record, move: int, ply: int, bonus: int) -> None:
    """Counts near their limit move less, so old lessons fade."""
    index = history_index(move, ply, NO_DRAWS)
    thread.history[index] += bonus - thread.history[index] * abs(bonus) // _HISTORY_LIMIT


@inline
def take_best(ranks: Any, start: int, count: int) -> int:
    """Swap the highest of `ranks[start:count]` to `start`. Its low byte is a move's place."""
    best = start
    for index in range(start + 1, count):
        best = index if ranks[index] > ranks[best] else best
    ranks[start], ranks[best] = ranks[best], ranks[start]
    return int(ranks[start] & 0xFF)


@inline
def _is_threatened(position: Position) -> bool:
    own, enemy, kings = turn_board(position[0], position[1], position[2])
    forward, backward = jumps(own, enemy, kings, own)
    return forward | backward != 0


@inline
def _reduction(depth: int, index: int, rank: int, doubt: float) -> int:
    """How many plies less deep a quiet move is tried first, by its place and its history."""
    plies = 0.5 + _LOG[depth] * _LOG[index + 1] - (rank >> 8) / _HISTORY_LIMIT + doubt
    return max(min(int(plies), depth - 1), 0)


@inline
def _write_line(out: Any, move: int, rest: Any) -> None:
    out[0] = move
    for index in range(MAX_PLIES):
        out[index + 1] = rest[index]
        if not rest[index]:
            break


@kernel
def negamax(
    search: Search, position: Position, quiet: int, depth: int, ply: int, alpha: int, beta: int
) -> int:
    """The mover's score if it lies between `alpha` and `beta`, and otherwise a bound on it."""
    thread, (own, enemy, kings) = search.thread, position
    if thread.nodes >= thread.checkpoint:
        thread.checkpoint = _ask_python(thread.poll)
        thread.stop = not thread.checkpoint
        if thread.stop:
            return 0
    thread.nodes += 1
    principal = beta - alpha > 1
    if principal:
        thread.line[ply, 0] = 0

    forced_capture, quiet_plies = thread.rules[0], thread.rules[2]
    forward, backward = legal_hops(own, enemy, kings, 0, forced_capture)
    if not forward | backward:
        return ply - WIN
    thread.path[thread.root + ply] = position_key(own, enemy)
    if quiet and is_draw(thread, position_key(own, enemy), ply, quiet):
        thread.rule_draws += 1
        return 0
    # After a quiet move the game's past may hold a repetition, which the tables cannot see.
    covered = count_bits(own | enemy) <= thread.pieces
    if covered and (not quiet or depth <= 0):
        return _endgame_score(search, position, quiet, ply)

    key, best = hash_of(position, 0), -WIN
    captures = jumps(own, enemy, kings, own)
    can_capture, extending = captures[0] | captures[1] != 0, thread.parts & EXTENSIONS
    if ply == MAX_PLIES:
        return _static_score(search, position, key, ply)
    at_leaf = depth <= 0 and not (forced_capture and can_capture)
    if at_leaf and not (extending and depth == 0 and _is_threatened(position)):
        best = _static_score(search, position, key, ply)
        if best >= beta or not can_capture:
            return best
        forward, backward = captures

    # Once the limit on quiet plies is in sight, the count is part of the position.
    near_limit = quiet and 0 < quiet_plies <= quiet + depth + 2
    table_key = hash_of(position, quiet) if near_limit else key
    tabled, hint, rule_draws = depth > 0 and not covered, -1, thread.rule_draws
    if tabled:
        prefetch(search.table, table_key)  # it arrives while the evaluator works
    calm_node = tabled and not can_capture
    judged = calm_node and not principal and abs(beta) + _MARGIN < MAX_SCORE
    static = _static_score(search, position, key, ply) if judged else alpha
    if tabled:
        entry = find_entry(search.table, table_key, thread.game_stamp, thread.stamp)
        if entry.key == table_key and entry.stamp >= thread.game_stamp:
            hint, score = entry.move, shifted(entry.score, -ply)
            if not principal and settles(entry, thread.stamp, depth, score >= beta):
                thread.rule_draws += entry.bound & BY_RULE
                return score

    # Well ahead or well behind, a shallower search only has to confirm it.
    high, low, pruning = beta + _MARGIN, alpha - _MARGIN, thread.parts & PRUNING
    if pruning and static >= high:
        score = negamax(search, position, quiet, max(depth - _AHEAD_CUT, 0), ply, high - 1, high)
        if score >= high:
            return score if score > MAX_SCORE else score - _MARGIN
    elif pruning and static <= low and depth > 1:
        score = negamax(search, position, quiet, max(depth - _BEHIND_CUT, 1), ply, low, low + 1)
        if score <= low:
            return score if score < -MAX_SCORE else score + _MARGIN

    reducing = thread.parts & REDUCTIONS and tabled
    if reducing and hint < 0 and depth > 3:  # no earlier search thought this position worth a visit
        depth -= 1
    doubt = -0.8 if principal else 0.8 if static < alpha - _MARGIN // 4 else 0.0
    moves, ranks = stack_words(MAX_MOVES), stack_words(MAX_MOVES)
    count = expand(own, enemy, kings, forward, backward, moves)
    for index in range(count):
        promise = thread.history[history_index(moves[index], ply, NO_DRAWS)]
        ranks[index] = (2 * _HISTORY_LIMIT if index == hint else promise) << 8 | index
    best_place, floor = hint, max(alpha, best)
    for index in range(count):
        place = take_best(ranks, index, count)
        move = moves[place]
        after, calm = play_move(own, enemy, kings, move), quiet_after(move, kings, quiet)
        # Later moves are most likely worse. Each try costs more, and runs only if they are not.
        score = floor + 1
        late = reducing and calm_node and index
        if cut := _reduction(depth, index, ranks[index], doubt) if late else 0:
            score = -negamax(search, after, calm, depth - 1 - cut, ply + 1, -floor - 1, -floor)
        if score > floor and (index or not principal):
            score = -negamax(search, after, calm, depth - 1, ply + 1, -floor - 1, -floor)
        if score > floor and principal:  # a window of one would not pass for the principal line
            score = -negamax(search, after, calm, depth - 1, ply + 1, -beta - 1, -floor)
        if thread.stop:
            return 0
        best = max(best, score)
        if score > floor:
            floor, best_place = score, place
            if principal:
                _write_line(thread.line[ply], move, thread.line[ply + 1])
        if score >= beta:
            for tried in range(index + 1 if calm_node else 0):
                bonus = min(200 * depth * depth, 2048) * (1 if tried == index else -1)
                _credit(thread, moves[ranks[tried] & 0xFF], ply, bonus)
            break

    if tabled:
        bound = AT_LEAST if best >= beta else EXACT if best > alpha else AT_MOST
        bound |= BY_RULE * (thread.rule_draws != rule_draws)
        entry = find_entry(search.table, table_key, thread.game_stamp, thread.stamp)
        remember(entry, table_key, thread.stamp, depth, shifted(best, ply), bound, best_place)
    return best


@inline
def score_moves(
    search: Search, position: Position, quiet: int, depth: int, margin: int, count: int
) -> None:
    """Score `thread.moves[:count]`: exactly if within `margin` of the best, else from above."""
    thread, (own, enemy, kings) = search.thread, position
    ply, best = count_bits(1), -WIN
    for index in range(count):
        move = thread.moves[index]
        after, calm = play_move(own, enemy, kings, move), quiet_after(move, kings, quiet)
        ceiling = WIN * ply if best < -MAX_SCORE else margin - min(best, MAX_SCORE)
        thread.scores[index] = -negamax(search, after, calm, depth - 1, ply, -WIN * ply, ceiling)
        best = max(best, thread.scores[index])


@kernel
def forget(search: Search) -> None:
    """Begin a new game, with nothing known from earlier searches."""
    thread = search.thread
    if thread.stamp > LAST_STAMP // 2:
        thread.stamp = 0
        for index in range(len(search.table)):
            search.table[index].stamp = 0
    thread.game_stamp = thread.stamp + 1
    thread.history[:] = 0


@kernel
def deepen(search: Search, position: Position, quiet: int, depth: int, lines: int) -> None:
    """Search the root's moves to `depth`, until the best `lines` of them have exact scores.

    The best of the last depth go first, so even part of a depth improves on it.
    """
    thread, (own, enemy, kings) = search.thread, position
    thread.path[thread.root] = position_key(own, enemy)
    if depth == 1:
        thread.stamp += 1
        for place in range(thread.count):
            thread.order[place] = place
    order, scores, ply = thread.order, thread.scores, count_bits(1)  # no literal: see `kernel`
    covered = count_bits(own | enemy) <= thread.pieces
    may_reduce = thread.parts & REDUCTIONS and depth > 3 and not covered
    for index in range(thread.count):
        place = order[index]
        move = thread.moves[place]
        after, calm = play_move(own, enemy, kings, move), quiet_after(move, kings, quiet)
        window = _WINDOW if thread.parts & ASPIRATION and depth > 3 else 2 * WIN
        floor, guess = -WIN * ply, scores[place]
        if index >= lines:
            floor = guess = scores[order[lines - 1]]
            score = floor + 1
            if may_reduce and index > lines:
                score = -negamax(search, after, calm, depth - 2, ply, -floor - 1, -floor)
            if score > floor:
                score = -negamax(search, after, calm, depth - 1, ply, -floor - 1, -floor)
            if thread.stop:
                return
            if score <= floor:
                continue
        alpha, beta = max(guess - window, floor), min(guess + window, WIN)
        while True:
            score = -negamax(search, after, calm, depth - 1, ply, -beta, -alpha)
            if thread.stop:
                return
            window *= 2
            if score >= beta:
                beta = min(score + window, WIN)
            elif floor < score <= alpha:
                alpha = max(score - window, floor)
            else:
                break
        if score > floor:
            scores[place], thread.depth = score, depth
            _write_line(thread.lines[place], move, thread.line[ply])
            while index and (index >= lines or scores[order[index - 1]] < score):
                order[index], order[index - 1] = order[index - 1], place
                index -= 1


@kernel
def cannot_lose(search: Search, position: Position, quiet: int, depth: int, ply: int) -> int:
    """Who is proven not to lose: bit 0 for the mover, bit 1 for the other player.

    It gives up at `thread.checkpoint` nodes.
    """
    thread, (own, enemy, kings) = search.thread, position
    moves = stack_words(MAX_MOVES)
    count = legal_moves(own, enemy, kings, thread.rules[0], moves)
    thread.path[thread.root + ply] = position_key(own, enemy)
    if not ply:  # the root may be in mid-jump
        count = thread.count
        for index in range(count):
            moves[index] = thread.moves[index]
    elif not count:
        return 2
    elif quiet and is_draw(thread, position_key(own, enemy), ply, quiet):
        return 3
    elif count_bits(own | enemy) <= thread.pieces:
        score = _endgame_score(search, position, quiet, ply)
        return (score >= 0) + 2 * (score <= 0)
    thread.nodes += 1
    if not depth or ply == MAX_PLIES or thread.nodes >= thread.checkpoint:
        return 0
    mover, other = 0, 2
    for index in range(count):
        after = play_move(own, enemy, kings, moves[index])
        calm = quiet_after(moves[index], kings, quiet)
        safe = cannot_lose(search, after, calm, depth - (count > 1), ply + 1)
        mover, other = mover | safe >> 1, other & safe << 1
        if mover and not other:
            break
    return mover | other
