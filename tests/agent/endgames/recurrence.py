"""Checks the tables by rules that share nothing with the solver. The benchmark uses this too."""

from checkers_env import Board
from tests import plain_draughts


def is_possible(games, tablebase):
    numbering = tablebase.tables.numbering
    arrived = games["own"] & numbering["crowning_row"] | games["enemy"] & numbering["home_row"]
    return arrived & ~games["kings"] == 0


def check_recurrence(tablebase, numbers):
    """Each value must be the best that a move leads to. Returns how many numbers are positions."""
    numbers = numbers[is_possible(tablebase.games(numbers), tablebase)]
    for board in tablebase.boards(numbers):
        game = plain_draughts.Game(board.variant.name, board.turn, board.pieces)
        results = []
        for move in game.moves():
            value, plies = tablebase.probe(Board(_fen_after(game, move), variant=board.variant))
            results.append((-value, plies + 1 if value else 0))
        best = max(results, key=lambda each: (each[0], -each[0] * each[1]), default=(-1, 0))
        assert tablebase.probe(board) == best, board.fen()
    return len(numbers)


def _fen_after(game, move):
    path, captures, king = move
    pieces = {at: piece for at, piece in game.pieces.items() if at not in (path[0], *captures)}
    pieces[path[-1]] = game.turn, king
    sides = [], []
    for place, (color, king) in pieces.items():
        sides[color].append("K" * king + str(game.dark.index(place) + 1))
    return f"{'WB'[game.turn]}:W{','.join(sides[1])}:B{','.join(sides[0])}"
