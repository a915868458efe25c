"""Raises the ops of the tensor dialect. Each rule is `f(values, op)`, and gives the one result."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from mlir import ir

from baton.ir.dialect import dtype_of, ops, read_elements, shape_of, users
from baton.ir.dialect.node import PREFIX
from baton.ir.extents import are_equal, extents_of, take_slice
from baton.ir.index import Idx
from baton.ir.native import native
from baton.passes.codegen.emit.scope import create
from baton.passes.linalg.axes import replaced
from baton.passes.linalg.signature import relay_spec
from baton.passes.linalg.upstream.constants import constant_of
from baton.passes.linalg.upstream.indices import (
    collapsed_shape,
    filled_shape,
    is_wide,
    mixed_list,
    reduced_shape,
    slice_of,
)
from baton.passes.linalg.upstream.scalars import changes_only_sign
from baton.passes.raising.arithmetic import cast
from baton.passes.raising.values import NoRelayFormError, Values, filled, insist, repeated, reshaped

type Rule = Callable[[Values, ir.Operation], ir.Value]

TENSOR_RULES: dict[str, Rule] = {}


def rule(name: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        TENSOR_RULES[name] = function
        return function

    return register


def numbers(formulas: Sequence[Idx]) -> list[int]:
    """The formulas as ints. The op is not raised unless they are constants, and not negative."""
    known = [each for each in formulas if isinstance(each, int) and each >= 0]
    insist(len(known) == len(formulas))
    return known


@rule("arith.constant")
def _constant(values: Values, op: ir.Operation) -> ir.Value:
    dtype_of(op.result)  # This refuses complex numbers.
    elements = op.attributes["value"]
    if relay_spec(elements.type) is None:
        return ops.constant(read_elements(elements))
    read_elements(elements)  # This refuses one that is sparse, or whose data is missing.
    return create(PREFIX + "constant", elements.type, value=elements)


@rule("tensor.empty")
def _empty(values: Values, op: ir.Operation) -> ir.Value:
    return filled(filled_shape(op.result, values.indices(op.operands)), dtype_of(op.result), 0)


@rule("tensor.splat")
def _splat(values: Values, op: ir.Operation) -> ir.Value:
    element, *extents = op.operands
    return repeated(values.scalar(element), filled_shape(op.result, values.indices(extents)))


@rule("tensor.cast")
def _cast(values: Values, op: ir.Operation) -> ir.Value:
    data, typed = values.tensor(op.operands[0]), shape_of(op.result)
    shape = [n if fixed < 0 else fixed for n, fixed in zip(extents_of(data), typed, strict=True)]
    for pair in zip(extents_of(data), shape, strict=True):
        values.equate(*pair)
    return reshaped(data, shape)


@rule("tensor.bitcast")
def _bitcast(values: Values, op: ir.Operation) -> ir.Value:
    return ops.reinterpret(values.tensor(op.operands[0]), dtype=dtype_of(op.result).name)


@rule("builtin.unrealized_conversion_cast")
def _change_sign(values: Values, op: ir.Operation) -> ir.Value:
    insist(changes_only_sign(op))
    return cast(values.tensor(op.operands[0]), dtype_of(op.result))


@rule("tensor.collapse_shape")
def _collapse(values: Values, op: ir.Operation) -> ir.Value:
    data = values.tensor(op.operands[0])
    return reshaped(data, collapsed_shape(op, extents_of(data)))


@rule("tensor.expand_shape")
def _expand(values: Values, op: ir.Operation) -> ir.Value:
    data, *extents = op.operands
    shape = mixed_list(op, "static_output_shape", values.indices(extents))
    return reshaped(values.tensor(data), shape)


@rule("tensor.reshape")
def _reshape(values: Values, op: ir.Operation) -> ir.Value:
    data, extents = op.operands
    typed = enumerate(shape_of(op.result))
    shape = [values.element(extents, axis) if n < 0 else n for axis, n in typed]
    return reshaped(values.tensor(data), shape)


@rule("tensor.from_elements")
def _from_elements(values: Values, op: ir.Operation) -> ir.Value:
    insist(len(op.operands) and is_wide(op.operands[0]))
    return ops.sized.values(values=list(values.indices(op.operands)), shape=shape_of(op.result))


def _join(values: Values, fields: Sequence[ir.Value], axis: int) -> ir.Value:
    for field in fields[1:]:
        for other, pair in enumerate(zip(extents_of(fields[0]), extents_of(field), strict=True)):
            if other != axis:
                values.equate(*pair)
    return ops.concatenate(ops.tuple(*fields), axis=axis)


@rule("tensor.concat")
def _concat(values: Values, op: ir.Operation) -> ir.Value:
    return _join(values, list(map(values.tensor, op.operands)), op.attributes["dim"].value)


def padded(data: ir.Value, value: ir.Value, lows: Sequence[Idx], highs: Sequence[Idx]) -> ir.Value:
    widths = list(zip(numbers(lows), numbers(highs), strict=True))
    return ops.nn.pad(data, value, pad_width=widths) if any(map(any, widths)) else data


@rule("tensor.pad")
def _pad(values: Values, op: ir.Operation) -> ir.Value:
    given, body = values.indices(list(op.operands)[1:]), op.regions[0].blocks[0]
    lows, highs = (mixed_list(op, name, given) for name in ("static_low", "static_high"))
    (value,) = native.last_op(body).operands
    insist(constant_of(value) is not None or native.structure_of([op])[1][-1:] == [value])
    return padded(values.tensor(op.operands[0]), values.scalar(value), lows, highs)


@rule("tensor.extract_slice")
def _extract_slice(values: Values, op: ir.Operation) -> ir.Value:
    data = values.tensor(op.operands[0])
    offsets, sizes, strides = slice_of(op, values.indices(list(op.operands)[1:]))
    part = take_slice(data, offsets, sizes, numbers(strides))
    return reshaped(part, reduced_shape(op, sizes))


def _only_inserted_into(value: ir.Value) -> bool:
    found = users(value)
    return (
        len(found) == 1 and found[0].name == "tensor.insert_slice" and found[0].operands[1] == value
    )


@rule("tensor.insert_slice")
def _insert_slice(values: Values, op: ir.Operation) -> ir.Value:
    """Raises a slice inserted in a constant to a pad, and a chain of them to a concatenation."""
    insist(not _only_inserted_into(op.result))
    chain, shape = [op], values.shape(op.operands[1])
    while _only_inserted_into(whole := chain[0].operands[1]):
        if not (earlier := native.defining_op(whole, "tensor.insert_slice")):
            break
        chain.insert(0, earlier)
    slices = [slice_of(each, values.indices(list(each.operands)[2:])) for each in chain]
    insist(all(stride == 1 for *_, strides in slices for stride in strides))
    parts = [
        reshaped(values.tensor(x.operands[0]), y[1]) for x, y in zip(chain, slices, strict=True)
    ]
    if len(chain) == 1 and (value := constant_of(whole)) is not None:
        lows, sizes, _ = slices[0]
        highs = [
            values.sizes.simplify(n - a - b) for n, a, b in zip(shape, lows, sizes, strict=True)
        ]
        return padded(parts[0], filled((), dtype_of(whole), value), lows, highs)
    moving = [axis for axis, offset in enumerate(slices[-1][0]) if offset != 0]
    insist(len(moving) == 1)
    (axis,) = moving
    end: Idx = 0
    for offsets, sizes, _ in slices:
        insist(are_equal(whole, offsets, replaced([0] * len(shape), moving, [end])))
        end += sizes[axis]
        # A part that is narrower is no fault, so this is not for a guard to decide.
        insist(are_equal(whole, replaced(sizes, moving, [0]), replaced(shape, moving, [0])))
    insist(are_equal(whole, [end], [shape[axis]]))
    return _join(values, parts, axis)


@rule("linalg.softmax")
def _softmax(values: Values, op: ir.Operation) -> ir.Value:
    data = values.stand_ins.get(op.operands[0], op.operands[0])
    with suppress(NoRelayFormError):
        data = values.tensor(data)
    return ops.nn.softmax(data, axis=op.attributes["dimension"].value)


def _tiling(values: Values, op: ir.Operation, rank: int) -> tuple[dict[int, int], list[int]]:
    """The tiles and the permutation of a pack or an unpack.

    The first has the tile size of each tiled axis. The second has, for each axis of the packed
    tensor, its position in the whole tensor once each tiled axis there is split in two.
    """
    count = list(op.attributes["static_inner_tiles"]).count(ir.ShapedType.get_dynamic_size())
    given = values.indices(list(op.operands)[len(op.operands) - count :])
    sizes = numbers(mixed_list(op, "static_inner_tiles", given))
    tiles = dict(zip(op.attributes["inner_dims_pos"], sizes, strict=True))
    outer = list(op.attributes["outer_dims_perm"]) if "outer_dims_perm" in op.attributes else []
    places = [axis + sum(other < axis for other in tiles) for axis in range(rank)]
    return tiles, [places[axis] for axis in outer or range(rank)] + [places[x] + 1 for x in tiles]


def _merged(shape: Sequence[Idx], tiles: dict[int, int]) -> list[Idx]:
    """The shape in which each tile has joined the axis before it."""
    rest = iter(shape)
    return [
        next(rest) * (next(rest) if axis in tiles else 1) for axis in range(len(shape) - len(tiles))
    ]


@rule("tensor.pack")
def _pack(values: Values, op: ir.Operation) -> ir.Value:
    data, packed = values.tensor(op.operands[0]), values.shape(op.operands[1])
    tiles, axes = _tiling(values, op, len(shape_of(data)))
    split = [packed[axes.index(axis)] for axis in range(len(axes))]
    if op.attributes["operandSegmentSizes"][2]:
        highs = [
            new - old for new, old in zip(_merged(split, tiles), extents_of(data), strict=True)
        ]
        data = padded(data, values.scalar(op.operands[2]), [0] * len(highs), highs)
    return ops.transpose(reshaped(data, split), axes=axes)


@rule("tensor.unpack")
def _unpack(values: Values, op: ir.Operation) -> ir.Value:
    data, shape = values.tensor(op.operands[0]), values.shape(op.operands[1])
    tiles, axes = _tiling(values, op, len(shape))
    split = ops.transpose(data, axes=[axes.index(axis) for axis in range(len(axes))])
    whole = reshaped(split, _merged(extents_of(split), tiles))
    if are_equal(whole, extents_of(whole), shape):
        return whole
    return take_slice(whole, [0] * len(shape), shape, [1] * len(shape))
