"""Lowers the ops of the tensor dialect. Each is `f(scope, op)`, and gives its one result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import dtype_of, read_elements, shape_of
from baton.ir.native import native
from baton.passes.codegen.emit import (
    Idx,
    Number,
    all_of,
    choose,
    greatest,
    independent_loop,
    least,
    less,
    linearize,
    within,
)
from baton.passes.codegen.emit.scope import create, signless
from baton.passes.linalg.axes import piecewise
from baton.passes.linalg.checks import require, require_equal
from baton.passes.linalg.compute import compute, pad, reshape
from baton.passes.linalg.procedure import Buffer, procedure
from baton.passes.linalg.slicing import join
from baton.passes.linalg.tensor import IRTensor, Position, table, tensor_type
from baton.passes.linalg.upstream.constants import constant_of
from baton.passes.linalg.upstream.indices import (
    collapsed_shape,
    filled_shape,
    mixed_list,
    reduced_shape,
    slice_of,
)
from baton.passes.linalg.upstream.scalars import changes_only_sign, run_block
from baton.passes.linalg.upstream.scope import Scope, as_extent, to_index

type TensorLowering = Callable[[Scope, ir.Operation], IRTensor]

TENSOR_LOWERINGS: dict[str, TensorLowering] = {}


def _lowering(*names: str) -> Callable[[TensorLowering], TensorLowering]:
    def register(function: TensorLowering) -> TensorLowering:
        TENSOR_LOWERINGS.update(dict.fromkeys(names, function))
        return function

    return register


def _new_shape(scope: Scope, op: ir.Operation, extents: Sequence[ir.Value]) -> list[Idx]:
    return list(map(as_extent, filled_shape(op.result, scope.indices(extents))))


def with_typed_shape(tensor: IRTensor, value: ir.Value) -> IRTensor:
    """`tensor`, with the extents that are fixed in the type of `value`. A run checks them."""
    typed = shape_of(value)
    shape = tuple(n if fixed < 0 else fixed for n, fixed in zip(tensor.shape, typed, strict=True))
    for pair in zip(tensor.shape, shape, strict=True):
        require_equal(*pair, f"a tensor is not the {value.type} that its type says")
    if (type_ := tensor_type(shape, tensor.dtype)) == tensor.value.type:
        return tensor
    return (
        reshape(tensor, shape)
        if shape != tensor.shape
        else replace(tensor, value=create("tensor.cast", type_, tensor.value))
    )


@_lowering("arith.constant")
def _constant(scope: Scope, op: ir.Operation) -> IRTensor:
    dtype = dtype_of(op.result)
    data = read_elements(elements := op.attributes["value"])
    if elements.type != tensor_type(data.shape, dtype):
        return table(data)
    value = create("arith.constant", elements.type, value=elements)
    return IRTensor(value, data.shape, data.dtype, data)


@_lowering("tensor.empty", "ub.poison")
def _undefined(scope: Scope, op: ir.Operation) -> IRTensor:
    # Poison has no operands, and any shape will do.
    extents = chain(scope.indices(op.operands), [0] * len(shape_of(op.result)))
    shape = list(map(as_extent, filled_shape(op.result, extents)))
    return compute(shape, dtype_of(op.result), lambda _: 0)


@_lowering("tensor.splat")
def _splat(scope: Scope, op: ir.Operation) -> IRTensor:
    element, *extents = op.operands
    shape = _new_shape(scope, op, extents)
    return compute(shape, dtype_of(op.result), lambda _: scope.number(element))


@_lowering("tensor.from_elements")
def _from_elements(scope: Scope, op: ir.Operation) -> IRTensor:
    shape, elements = shape_of(op.result), native.operands_of(op)

    def element(i: Position) -> Number:
        starts = range(len(elements))
        return piecewise(linearize(i, shape), starts, lambda n: scope.number(elements[n]))

    return compute(shape, dtype_of(op.result), element if elements else lambda _: 0)


@_lowering("tensor.generate")
def _generate(scope: Scope, op: ir.Operation) -> IRTensor:
    shape, body = _new_shape(scope, op, op.operands), op.regions[0].blocks[0]
    return compute(shape, dtype_of(op.result), lambda i: run_block(scope, body, i)[0])


@_lowering("tensor.cast")
def _cast(scope: Scope, op: ir.Operation) -> IRTensor:
    return scope.tensor(op.operands[0])


@_lowering("tensor.bitcast", "builtin.unrealized_conversion_cast")
def _bitcast(scope: Scope, op: ir.Operation) -> IRTensor:
    if op.name != "tensor.bitcast" and not changes_only_sign(op):
        raise UnsupportedError(f"{op.name} can be compiled only if it changes just a sign")
    data, dtype = scope.tensor(op.operands[0]), dtype_of(op.result)
    if signless(dtype) == signless(data.dtype):
        return IRTensor(data.value, data.shape, dtype)
    return compute(data.shape, dtype, lambda i: data.stored(i).bitcast(dtype))


@_lowering("tensor.collapse_shape")
def _collapse(scope: Scope, op: ir.Operation) -> IRTensor:
    source = scope.tensor(op.operands[0])
    return reshape(source, collapsed_shape(op, source.shape))


@_lowering("tensor.expand_shape")
def _expand(scope: Scope, op: ir.Operation) -> IRTensor:
    source, *extents = op.operands
    shape = mixed_list(op, "static_output_shape", scope.indices(extents))
    return reshape(scope.tensor(source), list(map(as_extent, shape)))


@_lowering("tensor.reshape")
def _reshape(scope: Scope, op: ir.Operation) -> IRTensor:
    source, extents = op.operands
    listed = native.defining_op(extents, "tensor.from_elements")

    def extent(axis: int) -> Idx:
        if listed:
            return scope.index(listed.operands[axis])
        given = scope.tensor(extents)
        return to_index(given.stored((axis,))) if given.data is None else int(given.data[axis])

    shape = [as_extent(extent(axis)) if n < 0 else n for axis, n in enumerate(shape_of(op.result))]
    return reshape(scope.tensor(source), shape)


@_lowering("tensor.concat")
def _concat(scope: Scope, op: ir.Operation) -> IRTensor:
    return join(list(map(scope.tensor, op.operands)), op.attributes["dim"].value)


@_lowering("tensor.pad")
def _pad(scope: Scope, op: ir.Operation) -> IRTensor:
    source, given = scope.tensor(op.operands[0]), scope.indices(list(op.operands)[1:])
    lows, highs = (mixed_list(op, name, given) for name in ("static_low", "static_high"))
    body = op.regions[0].blocks[0]
    value = constant_of(native.last_op(body).operands[0])
    widths = [
        (a, b)
        for a, b in zip(lows, highs, strict=True)
        if isinstance(a, int) and isinstance(b, int) and min(a, b) >= 0
    ]
    if value is not None and len(widths) == source.rank:
        return pad(source, widths, value)

    def element(i: Position) -> Number:
        inner = tuple(along - low for along, low in zip(i, lows, strict=True))
        is_inside = all_of(*map(within, inner, source.shape))
        return choose(is_inside, lambda: source.stored(inner), lambda: run_block(scope, body, i)[0])

    shape = [as_extent(sum(parts)) for parts in zip(lows, source.shape, highs, strict=True)]
    return compute(shape, source.dtype, element)


def _checked_slice(
    scope: Scope, op: ir.Operation, whole: IRTensor, operands: Sequence[ir.Value]
) -> tuple[list[Idx], Callable[[Position], Position]]:
    """A slice's sizes, and where each of its elements lies. A run checks that it is inside."""
    offsets, sizes, strides = slice_of(op, scope.indices(operands))
    sizes = list(map(as_extent, sizes))
    for offset, size, stride, extent in zip(offsets, sizes, strides, whole.shape, strict=True):
        last = offset + (size - 1) * stride
        # Each is positive only if there is a position, and it is out of range.
        for excess in (-least(offset, last), greatest(offset, last) + 1 - extent):
            require(less(least(excess, size), 1), "the slice reaches outside the tensor")
    return sizes, lambda i: tuple(a + b * c for a, b, c in zip(offsets, i, strides, strict=True))


