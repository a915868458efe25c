"""Sequences and optional values.

A sequence is a list of tensors for as long as its length and its order are known, and is packed
from then on. An optional value that is absent is None.
"""

import numpy as np

from baton.errors import ModelError
from baton.frontend.onnx import sequences
from baton.frontend.onnx.converters.shapes import cut
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.packed import PackedSequence
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.values import Items, Value
from baton.ir.composing import arrays
from baton.ir.composing.arrays import as_tensor, take, to_extents
from baton.ir.composing.checks import checked, require_same
from baton.ir.composing.tensor import Extent, Tensor, apply, constant
from baton.support.limits import check_items


def _known_index(sequence: list[Tensor], position: Tensor | None, beyond: int = 0) -> int | None:
    """None if only the run can tell. The default is the last place, or `beyond` it."""
    if position is not None and position.array is None:
        return None
    length, highest = len(sequence), len(sequence) - 1 + beyond
    [index] = [highest] if position is None else position.ints("a position")
    if not -length <= index <= highest or highest < 0:
        raise ModelError(f"position {index} is out of range for a sequence of {length}")
    return index + length if index < 0 else index


def _packed(sequence: Items, *joining: Tensor) -> PackedSequence:
    if (item := sequences.item_of(sequence, sequences.item_of([*joining]))) is None:
        raise ModelError("its sequence is empty")
    return sequences.pack(sequence, item)


@converter("SequenceEmpty", "SequenceConstruct")
def construct(call: Call, *tensors: Tensor) -> Items:
    return list(tensors)


@converter("SequenceAt", static=("position",))
def at(call: Call, sequence: Items, position: Tensor) -> Tensor:
    if isinstance(sequence, list) and (index := _known_index(sequence, position)) is not None:
        return sequence[index]
    return _packed(sequence).at(position)


@converter("SequenceInsert", static=("position",), one_rank_in_loops=("x",))
def insert(call: Call, sequence: Items, x: Tensor, position: Tensor | None = None) -> Items:
    if isinstance(sequence, list) and (index := _known_index(sequence, position, 1)) is not None:
        return [*sequence[:index], x, *sequence[index:]]
    packed = _packed(sequence, x)
    return packed.append(x) if position is None else packed.insert(x, position)


@converter("SequenceErase", static=("position",))
def erase(call: Call, sequence: Items, position: Tensor | None = None) -> Items:
    if isinstance(sequence, list) and (index := _known_index(sequence, position)) is not None:
        return [*sequence[:index], *sequence[index + 1 :]]
    packed = _packed(sequence)
    return packed.erase_last() if position is None else packed.erase(position)


@converter("SequenceLength")
def length(call: Call, sequence: Items) -> Tensor:
    return constant(len(sequence)) if isinstance(sequence, list) else sequence.length


@converter("SequenceMap")
def map_sequence(call: Call, first: Items, *others: Items | Tensor) -> tuple[Items, ...]:
    body, operands = call.attrs["body"], (first, *others)
    count, width = to_extents(length(call, first))[0], len(body.outputs)
    for each in (each for each in others if not isinstance(each, Tensor)):
        require_same(count, to_extents(length(call, each))[0])

    def row(i: Tensor) -> list[Tensor]:
        return call.run(body, [x if isinstance(x, Tensor) else at(call, x, i) for x in operands], i)

    if isinstance(count, Tensor):
        return tuple(sequences.collect(count, width, row))
    rows = [row(constant(i)) for i in range(count)]
    return tuple([each[column] for each in rows] for column in range(width))


@converter("SplitToSequence", static=("split",))
def split_to_sequence(call: Call, x: Tensor, split: Tensor | None = None) -> Items:
    axis = arrays.normal_axis(call.attrs["axis"], x.rank)
    if split is not None and split.rank:
        is_counted = split.spec.is_static
        return cut(x, axis, to_extents(split)) if is_counted else _cut_at_run_time(x, axis, split)
    extent = x.extent(axis)
    if split is None and isinstance(extent, Tensor):
        shape = [1] if call.attrs["keepdims"] else []
        return sequences.collect(extent, 1, lambda i: [take(x, arrays.reshape(i, shape), axis)])[0]
    if split is None and not call.attrs["keepdims"]:
        return arrays.unstack(x, axis)
    [part] = [1] if split is None else to_extents(split)
    if isinstance(part, int) and part < 1:
        raise ModelError(f"cannot split into parts of {part}")
    if isinstance(part, Tensor) or isinstance(extent, Tensor):
        return _cut_at_run_time(x, axis, _even_lengths(extent, as_tensor(part)))
    starts = range(0, extent, part)
    check_items(len(starts), "tensors in a sequence")
    return cut(x, axis, [min(part, extent - start) for start in starts])


def _even_lengths(extent: Extent, part: Tensor) -> Tensor:
    part = checked(part, part > 0, "whose parts must not be empty")
    starts = arrays.arange((extent + part - 1) // part) * part
    return arrays.minimum(extent - starts, part)


def _cut_at_run_time(x: Tensor, axis: int, lengths: Tensor) -> Items:
    lengths = arrays.cast(lengths, np.int64)
    fits = arrays.equal(arrays.reduce("sum", lengths, [0]), x.extent(axis))
    fits &= arrays.reduce("all", lengths >= 0, [0])
    count = checked(as_tensor(lengths.extent(0)), fits, "whose lengths do not add up to the extent")
    starts = apply("cumsum", lengths, axis=0, exclusive=True)

    def part(i: Tensor) -> list[Tensor]:
        return [arrays.section(x, axis, take(starts, i, 0), take(lengths, i, 0))]

    return sequences.collect(count, 1, part)[0]


@converter("ConcatFromSequence")
def concat_from_sequence(call: Call, sequence: Items) -> Tensor:
    axis, is_new_axis = call.attrs["axis"], bool(call.attrs["new_axis"])
    if isinstance(sequence, PackedSequence):
        return sequences.concatenate(sequence, axis, is_new_axis)
    if not sequence:
        raise ModelError("its sequence is empty")
    return (arrays.stack if is_new_axis else arrays.concatenate)(sequence, axis)


@converter("Optional")
def optional(call: Call, value: Value = None) -> Value:
    return value


@converter("OptionalHasElement")
def has_element(call: Call, value: Value = None) -> Tensor:
    return constant(value is not None)


@converter("OptionalGetElement")
def get_element(call: Call, value: Value) -> Value:
    if value is None:
        raise ModelError("the optional value is absent")
    return value
