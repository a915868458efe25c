"""Adds up long sums of floats in blocks, so that their error does not grow with their length.

Each block starts from zero in the sum's own type, and the blocks are added together in float64.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from baton.passes.codegen.emit import (
    Idx,
    Number,
    bounds,
    ceil_div,
    constant,
    fold,
    fold_nest,
    least,
)
from baton.passes.codegen.kernels.stages import Generic
from baton.passes.codegen.kernels.statements import Position
from baton.passes.linalg.axes import LONGEST_SUM

_BLOCK_TERMS = 256

type Step = Callable[[Position, list[Number]], Sequence[Number]]


def is_float_sum(stage: Generic) -> bool:
    return stage.combiner is not None and stage.combiner.name in ("arith.addf", "math.fma")


def fold_reduction(
    stage: Generic, shape: Sequence[Idx], state: Sequence[Number], step: Step, terms: int = 1
) -> list[Number]:
    """`fold_sums` if the stage is a sum of floats, and otherwise `fold_nest`."""
    if is_float_sum(stage):
        return fold_sums(shape, state, step, terms)
    return fold_nest(shape, state, step)


def fold_sums(
    shape: Sequence[Idx], state: Sequence[Number], step: Step, terms: int = 1
) -> list[Number]:
    """Like `fold_nest`, but in blocks. Each step must only add, `terms` times, to its sums."""
    steps = math.prod(bounds(extent)[1] for extent in shape)
    if not shape or 0 in shape or (steps <= 2 * _BLOCK_TERMS and steps * terms <= LONGEST_SUM):
        return fold_nest(shape, state, step)

    # A block is as many of the inner axes as fit, and a piece of the next one.
    outer, inner, room = list(shape), list[int](), max(_BLOCK_TERMS // terms, 1)
    while isinstance(last := outer[-1], int) and 0 < last <= room and len(outer) > 1:
        room //= last
        inner.insert(0, last)
        outer.pop()
    length = outer.pop()

    def add_block(block: Position, totals: list[Number]) -> list[Number]:
        *leading, piece = block

        def advance(along: Idx, sums: list[Number]) -> list[Number]:
            return fold_nest(inner, sums, lambda rest, sums: step((*leading, along, *rest), sums))

        zeros = [constant(0, each.dtype, each.lanes) for each in state]
        sums = fold(least((piece + 1) * room, length), zeros, advance, start=piece * room)
        return [total + part.astype(np.float64) for total, part in zip(totals, sums, strict=True)]

    totals = [each.astype(np.float64) for each in state]
    totals = fold_nest([*outer, ceil_div(length, room)], totals, add_block)
    return [total.astype(each.dtype) for total, each in zip(totals, state, strict=True)]
