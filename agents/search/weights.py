"""An evaluator's weights as records, and the sums that a thread keeps between leaves."""

from typing import Any

import numpy as np
from torch import nn

from agents.evaluator import HIDDEN, KINDS, MAX_PHASES, WIDTH, arrays_of, phase_of, phases_of
from checkers_env.lowlevel import Record, Records, Words, pack_rules, packing_of, rulebook
from checkers_env.variants import Variant


def bits_of_squares(variant: Variant) -> Words:
    """Where each square of the mover's frame lies on a bitboard."""
    packing = packing_of(variant)
    return np.array([bit.bit_length() - 1 for bit in packing.bits], np.int64)


def aligned_records(count: int, fields: list[Any]) -> Records:
    """Zeroed records that each start on a cache line, as vector loads like."""
    dtype = np.dtype([*fields, ("padding", "u1", 64 - np.dtype(fields).itemsize % 64)])
    raw = np.zeros(count * dtype.itemsize + 64, np.uint8)
    return np.ndarray(count, dtype, raw, -raw.ctypes.data % 64)


def float_weights(evaluator: nn.Module | None, variant: Variant) -> Records:
    """A copy of the weights, a record a phase, which threads can share.

    `first` has a row for each kind of piece and each bit of a bitboard.
    """
    phases = phases_of(evaluator) if evaluator else []
    width = phases[0].first.out_features if phases else WIDTH
    rules = pack_rules(variant.rules, variant)
    bits = rulebook.rulebook_of(rules).square_bits(rules)
    shapes = {"first": (KINDS * bits, width), "first_bias": width, "second": (HIDDEN, width)}
    shapes |= {"second_bias": HIDDEN, "last": HIDDEN, "material": KINDS, "last_bias": ()}
    weights = aligned_records(len(phases), [(name, "f4", shape) for name, shape in shapes.items()])
    rows = (bits * np.arange(KINDS)[:, None] + bits_of_squares(variant)).ravel()
    for index, phase in enumerate(phases):
        for name, array in arrays_of(phase).items():
            if name.startswith("first"):
                # Sums of these are exact, so taking a piece off undoes putting it on.
                array = np.rint(array * 2.0**14) * 2.0**-14
            weights[name][(index, rows) if name == "first" else index] = array
    return weights


def new_thread(weights: Records, variant: Variant, fields: list[Any]) -> Record:
    """One thread's state: `fields`, and what an evaluator keeps between leaves.

    For each phase, and for even and odd plies, `sums` is the first layer's output for the leaf
    scored last, and `summed` that leaf's pieces.
    """
    bias = weights["first_bias"]
    evaluating = [
        ("sums", bias.dtype, (MAX_PHASES, 2, bias.shape[1])),
        ("active", bias.dtype, bias.shape[1]),
        ("hidden", "i4", HIDDEN),
        ("summed", "i8", (MAX_PHASES, 2, KINDS)),
        ("phase", "i1", 64),  # by the number of pieces
    ]
    thread = aligned_records(1, [*evaluating, *fields])[0]
    thread["sums"][: len(bias)] = bias[:, None]
    thread["phase"] = phase_of(np.arange(64), max(len(bias), 1), variant.men)
    return thread