@_lowering("tensor.extract_slice")
def _extract_slice(scope: Scope, op: ir.Operation) -> IRTensor:
    source = scope.tensor(op.operands[0])
    sizes, place = _checked_slice(scope, op, source, list(op.operands)[1:])
    part = compute(sizes, source.dtype, lambda i: source.stored(place(i)))
    return reshape(part, reduced_shape(op, sizes))


def insert_slice(scope: Scope, op: ir.Operation, whole: IRTensor) -> IRTensor:
    """`whole`, with the op's slice in it. A loop does this in place."""
    sizes, place = _checked_slice(scope, op, whole, list(op.operands)[2:])
    part = reshape(scope.tensor(op.operands[0]), sizes)

    def copy_row(row: Position, buffer: Buffer) -> None:
        with independent_loop(sizes[-1]) as column:
            buffer[place((*row, column))] = part.stored((*row, column))

    return procedure([whole], sizes[:-1], copy_row)[0] if sizes else part


@_lowering("tensor.insert_slice")
def _insert_slice(scope: Scope, op: ir.Operation) -> IRTensor:
    return insert_slice(scope, op, scope.tensor(op.operands[1]))


@_lowering("tensor.insert")
def _insert(scope: Scope, op: ir.Operation) -> IRTensor:
    element, destination, *positions = op.operands
    whole, index = scope.tensor(destination), tuple(scope.indices(positions))
    require(all_of(*map(within, index, whole.shape)), "an index is out of range")

    def store(_: Position, buffer: Buffer) -> None:
        buffer[index] = scope.number(element)

    return procedure([whole], [1], store)[0]
