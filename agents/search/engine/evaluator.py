"""The evaluator in 16-bit integers, on vector instructions.

Any evaluator converts: the scales are the largest at which no position can overflow a sum. The
vectors are LLVM's portable ones, which it lowers to whatever the processor has.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from torch import nn

from agents.evaluator import FEATURES, HIDDEN
from agents.search.exact.leaves import aligned_records, phase_in, weights_of
from checkers_env.lowlevel import (
    Position,
    Record,
    Records,
    count_bits,
    kernel,
    lowest_bit,
    stack_words,
)

SCALE = 2000  # a score is this many times the evaluator's output, and fits 16 bits
MAX_SCORE = 8 * SCALE
_SHIFT = 36  # the last layer's weights are multiples of 2**-_SHIFT
_I16, _I32, _I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)


def integer_weights(evaluator: nn.Module) -> Records:
    """A copy of the weights, a record a phase, which threads can share."""
    floats = weights_of(evaluator)
    width = floats["first_bias"].shape[1]
    fields = [
        ("first", "i2", (FEATURES, width)),
        ("first_bias", "i2", width),
        ("second", "i2", (width // 2, HIDDEN, 2)),  # by pairs of inputs, as they are multiplied
        ("second_bias", "i4", HIDDEN),
        ("last", "i8", HIDDEN),
        ("material", "i8", 4),
        ("last_bias", "i8"),
    ]
    weights = aligned_records(len(floats), fields)
    for phase, record in enumerate(floats):
        real = {name: np.asarray(record[name], np.float64) for name, *_ in fields}
        # A square holds one piece at most, which bounds each unit of the first layer.
        largest = abs(real["first"]).reshape(4, -1, width).max(0).sum(0) + abs(real["first_bias"])
        first = 32_000 / max(largest.max(), 1)
        total = abs(real["second"]) @ largest + abs(real["second_bias"])
        second = min(32_000 / max(abs(real["second"]).max(), 1), 2e9 / first / max(total.max(), 1))
        out = SCALE * 2.0**_SHIFT
        scales = first, first, second, first * second, out / first / second, out, out
        real["second"] = real["second"].reshape(HIDDEN, -1, 2).swapaxes(0, 1)
        for (name, values), scale in zip(real.items(), scales, strict=True):
            weights[name][phase] = np.rint(values * scale)
    return weights


@kernel
def evaluate(thread: Record, phases: Records, position: Position, side: int) -> int:
    """The mover's score. As in `leaves.evaluate`, the first layer is only corrected."""
    own, enemy, kings = position
    phase = phase_in(position, len(phases))
    weights, sums, summed = phases[phase], thread.sums[phase, side], thread.summed[phase, side]
    total, count = weights.last_bias, 0
    moved, signs = stack_words(FEATURES), stack_words(FEATURES)
    for player, pieces in enumerate((own, enemy)):
        men, crowned = pieces & ~kings, pieces & kings
        total += weights.material[2 * player] * count_bits(men)
        total += weights.material[2 * player + 1] * count_bits(crowned)
        features = men | crowned << 32
        changed, summed[player] = features ^ summed[player], features
        while changed:
            feature = lowest_bit(changed)
            changed &= changed - 1
            moved[count], signs[count] = 64 * player + feature, 2 * (features >> feature & 1) - 1
            count += 1
    _first_layer(sums, weights.first, moved, signs, count)

    hidden = thread.hidden
    _second_layer(sums, thread.active, weights.second, weights.second_bias, hidden)
    for unit in range(HIDDEN):
        total += hidden[unit] * weights.last[unit]
    return int(min(max(total >> _SHIFT, -MAX_SCORE), MAX_SCORE))


