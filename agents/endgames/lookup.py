"""Reading the solved tables."""

from typing import NamedTuple

import numpy as np

from agents.endgames.numbering import is_possible, number_in_lot, number_of, position_of
from agents.endgames.solving import DRAWN, Bytes, after, is_quiet, moves_in, value_of
from checkers_env.lowlevel import (
    MAX_MOVES,
    Position,
    Records,
    RuleSet,
    Words,
    count_repeats,
    draw_by_rule,
    inline,
    kernel,
    legal_hops,
    position_key,
    rulebook,
    stack_words,
)


class Tables(NamedTuple):
    """By a position's number. `solving` says what they hold."""

    plies: Bytes
    stretch: Bytes


NO_TABLES = Tables(np.zeros(0, np.uint8), np.zeros(0, np.uint8))


@inline
def result_of(tables: Tables, position: Position, quiet: int, rules: RuleSet) -> tuple[int, int]:
    """The value for the mover after `quiet` quiet plies, and the plies to the end: 0 in a draw."""
    number = number_of(position)
    plies = int(tables.plies[number])
    value = value_by_rules(tables, number, 0, quiet, rules)
    return value, plies if value else 0


@inline
def value_by_rules(tables: Tables, number: int, repeats: int, quiet: int, rules: RuleSet) -> int:
    """+1, 0 or -1 for the mover, in a game that has come so near to a draw by rule."""
    plies = tables.plies[number]
    value = value_of(plies)
    if value and plies and draw_by_rule(repeats, quiet + int(tables.stretch[number]) - 1, rules):
        return 0
    return value


@kernel
def plies_of(games: Records, move: int, plies: Bytes) -> int:
    """The table's entry for the first game, or with a `move` for the position after it."""
    position = games[0].own, games[0].enemy, games[0].kings
    return int(plies[number_of(after(position, move) if move else position)])


@kernel
def best_move(games: Records, history: Words, rules: RuleSet, tables: Tables) -> int:
    """The first game's best move, given how near it has come to a draw by rule."""
    game, moves = games[0], stack_words(MAX_MOVES)
    position = game.own, game.enemy, game.kings
    plies, best, most = tables.plies, 0, -8 * DRAWN
    for index in range(rulebook.moves_of(game, moves, rules)):
        reached = after(position, moves[index])
        number = number_of(reached)
        value = -value_of(plies[number])
        merit = value * (DRAWN - int(plies[number]))  # win fast, and lose slowly
        if is_quiet(position, moves[index]):
            quiet = game.quiet + 1
            repeats = count_repeats(position_key(reached[0], reached[1]), history[0], 0, quiet)
            value = -value_by_rules(tables, number, repeats, quiet, rules)
        merit += 2 * DRAWN * value
        if merit > most:
            best, most = moves[index], merit
    return best


@kernel
def keep_critical(tickets: Words, tables: Tables, rules: RuleSet) -> int:
    """Overwrite `tickets` with the numbers of those positions in which some move throws away a
    win or a draw. Returns how many."""
    moves, kept = stack_words(MAX_MOVES), 0
    for ticket in tickets:
        number = number_in_lot(ticket)
        value, position = value_of(tables.plies[number]), position_of(number)
        if value >= 0 and is_possible(position):
            for index in range(moves_in(position, moves)):
                if -value_of(tables.plies[number_of(after(position, moves[index]))]) < value:
                    tickets[kept], kept = number, kept + 1
                    break
    return kept


@kernel
def keep_winnable(tickets: Words, tables: Tables, rules: RuleSet) -> int:
    """Likewise the wins, against at least one piece, that no draw rule cuts short."""
    kept = 0
    for ticket in tickets:
        number = number_in_lot(ticket)
        if value_by_rules(tables, number, 0, 0, rules) > 0 and position_of(number)[1]:
            tickets[kept], kept = number, kept + 1
    return kept


@kernel
def write_positions(numbers: Words, games: Records) -> None:
    for row in range(len(numbers)):
        game = games[row]
        game.own, game.enemy, game.kings = position_of(numbers[row])
        game.forward, game.backward = legal_hops(game.own, game.enemy, game.kings, 0, 1)
