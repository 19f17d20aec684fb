"""The compiled core, for code that runs its own kernels on it. `agents` uses nothing deeper.

This is not part of the public interface, and nothing here checks arguments or bounds.

The functions of `rulebook` serve every variant. The others are American: a position is three 32-bit
bitboards `(own, enemy, kings)` in the mover's frame, where square `n` is bit `n - 1`. A set of
actions is two words `(forward, backward)`, and a whole move is one word. `core/rules/american/`
gives the layouts.

Decorate with `kernel` what Python calls, and with `inline` what only kernels call. The cache of a
kernel is renewed when any function or constant that it reaches changes, wherever that stands.
"""

# ruff: noqa: F401
# mypy: implicit-reexport

from checkers_env.board import arrays_of, board_from_arrays, packed_moves
from checkers_env.core.baselines import HISTORY_SIZE, history_index, take_best
from checkers_env.core.chance import below, scramble
from checkers_env.core.compiler.intrinsics import (
    count_bits,
    fetch_and_add,
    lowest_bit,
    stack_words,
    variable,
)
from checkers_env.core.compiler.jit import arithmetic, inline, kernel
from checkers_env.core.rules import rulebook
from checkers_env.core.rules.american.game import GAME, AmericanRules, count_repeats, position_key
from checkers_env.core.rules.american.hops import (
    ACTIONS,
    CELLS,
    CROWNING_ROW,
    HOME_ROW,
    jumps,
    legal_hops,
    turn_board,
)
from checkers_env.core.rules.american.moves import (
    MAX_MOVES,
    captured_by,
    expand,
    first_action,
    legal_moves,
    origin_of,
    play_move,
    quiet_after,
)
from checkers_env.core.rules.game import (
    NO_MOVES,
    ONGOING,
    Position,
    Record,
    Records,
    RuleSet,
    Words,
    draw_by_rule,
    piece_planes,
)
from checkers_env.core.simulation import load_game, load_rows, step_game, store_rows, write_view
from checkers_env.encoding.packing import pack_rules, unpack_move
from checkers_env.envs.stored import games_in
from checkers_env.envs.threads import ThreadPool
