"""Sequences and optional values. They exist only during the import, as lists and None."""

from baton.errors import ModelError
from baton.frontend.onnx import arrays
from baton.frontend.onnx.converters.shapes import cut
from baton.frontend.onnx.importer import Call, Value
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.tensor import Tensor, constant
from baton.support.limits import check_items


def _index(position: Tensor | None, length: int, highest: int) -> int:
    [index] = [highest] if position is None else position.ints("a position")
    if not -length <= index <= highest or highest < 0:
        raise ModelError(f"position {index} is out of range for a sequence of {length}")
    return index + length if index < 0 else index


@converter("SequenceEmpty", "SequenceConstruct")
def construct(call: Call, *tensors: Tensor) -> list[Tensor]:
    return list(tensors)


@converter("SequenceAt", static=("position",))
def at(call: Call, sequence: list[Tensor], position: Tensor) -> Tensor:
    return sequence[_index(position, len(sequence), len(sequence) - 1)]


@converter("SequenceInsert", static=("position",))
def insert(
    call: Call, sequence: list[Tensor], x: Tensor, position: Tensor | None = None
) -> list[Tensor]:
    index = _index(position, len(sequence), len(sequence))
    return [*sequence[:index], x, *sequence[index:]]


@converter("SequenceErase", static=("position",))
def erase(call: Call, sequence: list[Tensor], position: Tensor | None = None) -> list[Tensor]:
    index = _index(position, len(sequence), len(sequence) - 1)
    return [*sequence[:index], *sequence[index + 1 :]]


@converter("SequenceLength")
def length(call: Call, sequence: list[Tensor]) -> Tensor:
    return constant(len(sequence))


@converter("SequenceMap")
def map_sequence(call: Call, first: list[Tensor], *others: Value) -> tuple[list[Tensor], ...]:
    body = call.attrs["body"]
    rows = [
        call.run(body, [x[i] if isinstance(x, list) else x for x in (first, *others)])
        for i in range(len(first))
    ]
    return tuple([row[column] for row in rows] for column in range(len(body.outputs)))


@converter("SplitToSequence", static=("split",))
def split_to_sequence(call: Call, x: Tensor, split: Tensor | None = None) -> list[Tensor]:
    axis = arrays.normal_axis(call.attrs["axis"], x.rank)
    if split is not None and split.rank:
        return cut(x, axis, split.ints("lengths"))
    if split is None and not call.attrs["keepdims"]:
        return arrays.unstack(x, axis)
    [part], extent = [1] if split is None else split.ints("a length"), x.known_extent(axis)
    starts = range(0, extent, part)
    check_items(len(starts), "tensors in a sequence")
    return cut(x, axis, [min(part, extent - start) for start in starts])


@converter("ConcatFromSequence")
def concat_from_sequence(call: Call, sequence: list[Tensor]) -> Tensor:
    join = arrays.stack if call.attrs["new_axis"] else arrays.concatenate
    return join(sequence, call.attrs["axis"])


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
