"""What a search asks of the flying games. `core/rules/rulebook.py` documents each function."""

from typing import Any

import numpy as np

from checkers_env.core.chance import scramble
from checkers_env.core.compiler.intrinsics import signed
from checkers_env.core.compiler.jit import inline
from checkers_env.core.rules.flying.game import hop_squares, stage_of
from checkers_env.core.rules.flying.hops import FlyingRules, capturers, turned
from checkers_env.core.rules.flying.moves import captures_of, expand, origin_of, start_of
from checkers_env.core.rules.game import Position, Record, Words


@inline
def square_bits(rules: FlyingRules) -> int:
    return 54


@inline
def moves_by(game: Record, action: int, out: Any, rules: FlyingRules) -> int:
    _, target, _, direction = hop_squares(game.enemy, action, rules)
    hops = (
        target * (direction == 0),
        target * (direction == 1),
        target * (direction == 2),
        target * (direction == 3),
    )
    return expand(stage_of(game), hops, out, rules)


@inline
def can_capture(position: Position, rules: FlyingRules) -> bool:
    return capturers(start_of(position), rules) != 0


@inline
def pass_turn(position: Position, rules: FlyingRules) -> Position:
    own, enemy, kings = position
    return turned(enemy), turned(own), turned(kings)


@inline
def is_quiet_move(position: Position, move: int, rules: FlyingRules) -> bool:
    return position[2] & origin_of(move) != 0 and not captures_of(move, rules)


@inline
def ending_count(game: Record, rules: FlyingRules) -> int:
    return int(game.ending)


@inline
def key_of(position: Position, rules: FlyingRules) -> int:
    return signed(scramble(np.uint64(position[0]))) ^ position[1]


@inline
def past_key(history: Words, ply: int, rules: FlyingRules) -> int:
    return key_of((history[2 * ply], history[2 * ply + 1], history[2 * ply]), rules)
