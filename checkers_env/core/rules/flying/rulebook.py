"""The functions that `core/rules/rulebook.py` asks for, in games with flying kings."""

# ruff: noqa: F401
# mypy: implicit-reexport

from checkers_env.core.rules.flying.encoding import (
    is_sound,
    load_state,
    state_words,
    store_state,
    write_mask,
    write_observation,
)
from checkers_env.core.rules.flying.game import (
    GAME,
    KEY_WORDS,
    STORED,
    advance,
    advance_move,
    after_move,
    count_hops,
    is_legal,
    judge,
    list_actions,
    moves_of,
    nth_hop,
    play,
    rule,
)
from checkers_env.core.rules.flying.hops import ending_after, ending_left
from checkers_env.core.rules.flying.moves import (
    captures_of,
    has_move,
    list_moves,
    material,
    move_slot,
    play_move,
)
from checkers_env.core.rules.flying.search import (
    can_capture,
    ending_count,
    is_quiet_move,
    key_of,
    moves_by,
    pass_turn,
    past_key,
    square_bits,
)
