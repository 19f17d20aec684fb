"""A slow second opinion on the rules, by rows and columns. It shares nothing with the package.

Pieces are `{square: (colour, is_king)}`, with 0 for Black. A move is `(path, captures)`.
"""

import numpy as np

DARK = [(row, column) for row in range(8) for column in range(8) if (row + column) % 2]
PLACE = dict(enumerate(DARK, start=1))
SQUARE = {place: square for square, place in PLACE.items()}
DIRECTIONS = [(1, -1), (1, 1), (-1, -1), (-1, 1)]
START = {square: (int(square > 20), False) for square in (*range(1, 13), *range(21, 33))}


def crowns(color, square):
    return PLACE[square][0] == (0 if color else 7)


def lines(square, piece):
    """The next square and the one behind it, or None, in each direction that the piece may take."""
    (row, column), (color, king) = PLACE[square], piece
    for down, right in DIRECTIONS:
        if king or down == (-1 if color else 1):
            yield (SQUARE.get((row + far * down, column + far * right)) for far in (1, 2))


def jump_paths(others, piece, path, captures):
    found = []
    for near, far in lines(path[-1], piece):
        if far and far not in others and near in others and others[near][0] != piece[0]:
            rest = {square: other for square, other in others.items() if square != near}
            longer = (*path, far), (*captures, near)
            crowned = not piece[1] and crowns(piece[0], far)
            found += [longer] if crowned else jump_paths(rest, piece, *longer) or [longer]
    return found


def moves(pieces, turn, forced_capture=True):
    steps, jumps = [], []
    for square, piece in pieces.items():
        if piece[0] == turn:
            others = {at: other for at, other in pieces.items() if at != square}
            jumps += jump_paths(others, piece, (square,), ())
            nears = [near for near, _ in lines(square, piece)]
            steps += [((square, near), ()) for near in nears if near and near not in pieces]
    return sorted(jumps if jumps and forced_capture else jumps + steps)


def play(pieces, move):
    path, captures = move
    after = {square: piece for square, piece in pieces.items() if square not in captures}
    color, king = after.pop(path[0])
    return after | {path[-1]: (color, king or crowns(color, path[-1]))}


def fen(pieces, turn):
    def side(color):
        squares = [square for square in sorted(pieces) if pieces[square][0] == color]
        return ",".join("K" * pieces[square][1] + str(square) for square in squares)

    return f"{'BW'[turn]}:W{side(1)}:B{side(0)}"


def action(origin, target, turn):
    start, end = (33 - square if turn else square for square in (origin, target))
    direction = tuple(np.sign(np.subtract(PLACE[end], PLACE[start])))
    return 32 * DIRECTIONS.index(direction) + start - 1


def planes(pieces, viewer, jumping=None, quiet=0.0, repeats=0.0):
    out = np.zeros((7, 8, 8), np.float32)
    for square, (color, king) in pieces.items():
        out[2 * (color != viewer) + king][PLACE[square]] = 1
    if jumping:
        out[4][PLACE[jumping]] = 1
    out[5], out[6] = min(quiet, 1), min(repeats, 1)
    return out[:, ::-1, ::-1] if viewer else out


def minimax(pieces, turn, depth, forced_capture, ply=0):
    """What `alphabeta:N` is documented to compute, with no pruning."""
    options = moves(pieces, turn, forced_capture)
    if not options:
        return ply - 100_000
    values = []
    if depth <= 0:
        options = [move for move in options if move[1]]
        if not (options and forced_capture):
            worths = [(130 if king else 100, color) for color, king in pieces.values()]
            values.append(sum(worth if color == turn else -worth for worth, color in worths))
    for move in options:
        values.append(-minimax(play(pieces, move), 1 - turn, depth - 1, forced_capture, ply + 1))
    return max(values)
