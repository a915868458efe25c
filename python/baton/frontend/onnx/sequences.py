"""Loops that carry, build and read sequences whose length is known only at run time."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from baton.errors import UnsupportedError
from baton.frontend.onnx.branches import join
from baton.frontend.onnx.packed import PackedSequence, common_item
from baton.frontend.onnx.values import Items, Value, alternatives, tensors_of, with_tensors
from baton.ir.composing import arrays
from baton.ir.composing.arrays import equal, take
from baton.ir.composing.checks import checked
from baton.ir.composing.loops import Iteration, Step, build_loop, loop
from baton.ir.composing.tensor import Extent, Tensor, constant
from baton.ir.dialect import DYNAMIC, TensorSpec

type _Item = TensorSpec | None
"""What the tensors of a sequence have in common. None while it has been seen only empty."""


def item_of(value: Value, known: _Item = None) -> _Item:
    specs = [known] if known else []
    for each in alternatives(value):
        if isinstance(each, PackedSequence):
            specs.append(each.item)
        elif isinstance(each, list):
            specs += [tensor.spec for tensor in each]
        else:
            raise UnsupportedError("a carried value that is a sequence only in some iterations")
    return reduce(common_item, specs) if specs else None


def pack(sequence: Any, item: TensorSpec) -> PackedSequence:
    if isinstance(sequence, list):
        return PackedSequence.of(sequence, item)
    return PackedSequence(item, *sequence.tensors)


def build_sequence_loop(
    step: Step, start: Iteration, first: int, limit: Extent | None
) -> list[Any]:
    """`build_loop`, for carried values that may be sequences.

    It is built again until each sequence's type covers all that the body puts into it.
    """
    values: Sequence[Value] = start.carried
    items = {i: item_of(x) for i, x in enumerate(values) if _is_sequence(x)}
    if not all(i in items or isinstance(x, Tensor) for i, x in enumerate(values)):
        raise UnsupportedError("a carried value whose rank, or whose presence, depends on the run")
    while True:
        assumed = dict(items)
        forms = [_packed(x, assumed[i]) if i in items else x for i, x in enumerate(values)]
        flat = start._replace(carried=[x for form in forms for x in tensors_of(form)])
        results = iter(build_loop(partial(_flat_step, step, forms, items), flat, first, limit))
        if items == assumed:
            return [*(with_tensors(form, results) for form in forms), *results]


def _flat_step(
    step: Step,
    forms: Sequence[Value],
    items: dict[int, _Item],
    number: Tensor,
    tensors: Sequence[Tensor],
) -> Iteration:
    """`step` on the tensors that make up its values.

    It widens `items` to what it finds. This loop is then thrown away, so any value will do for it.
    """
    fields = iter(tensors)
    before: list[Any] = [with_tensors(form, fields) for form in forms]
    iteration, carried = step(number, before), []
    for i, (old, new) in enumerate(zip(before, iteration.carried, strict=True)):
        if i not in items:
            carried.append(new)
            continue
        items[i] = item_of(new, items[i])
        carried += tensors_of(_packed(new, items[i]) if items[i] == item_of(old) else old)
    return iteration._replace(carried=carried)


def _is_sequence(value: Value) -> bool:
    return all(isinstance(each, list | PackedSequence) for each in alternatives(value))


def _packed(value: Value, item: _Item) -> Value:
    return join(value, partial(pack, item=item)) if item else []


def collect(count: Extent, width: int, row: Callable[[Tensor], Sequence[Tensor]]) -> list[Items]:
    """`width` sequences, to each of which `row` gives a tensor for each number below `count`."""

    def step(number: Tensor, sequences: Sequence[Any]) -> Iteration:
        pairs = zip(sequences, row(number), strict=True)
        longer: list[Any] = [[*s, x] if isinstance(s, list) else s.append(x) for s, x in pairs]
        return Iteration(constant(True), longer, [])

    empty: list[Any] = [[]] * width
    sequences: list[Any] = loop(step, empty, count, build=build_sequence_loop)
    return sequences


def concatenate(sequence: PackedSequence, axis: int, is_new_axis: bool) -> Tensor:
    """The tensors are packed again with that axis first, so that their elements are the result."""
    axis = arrays.normal_axis(axis, sequence.item.rank + is_new_axis)

    def rows_of(position: Tensor) -> list[Tensor]:
        x = sequence.at(position)
        return [arrays.unsqueeze(x, 0) if is_new_axis else arrays.move_axis(x, axis, 0)]

    [parts] = collect(sequence.length, 1, rows_of)
    assert isinstance(parts, PackedSequence)
    shapes = take(parts.table, arrays.arange(parts.length), 0)
    _, *columns = arrays.unstack(shapes, 1)
    rest, fits = list[Extent](), parts.length > 0
    for known, column in zip(parts.item.shape[1:], columns[1:], strict=True):
        if known == DYNAMIC:
            rest.append(extent := arrays.maximum(arrays.reduce("max", column, [0]), 0))
            fits &= arrays.reduce("all", equal(column, extent), [0])
        else:
            rest.append(known)
    problem = "whose sequence is empty, or has tensors that do not fit together"
    total = checked(arrays.reduce("sum", columns[0], [0]), fits, problem)
    return arrays.move_axis(parts.read(0, [total, *rest]), 0, axis)
