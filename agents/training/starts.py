"""Where self-play games begin."""

import numpy as np

from checkers_env import Board, Color, Piece
from checkers_env.notation import write_fen
from checkers_env.openings import ballot_boards


def varied_starts(endgame_share: float, rng: np.random.Generator, count: int = 6000) -> list[Board]:
    """The start and the ballots, and random endgames, which whole games reach too seldom."""
    openings = [Board()] * 40 + ballot_boards("three-move")
    endgames = [_random_endgame(rng) for _ in range(round(count * endgame_share))]
    return endgames + [openings[index % len(openings)] for index in range(count - len(endgames))]


def _random_endgame(rng: np.random.Generator) -> Board:
    """Three to nine pieces, split about evenly."""
    while True:
        squares = (1 + rng.permutation(32)[: rng.integers(3, 10)]).tolist()
        first, king_share, pieces = int(rng.integers(2)), rng.random(), {}
        for index, square in enumerate(squares):
            color = Color((first + index) % 2)
            crowned = square > 28 if color == Color.BLACK else square < 5
            pieces[square] = Piece(color, crowned or rng.random() < king_share)
        board = Board(write_fen(Color.BLACK, pieces))
        if board.outcome() is None:
            return board
