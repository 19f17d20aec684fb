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
"""

import numpy as np

from checkers_env.core.intrinsics import reverse_32_bits
from checkers_env.core.jit import inline

ACTIONS = 128
ALL_SQUARES = 0xFFFFFFFF
CROWNING_ROW = 0xF0000000
HOME_ROW = 0x0000000F
_EVEN_ROWS, _ODD_ROWS = 0x0F0F0F0F, 0xF0F0F0F0
_LEFT_EDGE, _RIGHT_EDGE = 0x10101010, 0x08080808

Position = tuple[int, int, int]
Actions = tuple[int, int]


def row_and_column(square: int) -> tuple[int, int]:
    """Where a square, 1 to 32, lies in the diagram."""
    row, place = divmod(square - 1, 4)
    return row, 2 * place + (row + 1) % 2


@inline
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


@inline
def _reaching(empty: int, over: int, direction: int) -> int:
    """The squares from which a hop in `direction` ends on `empty`: a jump if `over`, or a step."""
    back = 3 - direction
    squares = shift(empty, back)
    return shift(squares & over, back) if over else squares


@inline
def _hops(own: int, enemy: int, kings: int, pieces: int, over: int) -> Actions:
    empty = ~(own | enemy) & ALL_SQUARES
    crowned = pieces & kings
    forward = pieces & _reaching(empty, over, 0) | (pieces & _reaching(empty, over, 1)) << 32
    backward = crowned & _reaching(empty, over, 2) | (crowned & _reaching(empty, over, 3)) << 32
    return forward, backward


@inline
def steps(own: int, enemy: int, kings: int) -> Actions:
    """Every step onto an empty square."""
    return _hops(own, enemy, kings, own, 0)


@inline
def jumps(own: int, enemy: int, kings: int, pieces: int) -> Actions:
    """Every jump by one of `pieces`."""
    return _hops(own, enemy, kings, pieces, enemy) if enemy else (0, 0)


@inline
def legal_hops(own: int, enemy: int, kings: int, jumper: int, forced_capture: int) -> Actions:
    """The legal actions. `jumper` is the piece that must go on jumping, or 0."""
    forward, backward = jumps(own, enemy, kings, jumper if jumper else own)
    step_forward, step_backward = steps(own, enemy, kings)
    # A mask and not a branch: whether there is a capture is too random to predict.
    must_jump = (jumper != 0) | ((forced_capture != 0) & (forward | backward != 0))
    allowed = 0 if must_jump else -1
    return forward | step_forward & allowed, backward | step_backward & allowed


@inline
def hop_squares(enemy: int, action: int) -> tuple[int, int, int]:
    """A hop's origin, its target, and the piece it captures (0 for a step)."""
    neighbour, landing = NEIGHBOUR[action], LANDING[action]
    captured = neighbour & enemy
    return 1 << (action & 31), landing if captured else neighbour, captured


@inline
def move_piece(
    own: int, enemy: int, kings: int, origin: int, target: int, captured: int
) -> Position:
    """Carry a piece to `target`, crown it on the far row, and lift the captured pieces."""
    crown = target if kings & origin else target & CROWNING_ROW
    return own & ~origin | target, enemy & ~captured, kings & ~(origin | captured) | crown


@inline
def play_hop(own: int, enemy: int, kings: int, action: int) -> tuple[int, int, int, int]:
    """The position after a legal hop, in the same frame, and the piece that must jump on, or 0."""
    origin, target, captured = hop_squares(enemy, action)
    crowned_now = target & CROWNING_ROW and not kings & origin
    own, enemy, kings = move_piece(own, enemy, kings, origin, target, captured)
    jumper = 0
    if captured and not crowned_now:
        forward, backward = jumps(own, enemy, kings, target)
        jumper = target if forward | backward else 0
    return own, enemy, kings, jumper


@inline
def turn_board(own: int, enemy: int, kings: int) -> Position:
    """The same position as the other player sees it."""
    return reverse_32_bits(enemy), reverse_32_bits(own), reverse_32_bits(kings)
