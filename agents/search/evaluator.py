"""`networks.Evaluator` in compiled code."""

from typing import TYPE_CHECKING, Any

import numpy as np

from agents.search.memory import FIRST_LAYER, MAX_SCORE, SCALE, SECOND_LAYER, new_memory
from checkers_env.kernels import Position, Record, Records, arithmetic, count_bits, lowest_bit

if TYPE_CHECKING:
    from agents.networks import Evaluator

_ZERO = np.float32(0)


def memory_with(evaluator: "Evaluator") -> Records:
    """A search's memory that holds the evaluator's present weights."""

    def array(parameter: Any) -> Any:
        return parameter.detach().cpu().numpy()

    def on_grid(weights: Any) -> Any:
        # Sums of these are exact, so taking a piece off undoes putting it on, to the last bit.
        return np.rint(weights * 2.0**14) * 2.0**-14

    if not all(weight.isfinite().all() for weight in evaluator.parameters()):
        raise FloatingPointError("the evaluator's weights are not finite")
    memory = new_memory()
    memory["first"] = on_grid(array(evaluator.first.weight)).T
    memory["sums"] = on_grid(array(evaluator.first.bias))
    memory["second"] = array(evaluator.second.weight)
    memory["second_bias"] = array(evaluator.second.bias)
    memory["last"] = array(evaluator.last.weight)
    memory["last_bias"] = array(evaluator.last.bias)
    memory["material"] = array(evaluator.material)
    return memory


@arithmetic
def evaluate(search: Record, position: Position, side: int) -> int:
    """The mover's score. Leaves that follow each other differ by few pieces, so the first layer is
    only corrected for those; `side` (0 or 1) keeps the two players' frames apart."""
    own, enemy, kings = position
    sums, active, score = search.sums[side], search.active, np.float32(search.last_bias)
    for kind, pieces in enumerate((own & ~kings, own & kings, enemy & ~kings, enemy & kings)):
        score += search.material[kind] * np.float32(count_bits(pieces))
        changed = pieces ^ search.summed[side, kind]
        search.summed[side, kind] = pieces
        while changed:
            square = lowest_bit(changed)
            changed &= changed - 1
            sign = np.float32(2 * (pieces >> square & 1) - 1)
            weights = search.first[32 * kind + square]
            for unit in range(FIRST_LAYER):
                sums[unit] += sign * weights[unit]

    for unit in range(FIRST_LAYER):
        active[unit] = max(sums[unit], _ZERO)
    second, bias, last = search.second, search.second_bias, search.last
    for row in range(0, SECOND_LAYER, 4):  # four at a time share their loads of `active`
        a, b, c, d = bias[row], bias[row + 1], bias[row + 2], bias[row + 3]
        for unit in range(FIRST_LAYER):
            a += active[unit] * second[row, unit]
            b += active[unit] * second[row + 1, unit]
            c += active[unit] * second[row + 2, unit]
            d += active[unit] * second[row + 3, unit]
        score += max(a, _ZERO) * last[row] + max(b, _ZERO) * last[row + 1]
        score += max(c, _ZERO) * last[row + 2] + max(d, _ZERO) * last[row + 3]
    return min(max(int(score * SCALE), -MAX_SCORE), MAX_SCORE)
