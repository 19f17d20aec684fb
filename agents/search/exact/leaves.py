"""How the exact search scores a leaf: by the evaluator in compiled code, or by asking PyTorch."""

from typing import Any

import numpy as np
from torch import nn

from agents.evaluator import FEATURES, HIDDEN, MAX_PHASES, WIDTH, phase_of, phases_of
from agents.search.exact.table import MAX_SCORE, SCALE, hash_of
from checkers_env.lowlevel import (
    Position,
    Record,
    Records,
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
_phase_of = inline(phase_of)


def aligned_records(count: int, fields: list[Any]) -> Records:
    """Zeroed records that each start on a cache line, as vector loads like."""
    dtype = np.dtype([*fields, ("padding", "u1", 64 - np.dtype(fields).itemsize % 64)])
    raw = np.zeros(count * dtype.itemsize + 64, np.uint8)
    return np.ndarray(count, dtype, raw, -raw.ctypes.data % 64)


def weights_of(evaluator: nn.Module | None) -> Records:
    """A copy of the weights, a record a phase, which threads can share."""
    phases = phases_of(evaluator) if evaluator else []
    width = phases[0].first.out_features if phases else WIDTH
    shapes = {"first": (FEATURES, width), "first_bias": width, "second": (HIDDEN, width)}
    shapes |= {"second_bias": HIDDEN, "last": HIDDEN, "material": 4, "last_bias": ()}
    weights = aligned_records(len(phases), [(name, "f4", shape) for name, shape in shapes.items()])
    for index, phase in enumerate(phases):
        for name, parameter in phase.state_dict().items():
            if not parameter.isfinite().all():
                raise FloatingPointError("the evaluator's weights are not finite")
            array = parameter.float().cpu().numpy().squeeze()
            if name.startswith("first"):
                # Sums of these are exact, so taking a piece off undoes putting it on.
                array = np.rint(array.T * 2.0**14) * 2.0**-14
            weights[name.removesuffix(".weight").replace(".", "_")][index] = array
    return weights


def new_thread(weights: Records, fields: list[Any]) -> Record:
    """A thread's state: `fields`, and the accumulators that an evaluator keeps between leaves.

    For each phase, and for even and odd plies, `sums` is the first layer's output for the leaf
    scored last, and `summed` that leaf's four kinds of pieces.
    """
    bias = weights["first_bias"]
    sums = ("sums", bias.dtype, (MAX_PHASES, 2, bias.shape[1]))
    active, summed = ("active", bias.dtype, bias.shape[1]), ("summed", "i8", (MAX_PHASES, 2, 4))
    thread = aligned_records(1, [sums, active, summed, *fields])[0]
    thread["sums"][: len(bias)] = bias[:, None]
    return thread


@inline
def phase_in(position: Position, phases: int) -> int:
    return int(min(max(_phase_of(count_bits(position[0] | position[1]), phases), 0), phases - 1))


@arithmetic
def evaluate(thread: Record, phases: Records, position: Position, side: int) -> int:
    """The mover's score. Leaves that follow each other differ by few pieces, so the first layer is
    only corrected for those, which halves a search's time. `side` keeps the two frames apart."""
    own, enemy, kings = position
    phase = phase_in(position, len(phases))
    weights, sums, summed = phases[phase], thread.sums[phase, side], thread.summed[phase, side]
    active, score = thread.active, weights.last_bias
    for kind, pieces in enumerate((own & ~kings, own & kings, enemy & ~kings, enemy & kings)):
        score += weights.material[kind] * np.float32(count_bits(pieces))
        changed, summed[kind] = pieces ^ summed[kind], pieces
        while changed:
            square = lowest_bit(changed)
            changed &= changed - 1
            sign = np.float32(2 * (pieces >> square & 1) - 1)
            column = weights.first[32 * kind + square]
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
    return min(max(int(score * SCALE), -MAX_SCORE), MAX_SCORE)


@inline
def look_up(batch: Record, known: Words, position: Position, side: int) -> int:
    """The score from `known[2, K]`, sorted hashes and their scores. Else a guess, and a request."""
    key = hash_of(position, 0)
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
