"""A position as a prompt for a language model. `replies` reads what comes back."""

import re

from checkers_env.board import Board
from checkers_env.errors import MoveError
from checkers_env.rendering.diagram import letter, status
from checkers_env.support.checks import brief
from checkers_env.terms import Color, Piece

__all__ = ["write_prompt"]

MAX_PROMPT_LENGTH = 20_000
MAX_RETRIES = 100
_RECENT_PLIES = 10
_MOST_LISTED = 100
_LEGEND = (
    "Each square in play is shown as name:piece, where b and w are Black's and White's men, "
    "B and W their kings, and a dot is empty."
)
_REQUEST = "End your reply with a line that holds 'Move:' and your one move."


def write_prompt(
    board: Board, *, legal_moves: bool = True, compact: bool = False, error: MoveError | None = None
) -> str:
    """All that a model needs to play one move, in ASCII.

    Args:
        board: The game. Its last ten moves are shown.
        legal_moves: List them. If not, nothing in the prompt gives one away.
        compact: Leave out the rules and the diagram, for a model that is being trained.
        error: What `read_reply` raised at the last attempt, to ask again.
    """
    if not isinstance(board, Board):
        raise ValueError(f"a prompt shows a Board, not {brief(board)}")
    mover = board.turn
    variant = board.variant
    parts = [
        f"You are playing {mover.name.title()} in a game of draughts (checkers), by the "
        f"{variant.name.title()} rules."
    ]
    if not compact:
        parts += [_rules(board), f"{_LEGEND}\n\n{_diagram(board)}"]
    elif not board.rules.forced_capture:
        parts[0] += " Capturing is optional."
    facts = [_pieces(board, color) for color in (mover, mover.other)]
    if recent := _recent_moves(board):
        facts.append(f"Recent moves: {recent}.")
    facts.append(f"{status(board)}.")
    if board.outcome():
        return "\n\n".join([*parts, "\n".join([*facts, "The game is over."])])
    if legal_moves:
        facts.append(f"Legal moves: {_listed(list(map(str, board.legal_moves)))}.")
    parts.append("\n".join(facts))
    if error:
        parts.append(f"Your last reply was refused: {_advice(error, legal_moves)}.")
    notation = (
        "Write a step as its two squares with - between them, and a capture as every square that "
        f"the piece stands on, with {variant.capture_sign} between them. You may think first. "
    )
    parts.append(_REQUEST if compact and legal_moves else notation + _REQUEST)
    return "\n\n".join(parts)


def _rules(board: Board) -> str:
    variant = board.variant
    rules = board.rules
    lines = [
        "A man steps one square diagonally forward: Black's go down the diagram, and White's up.",
        "A capture jumps an enemy piece diagonally, onto the empty square behind it. "
        + ("Men may also capture backwards." if variant.flying else "Men capture forwards only."),
        ("If you can capture, you must." if rules.forced_capture else "Capturing is optional.")
        + " A piece that has captured goes on jumping as long as it can, all in one move.",
    ]
    if variant.most_captures:
        lines.append("A capture must take as many pieces as possible.")
    if variant.crowns_in_passing:
        lines.append("A man that reaches the far row is a king at once, and captures on as one.")
    elif variant.flying:
        lines.append("A man that ends its move on the far row becomes a king.")
    else:
        lines.append("A man that reaches the far row becomes a king, and its move ends.")
    if variant.flying:
        lines += [
            "A king moves and captures over any distance along a diagonal. It lands on any empty "
            "square behind the piece, but on one where it can capture again if there is one.",
            "Captured pieces stay on the board until the move ends, and are not jumped twice.",
        ]
    else:
        lines.append("A king steps and captures like a man, but backwards too.")
    lines.append("A player with no move loses.")
    if rules.repetitions:
        lines.append(f"It is a draw when a position has stood {rules.repetitions} times.")
    if rules.quiet_plies:
        lines.append(
            f"It is a draw after {rules.quiet_plies} turns in a row, counting both players', with "
            f"no capture and no man moved{', or sooner in small endings' * variant.flying}."
        )
    return "Rules:\n" + "\n".join(f"- {line}" for line in lines)


def _diagram(board: Board) -> str:
    variant = board.variant
    pieces = board.pieces
    rows = [["    "] * variant.size for _ in range(variant.size)]
    for square in range(1, variant.squares + 1):
        row, column = variant.row_and_column(square)
        sign = letter(pieces[square]) if square in pieces else "."
        rows[row][column] = f"{variant.square_name(square):>2}:{sign}"
    return "\n".join("".join(row).rstrip() for row in rows)


def _pieces(board: Board, color: Color) -> str:
    men, kings = (
        ", ".join(
            board.variant.square_name(square)
            for square, piece in board.pieces.items()
            if piece == Piece(color, king)
        )
        for king in (False, True)
    )
    return f"{color.name.title()}'s men: {men or 'none'}. Kings: {kings or 'none'}."


def _recent_moves(board: Board) -> str:
    moves = board.move_stack[-_RECENT_PLIES:]
    if not moves and board.last_move and not board.jumping:
        moves = [board.last_move]
    movers = board.turn, board.turn.other
    return ", ".join(
        f"{movers[back % 2].name.title()} {moves[-back]}" for back in range(len(moves), 0, -1)
    )


def _listed(moves: list[str]) -> str:
    more = f" and {len(moves) - _MOST_LISTED} more" * (len(moves) > _MOST_LISTED)
    return ", ".join(moves[:_MOST_LISTED]) + more


def _advice(error: MoveError, legal_moves: bool) -> str:
    """The board's own messages end by naming legal moves."""
    message = str(error)
    if not legal_moves and (refusal := re.match(r".*? is (illegal|ambiguous): ", message)):
        reason = re.split(r"[:;] ", message[refusal.end() :])[0]
        if refusal[1] == "ambiguous":
            reason = "write every square of the capture"
        message = refusal[0] + ("that piece cannot go there" if "can play" in reason else reason)
    return message[:2000].encode("ascii", "replace").decode()
