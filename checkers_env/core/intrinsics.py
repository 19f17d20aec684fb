"""The few machine operations that Numba has no word for. Only kernels can call them."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = numba.extending.intrinsic(prefer_literal=True)(definition)
    return compiled


def _on_word(operation: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def define(typing_context: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return operation(builder, args[0])

        return types.int64(types.int64), generate

    return _intrinsic(define)


count_bits = _on_word(lambda builder, word: builder.ctpop(word))
lowest_bit = _on_word(lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))
reverse_32_bits = _on_word(
    lambda builder, word: builder.zext(builder.bitreverse(builder.trunc(word, _I32)), _I64)
)


@_intrinsic
def stack_words(typing_context: Any, size: Any) -> Any:
    """A pointer to `size` (a constant) int64s that live until the calling kernel returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, _I64, size=size.literal_value)

    return types.CPointer(types.int64)(size), generate


def bit_spreader(bit_of_cell: list[int]) -> Callable[[Any, int, Any], None]:
    """Make `spread(out, bits, value)`: `out.flat[i] = value if bits & bit_of_cell[i] else 0`.

    It is one vector expression, which the compiler does not find from the plain loop. Only the low
    32 bits count, and `out` must be contiguous.
    """
    words = ir.VectorType(_I32, len(bit_of_cell))

    def define(typing_context: Any, out: Any, bits: Any, value: Any) -> Any:
        if out.layout != "C":
            return None

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def everywhere(scalar: Any) -> Any:
                vector = ir.VectorType(scalar.type, words.count)(None)
                first = builder.insert_element(vector, scalar, _I32(0))
                return builder.shuffle_vector(first, first, words(None))

            tested = builder.and_(everywhere(builder.trunc(args[1], _I32)), words(bit_of_cell))
            values = everywhere(args[2])
            is_set = builder.icmp_unsigned("!=", tested, words(None))
            cells = builder.select(is_set, values, values.type(None))
            data = context.make_array(out)(context, builder, args[0]).data
            builder.store(cells, builder.bitcast(data, cells.type.as_pointer()), align=1)
            return context.get_dummy_value()

        return types.void(out, types.int64, out.dtype), generate

    return _intrinsic(define)
