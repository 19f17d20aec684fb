"""Reading the solved tables."""

from typing import NamedTuple

import numpy as np

from agents.endgames.numbering import is_possible, number_of, numbering_of, position_of
from agents.endgames.solving import DRAWN, Bytes, value_of
from checkers_env.lowlevel import (
    MAX_MOVES,
    Position,
    Record,
    Records,
    RuleSet,
    Words,
    draw_by_rule,
    inline,
    kernel,
    rulebook,
    stack_words,
)
from checkers_env.variants import AMERICAN


class Tables(NamedTuple):
    """By a position's number. `solving` says what they hold."""

    plies: Bytes
    stretch: Bytes
    numbering: Record = numbering_of(AMERICAN)


NO_TABLES = Tables(np.zeros(0, np.uint8), np.zeros(0, np.uint8))


@inline
def result_of(tables: Tables, position: Position, quiet: int, rules: RuleSet) -> tuple[int, int]:
    """The value for the mover after `quiet` quiet plies, and the plies to the end: 0 in a draw."""
    number = number_of(position, tables.numbering)
    value = _value_by_rules(tables, number, 0, quiet, rules)
    return value, int(tables.plies[number]) if value else 0


@inline
def _value_by_rules(tables: Tables, number: int, repeats: int, quiet: int, rules: RuleSet) -> int:
    """+1, 0 or -1 for the mover, in a game that has come so near to a draw by rule."""
    plies = tables.plies[number]
    value = value_of(plies)
    if value and plies and draw_by_rule(repeats, quiet + int(tables.stretch[number]) - 1, rules):
        return 0
    return value


@kernel
def number_after(games: Records, move: int, numbering: Record, rules: RuleSet) -> int:
    """The number of the first game's position, or with a `move` of the one that it leads to."""
    game = games[0]
    if move:
        return number_of(rulebook.after_move(game, move, rules), numbering)
    return number_of((game.own, game.enemy, game.kings), numbering)


@kernel
def best_move(games: Records, history: Words, tables: Tables, rules: RuleSet) -> int:
    """The place of the best among the first game's moves, given how near it is to a draw by rule.

    The second game is overwritten, and `history` has room for one more ply.
    """
    moves = stack_words(MAX_MOVES)
    best = 0
    most = -4 * DRAWN
    for index in range(rulebook.moves_of(games[0], moves, rules)):
        games[1] = games[0]
        after = games[1]
        rulebook.advance_move(after, history, moves[index], rules)
        number = number_of((after.own, after.enemy, after.kings), tables.numbering)
        plies = int(tables.plies[number])
        merit = -2 * DRAWN * _value_by_rules(tables, number, after.repeats, after.quiet, rules)
        merit -= value_of(plies) * (DRAWN - plies)  # win fast, and lose slowly
        if merit > most:
            best = index
            most = merit
    return best


@kernel
def keep_critical(numbers: Words, tables: Tables, rules: RuleSet) -> int:
    """Overwrite `numbers` with those in which some move throws away a win or a draw.

    Returns how many.
    """
    moves = stack_words(MAX_MOVES)
    kept = 0
    for number in numbers:
        value = value_of(tables.plies[number])
        position = position_of(number, tables.numbering)
        if value < 0 or not is_possible(position, tables.numbering):
            continue
        for index in range(rulebook.list_moves(position, False, moves, rules)):
            reached = number_of(rulebook.play_move(position, moves[index], rules), tables.numbering)
            if -value_of(tables.plies[reached]) < value:
                numbers[kept] = number
                kept += 1
                break
    return kept


@kernel
def keep_winnable(numbers: Words, tables: Tables, rules: RuleSet) -> int:
    """Likewise the wins, against at least one piece, that no draw rule cuts short."""
    kept = 0
    for number in numbers:
        _, enemy, _ = position_of(number, tables.numbering)
        if enemy and _value_by_rules(tables, number, 0, 0, rules) > 0:
            numbers[kept] = number
            kept += 1
    return kept


@kernel
def write_games(numbers: Words, games: Records, numbering: Record, rules: RuleSet) -> None:
    for row in range(len(numbers)):
        game = games[row]
        game.own, game.enemy, game.kings = position_of(numbers[row], numbering)
        rulebook.rule(game, rules)