class _Vectors:
    """Loads and stores of whole vectors in an intrinsic's array arguments."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.builder = builder
        self.arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, args, strict=True)
            if isinstance(kind, types.Array)
        ]

    def _place(self, array: int, index: Any, kind: Any) -> Any:
        element = self.builder.gep(self.arrays[array].data, [index])
        return self.builder.bitcast(element, kind.as_pointer())

    def load(self, array: int, index: Any, kind: Any) -> Any:
        return self.builder.load(self._place(array, index, kind), align=2)

    def store(self, array: int, index: Any, value: Any) -> None:
        self.builder.store(value, self._place(array, index, value.type), align=2)

    def spread(self, scalar: Any, lanes: int) -> Any:
        one = self.builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _I32(0))
        return self.select(one, [0] * lanes)

    def select(self, vector: Any, lanes: Any) -> Any:
        return self.builder.shuffle_vector(
            vector, vector, ir.VectorType(_I32, len(lanes))([*lanes])
        )

    def relu(self, vector: Any) -> Any:
        zero = vector.type(None)
        return self.builder.select(self.builder.icmp_signed(">", vector, zero), vector, zero)


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _first_layer(
    typing_context: Any, sums: Any, weights: Any, features: Any, signs: Any, count: Any
) -> Any:
    """`sums += signs[n] * weights[features[n]]`, for each `n` below `count`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors, width = _Vectors(context, builder, signature, args), weights.shape[1]
        for start in range(0, width, 128):  # so many sums stay in registers for all the features
            block = ir.VectorType(_I16, min(128, width - start))
            total = cgutils.alloca_once_value(builder, vectors.load(0, _I64(start), block))
            with cgutils.for_range(builder, args[4]) as loop:
                feature, sign = (builder.load(builder.gep(a, [loop.index])) for a in args[2:4])
                place = builder.add(builder.mul(feature, _I64(width)), _I64(start))
                factor = vectors.spread(builder.trunc(sign, _I16), block.count)
                change = builder.mul(vectors.load(1, place, block), factor)
                builder.store(builder.add(builder.load(total), change), total)
            vectors.store(0, _I64(start), builder.load(total))

    return types.void(sums, weights, features, signs, types.int64), generate


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def _second_layer(
    typing_context: Any, sums: Any, active: Any, weights: Any, bias: Any, out: Any
) -> Any:
    """`out = relu(weights @ relu(sums) + bias)`, skipping the pairs of inputs that are zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = _Vectors(context, builder, signature, args)
        shorts, ints = ir.VectorType(_I16, 2 * HIDDEN), ir.VectorType(_I32, HIDDEN)
        total = cgutils.alloca_once_value(builder, vectors.load(3, _I64(0), ints))
        width = active.shape[0]
        for start in range(0, width, 128):  # a word has a bit for each of 64 pairs
            units = min(128, width - start)
            inputs = vectors.relu(vectors.load(0, _I64(start), ir.VectorType(_I16, units)))
            vectors.store(1, _I64(start), inputs)
            pairs = builder.bitcast(inputs, ir.VectorType(_I32, units // 2))
            nonzero = builder.icmp_signed(">", pairs, pairs.type(None))
            word = builder.zext(builder.bitcast(nonzero, ir.IntType(units // 2)), _I64)
            left = cgutils.alloca_once_value(builder, word)
            with cgutils.for_range(builder, builder.ctpop(word)):
                word = builder.load(left)
                builder.store(builder.and_(word, builder.sub(word, _I64(1))), left)
                pair = builder.cttz(word, cgutils.true_bit)
                unit = builder.add(builder.shl(pair, _I64(1)), _I64(start))
                both = builder.bitcast(vectors.spread(vectors.load(1, unit, _I32), HIDDEN), shorts)
                column = vectors.load(2, builder.mul(unit, _I64(HIDDEN)), shorts)
                # This shape is the one that LLVM knows as a multiply-and-add of neighbours.
                wide = ir.VectorType(_I32, 2 * HIDDEN)
                products = builder.mul(builder.sext(both, wide), builder.sext(column, wide))
                even, odd = (vectors.select(products, range(n, 2 * HIDDEN, 2)) for n in (0, 1))
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        vectors.store(4, _I64(0), vectors.relu(builder.load(total)))

    return types.void(sums, active, weights, bias, out), generate
