"""Boards and users' words as text for a terminal."""

import unicodedata

from checkers_env.rendering.position import Position, cell, contents, require_position, status
from checkers_env.terms import Color

# Backgrounds and inks from the 256-colour palette, which terminal themes leave alone.
_LIGHT, _GROUNDS = 187, {None: 65, "moved": 100, "jumping": 166}
_NUMBER_INK, _TAKEN_INK, _PIECE_INKS = 194, 88, {Color.BLACK: 16, Color.WHITE: 231}
_BRACKETS = {None: "  ", "moved": "[]", "jumping": "<>"}

# Controls, direction overrides and other invisible formatting, lone surrogates, line breaks.
_UNSAFE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_NOT_XML = "\ufffe\uffff"


def text(board: Position, *, color: bool = False, flipped: bool = False) -> str:
    """The board as lines of text, with a last line that says who is to move.

    Without colour it is ASCII: `b` and `w` are men, `B` and `W` kings, and a key to the square
    numbers stands beside the board. Brackets mark the squares of the last move, `x` the pieces
    that it took, and `<b>` a piece that must go on jumping.

    Args:
        board: A `Board`.
        color: Use ANSI colours, and put each number on its square.
        flipped: Put Black's side at the bottom.
    """
    require_position(board)
    lines = _colored(board, flipped) if color else _ascii(board, flipped)
    move = board.last_move
    return "\n".join([*lines, status(board) + (f" (last move {move})" if move else "")])


def plain(text: str) -> str:
    """`text` as one line that cannot steer a terminal: unprintable characters become escapes."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in _UNSAFE or letter in _NOT_XML
        else letter
        for letter in text
    )


def _ascii(board: Position, flipped: bool) -> list[str]:
    cells, key = [["   "] * 8 for _ in range(8)], [["  "] * 8 for _ in range(8)]
    for square, piece, mark, taken in contents(board):
        row, column = cell(square, flipped)
        sign = "x" if taken else "."
        if piece:
            sign = piece.color.name[0] if piece.king else piece.color.name[0].lower()
        cells[row][column] = sign.join(_BRACKETS[mark])
        key[row][column] = f"{square:2}"
    edge = f"+{'-' * 24}+"
    rows = zip(cells, key, strict=True)
    return [edge, *(f"|{''.join(a)}|  {' '.join(b)}".rstrip() for a, b in rows), edge]


def _colored(board: Position, flipped: bool) -> list[str]:
    """Each square takes two lines, which makes it about square and lets a king be a stack."""
    cells = [[_paint("     ", _LIGHT, _LIGHT)] * 8 for _ in range(16)]
    for square, piece, mark, taken in contents(board):
        row, column = cell(square, flipped)
        ground, ink = _GROUNDS[mark], _PIECE_INKS[piece.color] if piece else _TAKEN_INK
        top = _paint("●  " if piece and piece.king else "   ", ink, ground)
        cells[2 * row][column] = _paint(f"{square:<2}", _NUMBER_INK, ground) + top
        sign = "●" if piece else "x" if taken else " "
        cells[2 * row + 1][column] = _paint(f"  {sign}  ", ink, ground)
    return ["".join(line) for line in cells]


def _paint(words: str, ink: int, ground: int) -> str:
    return f"\x1b[38;5;{ink};48;5;{ground}m{words}\x1b[0m"
