"""What the alpha-beta searches know of a game: its root, its draw rules and its hashes."""

from collections.abc import Iterable

import numpy as np

from checkers_env import Board, Move
from checkers_env.lowlevel import (
    MOVE_ROOM,
    NO_LIMIT,
    Position,
    Record,
    Records,
    RuleSet,
    Words,
    arrays_of,
    count_repeats,
    draw_by_rule,
    inline,
    kernel,
    options_of,
    pack_rules,
    rulebook,
    scramble,
    words_from,
)

Counts = tuple[int, int]  # the quiet plies, and the plies that an ending with a limit has lasted

MAX_PLIES = 127  # in a line
MAX_HISTORY = 200  # plies of the game that a search looks back for repetitions

# The fields of a search's thread that describe its root.
ROOT = [
    ("position", "i8", 3),
    ("counts", "i8", 2),
    ("path", "i8", MAX_HISTORY + MAX_PLIES + 1),  # position keys: the game's, then the line's
    ("root", "i8"),  # the root's place in `path`
    ("count", "i8"),
    ("moves", "i8", MOVE_ROOM),
]


@inline
def set_root(thread: Record, game: Record, history: Words, past: int, rules: RuleSet) -> None:
    """Make `game` the root. The search will know the last `past` of its quiet plies."""
    position = game.own, game.enemy, game.kings
    for index in range(3):
        thread.position[index] = position[index]
    thread.counts[0] = game.quiet
    thread.counts[1] = rulebook.ending_count(game, rules)
    thread.root = min(past, MAX_HISTORY)
    for index in range(thread.root):
        thread.path[index] = rulebook.past_key(history, game.quiet - thread.root + index, rules)
    thread.path[thread.root] = rulebook.key_of(position, rules)
    thread.count = rulebook.moves_of(game, words_from(thread.moves, 0), rules)


@kernel
def _set_first(thread: Record, games: Records, history: Words, rules: RuleSet) -> None:
    set_root(thread, games[0], history[0], games[0].quiet, rules)


def set_board(thread: Record, board: Board) -> RuleSet:
    """Make `board` the root. Returns its rules."""
    rules = pack_rules(board.rules, board.variant)
    _set_first(thread, *arrays_of(board), rules)
    return rules


def moves_along(board: Board, words: Iterable[int]) -> list[Move]:
    """A line of packed moves, as the moves of `board` and of those that follow it."""
    board = board.copy()
    moves: list[Move] = []
    for word in words:
        if moves:
            board.push(moves[-1])
        moves.append(next(option.move for option in options_of(board) if option.word == word))
    return moves


@inline
def root_of(thread: Record) -> tuple[Position, Counts]:
    position = thread.position[0], thread.position[1], thread.position[2]
    return position, (thread.counts[0], thread.counts[1])


@inline
def play(position: Position, counts: Counts, move: int, rules: RuleSet) -> tuple[Position, Counts]:
    quiet, ending = counts
    after = rulebook.play_move(position, move, rules)
    quiet = quiet + 1 if rulebook.is_quiet_move(position, move, rules) else 0
    return after, (quiet, rulebook.ending_after(position, after, ending, rules))


@inline
def plies_left(position: Position, counts: Counts, rules: RuleSet) -> int:
    """How long the counts that are running let the game go on."""
    quiet, ending = counts
    by_quiet = rules.quiet_plies - quiet if rules.quiet_plies and quiet else NO_LIMIT
    return min(by_quiet, rulebook.ending_left(position, ending, rules) if ending else NO_LIMIT)


@inline
def is_draw(thread: Record, position: Position, counts: Counts, ply: int, rules: RuleSet) -> bool:
    """Whether a rule draws the game here. It also notes the position in `thread.path`."""
    quiet, ending = counts
    key = rulebook.key_of(position, rules)
    here = thread.root + ply
    thread.path[here] = key
    if ending and rulebook.ending_left(position, ending, rules) <= 0:
        return True
    if not quiet:
        return False
    oldest = max(here - quiet, 0)
    repeats = count_repeats(key, thread.path, oldest, here) if rules.repetitions else 0
    # Whoever repeats a position of the line itself could as well repeat it again.
    if repeats and count_repeats(key, thread.path, max(oldest, thread.root), here):
        return True
    return draw_by_rule(repeats, quiet, rules) != 0


@inline
def hash_of(position: Position, rules: RuleSet) -> int:
    return _hash(position, 0, rules)


@inline
def table_key(position: Position, counts: Counts, horizon: int, rules: RuleSet) -> int:
    """A hash that includes each count that could run out within `horizon` plies."""
    quiet, ending = counts
    key = _hash(position, quiet if 0 < rules.quiet_plies <= quiet + horizon else 0, rules)
    if ending and rulebook.ending_left(position, ending, rules) <= horizon:
        return key ^ int(np.int64(scramble(np.uint64(ending))))
    return key


@inline
def _hash(position: Position, salt: int, rules: RuleSet) -> int:
    sides = scramble(np.uint64(rulebook.key_of(position, rules)))
    rest = position[2] | salt << rulebook.square_bits(rules)
    return int(np.int64(scramble(sides ^ np.uint64(rest))))


@inline
def from_ply(score: int, plies: int, most: int) -> int:
    """A score beyond `most` is a win, whose distance is counted `plies` further down the line."""
    return score + plies if score > most else score - plies if score < -most else score
