"""Non-maximum suppression."""

from collections.abc import Callable

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.passes.codegen.emit import (
    Idx,
    Number,
    clamp,
    combine_terms,
    compare,
    fold_nest,
    least,
    loop,
    maximum,
    minimum,
    number,
    repeat_while,
    select,
    when,
)
from baton.passes.linalg import lists
from baton.passes.linalg.checks import require_equal
from baton.passes.linalg.compute import compute, computed_size, total
from baton.passes.linalg.lists import below
from baton.passes.linalg.procedure import Blank, Buffer, procedure, procedure_with_scratch
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position

type Box = list[Number]

# A box meets this many of those that are kept at a time, until one suppresses it.
_RIVALS = 64

# A list of under one box in this many is sorted whole, and not first cut short.
_SPARSE = 16


def _overlap(a: Box, b: Box, threshold: Number) -> Number:
    """A corner that is NaN makes an area NaN, so the extremes need not pass it on."""
    height, width = (
        select(a[i + 2] < b[i + 2], a[i + 2], b[i + 2]) - select(a[i] > b[i], a[i], b[i])
        for i in (0, 1)
    )
    first_area, second_area = ((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    shared = height * width
    return (height > 0) & (width > 0) & (shared / (first_area + second_area - shared) > threshold)


def _most_kept(count: Idx, limit: IRTensor) -> Idx:
    return count if limit.splat is None else clamp(count, 0, max(int(limit.splat), 0))


def _room_for_winners(most: Idx, boxes: IRTensor) -> Blank:
    return (4, most), accumulator_dtype(boxes.dtype)


def _suppress(
    count: Number,
    box: Callable[[Number], Box],
    limits: tuple[IRTensor, IRTensor],
    winners: Buffer,
    keep: Callable[[Idx, Number], None],
    found: Number,
) -> Number:
    """Goes through `count` boxes, and calls `keep(found, k)` on survivors, counting `found` up."""
    limit, threshold, most = limits[0][()].astype(np.int64), limits[1][()], winners.shape[1]

    def consider(state: list[Number]) -> list[Number]:
        (k, found), candidate = state, box(state[0])

        def challenge(state: list[Number]) -> list[Number]:
            first = below(state[0], most)

            def wins(j: Idx) -> Number:
                return _overlap(candidate, [winners[c, first + j] for c in range(4)], threshold)

            rivals = least(below(found - state[0], most + 1), _RIVALS)
            return [state[0] + _RIVALS, ~combine_terms("or", rivals, np.int32, wins).astype(bool)]

        start = [number(0), number(True, bool)]
        _, survives = repeat_while(start, lambda s: s[1] & (s[0] < found), challenge)
        with when(survives):
            for corner, coordinate in enumerate(candidate):
                winners[corner, below(found, most)] = coordinate
            keep(below(found, most), k)
        return [k + 1, found + survives.astype(np.int64)]

    return repeat_while([number(0), found], lambda s: (s[0] < count) & (s[1] < limit), consider)[1]


def _list(count: Idx, holds: Callable[[Idx], Number], order: Buffer) -> Number:
    def write(place: Number, k: Idx) -> None:
        order[below(place, count)] = k

    return lists.append_all(count, holds, write)


def _cutoff(
    count: Idx,
    is_eligible: Callable[[Idx], Number],
    key: Callable[[Idx], Number],
    key_dtype: np.dtype,
    limit: Number,
) -> Number:
    """A key up to which there are a few times `limit` boxes, if that spares sorting many more."""

    def counted(holds: Callable[[Idx], Number]) -> Number:
        return combine_terms("add", count, lists.position_dtype(count), holds).astype(np.int64)

    def is_too_many(state: list[Number]) -> Number:
        low, high, listed = state
        # A round of bisection reads all the scores, which is not worth it for a sparse few.
        return (low < high) & (listed > 2 * enough) & (listed > count // _SPARSE)

    def bisect(state: list[Number]) -> list[Number]:
        low, high, listed = state
        middle = low + ((high - low) >> 1)
        fewer = counted(lambda k: is_eligible(k) & (key(k) <= middle))
        fits = fewer >= enough
        return [
            select(fits, low, middle + 1),
            select(fits, middle, high),
            select(fits, fewer, listed),
        ]

    enough, zero = 2 * minimum(maximum(limit, 0), count) + lists.BLOCK, number(0, key_dtype)
    return repeat_while([zero, ~zero, counted(is_eligible)], is_too_many, bisect)[1]


@lowering("vision.suppress_overlaps")
def suppress_overlaps(
    node: Node, boxes: IRTensor, eligible: IRTensor, limit: IRTensor, threshold: IRTensor
) -> IRTensor:
    """Stored `.mlir` files have this op. The ONNX importer builds `vision.select_boxes`."""
    for found, wanted in zip(boxes.shape, (*eligible.shape, 4), strict=True):
        require_equal(found, wanted, "the boxes do not fit their flags")
    *rows, count = eligible.shape

    def suppress_row(row: Position, kept: Buffer, order: Buffer, winners: Buffer) -> None:
        def position(k: Number) -> Position:
            return *row, below(order[below(k, count)], count)

        def box(k: Number) -> Box:
            return [boxes[*position(k), corner] for corner in range(4)]

        def keep(_: Idx, k: Number) -> None:
            kept[position(k)] = 1

        listed = _list(count, lambda k: eligible[*row, k], order)
        _suppress(listed, box, (limit, threshold), winners, keep, number(0))

    none = compute(eligible.shape, bool, lambda i: 0)
    order = (count,), lists.position_dtype(count)
    scratch = [order, _room_for_winners(_most_kept(count, limit), boxes)]
    return procedure_with_scratch([none], scratch, rows, suppress_row)[0]


@lowering("vision.select_boxes")
def select_boxes(
    node: Node,
    boxes: IRTensor,
    scores: IRTensor,
    eligible: IRTensor,
    limit: IRTensor,
    threshold: IRTensor,
) -> IRTensor:
    """Sorts only eligible boxes. Of many, the best few go first, as they mostly suffice."""
    images, classes, count = scores.shape
    shapes = zip((*boxes.shape, *eligible.shape), (images, count, 4, *scores.shape), strict=True)
    for found, wanted in shapes:
        require_equal(found, wanted, "the boxes do not fit their scores")
    most, dtype = _most_kept(count, limit), lists.position_dtype(count)
    keys = np.dtype(f"u{accumulator_dtype(scores.dtype).itemsize}")

    def select_row(
        row: Position, chosen: Buffer, sizes: Buffer, order: Buffer, winners: Buffer, *rest: Buffer
    ) -> None:
        def key(k: Idx) -> Number:
            return lists.sort_key(scores[*row, k], is_ascending=False)

        def is_eligible(k: Idx) -> Number:
            return eligible[*row, k]

        def box(k: Number) -> Box:
            position = below(order[below(k, count)], count)
            y0, x0, y1, x1 = (boxes[row[0], position, corner] for corner in range(4))
            return [minimum(y0, y1), minimum(x0, x1), maximum(y0, y1), maximum(x0, x1)]

        def keep(found: Idx, k: Number) -> None:
            chosen[*row, found] = order[below(k, count)]

        def take_part(state: list[Number]) -> list[Number]:
            low, high, found = state
            listed = _list(
                count, lambda k: is_eligible(k) & (key(k) >= low) & (key(k) <= high), order
            )
            lists.sort(order, below(listed, count + 1), lambda k: key(below(k, count)), *rest)
            found = _suppress(listed, box, (limit, threshold), winners, keep, found)
            # After the last key, the part is empty.
            is_last = compare("==", high, ~zero)
            return [select(is_last, high, high + 1), select(is_last, zero, ~zero), found]

        zero, wanted = number(0, keys), limit[()].astype(np.int64)
        first = [zero, _cutoff(count, is_eligible, key, keys, wanted), number(0)]
        sizes[row] = repeat_while(first, lambda s: (s[0] <= s[1]) & (s[2] < wanted), take_part)[2]

    outputs: list[Blank] = [((images, classes, most), dtype), ((images, classes), np.int64)]
    scratch = [((count,), dtype), _room_for_winners(most, boxes)]
    scratch += lists.sort_scratch(count, count, keys)
    chosen, sizes = procedure_with_scratch(outputs, scratch, (images, classes), select_row)
    return _as_rows(chosen, sizes)


def _as_rows(chosen: IRTensor, sizes: IRTensor) -> IRTensor:
    """A row `[image, class, box]` for each of the first `sizes` boxes that a class has chosen."""

    def collect(_: Position, result: Buffer) -> None:
        def copy(row: Position, state: list[Number]) -> list[Number]:
            with loop(below(sizes[row], chosen.shape[2] + 1)) as k:
                for column, value in enumerate([*row, chosen[*row, k]]):
                    result[state[0].to_index(0) + k, column] = value
            return [state[0] + sizes[row]]

        fold_nest(sizes.shape, [number(0)], copy)

    count = computed_size(total((), np.int64, sizes.shape, lambda _, row: sizes[row]))
    return procedure([((count, 3), np.int64)], (), collect)[0]
