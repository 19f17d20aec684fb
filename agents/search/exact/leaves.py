"""How the exact search scores a leaf: by the evaluator in compiled code, or by asking PyTorch."""

import numpy as np

from agents.evaluator import HIDDEN, KINDS
from agents.search.exact.table import FINE_MAX, FINE_SCALE
from agents.search.positions import hash_of
from checkers_env.lowlevel import (
    Position,
    Record,
    Records,
    RuleSet,
    Words,
    arithmetic,
    count_bits,
    inline,
    lowest_bit,
)

MAX_BATCH = 512
# The leaves to ask PyTorch about, and their score till then. A `size` of 0 asks for none.
BATCH = np.dtype(
    [("size", "i8"), ("guess", "i8"), ("count", "i8"), ("leaves", "i8", (MAX_BATCH, 4))]
)
_ZERO = np.float32(0)


@arithmetic
def evaluate(thread: Record, phases: Records, position: Position, side: int) -> int:
    """The mover's score. Leaves that follow each other differ by few pieces, so the first layer is
    only corrected for those, which halves a search's time. `side` keeps the two frames apart."""
    own, enemy, kings = position
    phase = thread.phase[count_bits(own | enemy)]
    weights = phases[phase]
    sums = thread.sums[phase, side]
    summed = thread.summed[phase, side]
    active = thread.active
    score = weights.last_bias
    for kind, pieces in enumerate((own & ~kings, own & kings, enemy & ~kings, enemy & kings)):
        score += weights.material[kind] * np.float32(count_bits(pieces))
        changed = pieces ^ summed[kind]
        summed[kind] = pieces
        while changed:
            square = lowest_bit(changed)
            changed &= changed - 1
            sign = np.float32(2 * (pieces >> square & 1) - 1)
            column = weights.first[len(weights.first) // KINDS * kind + square]
            for unit in range(len(active)):
                sums[unit] += sign * column[unit]

    for unit in range(len(active)):
        active[unit] = max(sums[unit], _ZERO)
    second, bias, last = weights.second, weights.second_bias, weights.last
    for row in range(0, HIDDEN, 4):  # four at a time share their loads of `active`
        a, b, c, d = bias[row], bias[row + 1], bias[row + 2], bias[row + 3]
        for unit in range(len(active)):
            a += active[unit] * second[row, unit]
            b += active[unit] * second[row + 1, unit]
            c += active[unit] * second[row + 2, unit]
            d += active[unit] * second[row + 3, unit]
        score += max(a, _ZERO) * last[row] + max(b, _ZERO) * last[row + 1]
        score += max(c, _ZERO) * last[row + 2] + max(d, _ZERO) * last[row + 3]
    return min(max(int(score * FINE_SCALE), -FINE_MAX), FINE_MAX)


@inline
def look_up(batch: Record, known: Words, position: Position, side: int, rules: RuleSet) -> int:
    """The score from `known[2, K]`, sorted hashes and their scores. Else a guess, and a request."""
    key = hash_of(position, rules)
    low, high = 0, known.shape[1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if known[0, middle] < key else (low, middle)
    if low < known.shape[1] and known[0, low] == key:
        return int(known[1, low])
    if batch.count < batch.size:
        leaf = batch.leaves[batch.count]
        leaf[0], leaf[1], leaf[2], leaf[3] = key, position[0], position[1], position[2]
        batch.count += 1
    return int(-batch.guess if side else batch.guess)
