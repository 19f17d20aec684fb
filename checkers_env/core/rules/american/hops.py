"""How pieces move, one hop at a time.

A position is three bitboards, `own`, `enemy` and `kings`, in the mover's frame: the mover's men
always head down this diagram, and the board turns half a circle after every move. Square `n` is
bit `n - 1`.

          col 0  1  2  3  4  5  6  7
    row 0     .  1  .  2  .  3  .  4         directions
    row 1     5  .  6  .  7  .  8  .           2   3
    row 2     .  9  . 10  . 11  . 12            \\ /
     ...                                        / \\
    row 7    29  . 30  . 31  . 32  .           0   1

An action is `32 * direction + square - 1`. A set of actions is two words with a bit per action:
`forward` holds actions 0-63 and `backward` actions 64-127.

The 6x6 game is played on the middle of this board: `board` is the set of squares in use.

The rules have no branches, so that they also run on `Lanes` of eight boards.
"""

import numpy as np

from checkers_env.core.compiler.intrinsics import (
    bit_gatherer,
    four_quarters,
    look_up,
    pick,
    reverse_32_bits,
)
from checkers_env.core.compiler.jit import inline
from checkers_env.core.rules.game import Position

ACTIONS = 128
ALL_SQUARES = 0xFFFFFFFF
SMALL_BOARD = 0x07E7E7E0
CROWNING_ROW = 0xF0000000
HOME_ROW = 0x0000000F
_SMALL_CROWNING_ROW, _SMALL_HOME_ROW = 0x07000000, 0x000000E0
_EVEN_ROWS, _ODD_ROWS = 0x0F0F0F0F, 0xF0F0F0F0
_LEFT_EDGE, _RIGHT_EDGE = 0x10101010, 0x08080808

Actions = tuple[int, int]


# By square, less one: its place among the diagram's 64 cells.
CELLS = [cell for cell in range(64) if (cell // 8 + cell) % 2]


@inline
def is_position(own: int, enemy: int, kings: int, board: int) -> bool:
    """Whether there are pieces, each on a square of its own, and no man that should be a king."""
    if board == ALL_SQUARES:
        arrived = own & CROWNING_ROW | enemy & HOME_ROW
    else:
        arrived = own & _SMALL_CROWNING_ROW | enemy & _SMALL_HOME_ROW
    pieces = own | enemy
    return pieces != 0 and not (own & enemy | pieces & ~board | kings & ~pieces | arrived & ~kings)


def shift(squares: int, direction: int) -> int:
    """Move every square one step. Those that leave the board are dropped."""
    even, odd = squares & _EVEN_ROWS, squares & _ODD_ROWS
    if direction == 0:
        return (even << 4 | (odd & ~_LEFT_EDGE) << 3) & ALL_SQUARES
    if direction == 1:
        return ((even & ~_RIGHT_EDGE) << 5 | odd << 4) & ALL_SQUARES
    if direction == 2:
        return even >> 4 | (odd & ~_LEFT_EDGE) >> 5
    return (even & ~_RIGHT_EDGE) >> 3 | odd >> 4


# By action: the square next to the piece, and the one behind that; 0 where the board ends.
NEIGHBOUR = np.array([shift(1 << action % 32, action // 32) for action in range(ACTIONS)])
LANDING = np.array([shift(int(NEIGHBOUR[action]), action // 32) for action in range(ACTIONS)])
_AHEAD = NEIGHBOUR | LANDING << 32

# `_facing(actions, squares)`: those of the actions that have one of the squares next in their way.
# Both hold a bitboard for each direction, and all four directions are worked out at once.
_facing = bit_gatherer(NEIGHBOUR.tolist())


@inline
def _each_way(squares: int) -> Actions:
    actions: Actions = four_quarters(squares, squares, squares, squares)
    return actions


@inline
def _actions_of(pieces: int, kings: int) -> Actions:
    """Men go forwards, and kings both ways."""
    actions: Actions = four_quarters(pieces, pieces, pieces & kings, pieces & kings)
    return actions


@inline
def steps(own: int, enemy: int, kings: int, board: int) -> Actions:
    """Every step onto an empty square."""
    return _facing(_actions_of(own, kings), _each_way(~(own | enemy) & board))


@inline
def jumps(own: int, enemy: int, kings: int, pieces: int, board: int = ALL_SQUARES) -> Actions:
    """Every jump by one of `pieces`."""
    exposed = _facing(_each_way(enemy), _each_way(~(own | enemy) & board))
    return _facing(_actions_of(pieces, kings), exposed)


@inline
def may_jump_twice(own: int, enemy: int, kings: int, board: int) -> bool:
    """False if every move is a single hop. With kings it is now and then true in vain."""
    empty = ~(own | enemy) & board
    forward, backward = jumps(own, enemy, pick(own & kings, empty, 0), empty, board)
    onward = forward | backward
    exposed = _facing(_each_way(enemy), _each_way(onward | onward >> 32))
    forward, backward = _facing(_actions_of(own, kings), exposed)
    return forward | backward != 0


@inline
def legal_hops(
    own: int, enemy: int, kings: int, jumper: int, forced_capture: int, board: int = ALL_SQUARES
) -> Actions:
    """The legal actions. `jumper` is the piece that must go on jumping, or 0."""
    forward, backward = jumps(own, enemy, kings, pick(jumper, jumper, own), board)
    step_forward, step_backward = steps(own, enemy, kings, board)
    must_jump = jumper | pick(forced_capture, forward | backward, 0)
    allowed = pick(must_jump, 0, -1)
    return forward | step_forward & allowed, backward | step_backward & allowed


@inline
def hop_squares(enemy: int, action: int) -> tuple[int, int, int]:
    """A hop's origin, its target, and the piece it captures (0 for a step)."""
    ahead = look_up(_AHEAD, action & 127)
    neighbour, landing = ahead & ALL_SQUARES, ahead >> 32 & ALL_SQUARES
    captured = neighbour & enemy
    return 1 << (action & 31), pick(captured, landing, neighbour), captured


@inline
def is_quiet(kings: int, origin: int, captured: int) -> bool:
    """Whether a move counts towards the draw rules: it captures nothing, and moves no man."""
    return (kings & origin != 0) & (captured == 0)


@inline
def move_piece(
    own: int, enemy: int, kings: int, origin: int, target: int, captured: int, board: int
) -> Position:
    """Carry a piece to `target`, crown it on the far row, and lift the captured pieces."""
    far_row = CROWNING_ROW if board == ALL_SQUARES else _SMALL_CROWNING_ROW
    crown = pick(kings & origin, target, target & far_row)
    return own & ~origin | target, enemy & ~captured, kings & ~(origin | captured) | crown


@inline
def play_hop(
    own: int, enemy: int, kings: int, action: int, board: int
) -> tuple[int, int, int, int]:
    """The position after a legal hop, in the same frame, and the piece that must jump on, or 0."""
    origin, target, captured = hop_squares(enemy, action)
    as_king = pick(kings & origin, target, 0)  # a man that is crowned here has no way on
    own, enemy, kings = move_piece(own, enemy, kings, origin, target, captured, board)
    forward, backward = jumps(own, enemy, as_king, pick(captured, target, 0), board)
    return own, enemy, kings, pick(forward | backward, target, 0)


@inline
def turn_board(own: int, enemy: int, kings: int) -> Position:
    """The same position as the other player sees it."""
    turned: Position = reverse_32_bits((enemy, own, kings))
    return turned
