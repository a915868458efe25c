"""Turns a function with open axes into one in which some or all of them are fixed."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.errors import InputError, ModelError
from baton.ir.dialect import DYNAMIC, Node, Spec, TensorSpec, build, ops, shape_of
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.types import map_leaves, port_spec, to_type
from baton.ir.extents import broadcast_to, reshape, take_slice
from baton.ir.index import Idx, Index
from baton.ir.meaning.sized import with_numbers
from baton.ir.module import update_signature
from baton.ir.native import native
from baton.ir.sizes import GUARDS, HINTS, SIZES, Sizes
from baton.support.limits import check_shape

_MISFIT = "the model does not fit these shapes"


def fix_sizes(function: func.FuncOp, inputs: Sequence[TensorSpec]) -> None:
    """Gives the input tensors these types, and infers every other type again.

    The shapes must meet the guards. Once no axis is open, the sized ops are plain ones and the
    function has no sizes.
    """
    sizes, remaining = Sizes.of(function), iter(inputs)
    rest, values = sizes.fixed([spec.shape for spec in inputs]) if sizes else (Sizes([]), {})
    if sizes:
        shapes = (tuple(n if isinstance(n, int) else DYNAMIC for n in x) for x in rest.inputs)
        remaining = map(TensorSpec, shapes, (spec.dtype for spec in inputs))
    for argument in function.arguments:
        _retype(argument, map_leaves(lambda _: next(remaining), port_spec(argument.type)))
    for node in map(Node, native.find_ops(function.operation, PREFIX, [])):
        for result in node.op.results:
            _cast_for_upstream(result)
        if node.name == "coerce":
            node.result.set_type(node.operands[0].type)
        elif node.name == "fused":
            block = node.op.regions[0].blocks[0]
            for argument, operand in zip(block.arguments, node.operands, strict=True):
                argument.set_type(operand.type)
        elif node.name == "yield" and node.op.parent.name == PREFIX + "fused":
            node.op.parent.results[0].set_type(node.operands[0].type)
        elif node.name == "sized.name":
            node.result.set_type(node.operands[0].type)
            extent = shape_of(node.result)[node.attrs.axis]
            values[node.attrs.size] = rest.declare(node.attrs.size) if extent == DYNAMIC else extent
        elif node.name.startswith("sized."):
            _replace(node, values)
        elif node.schema.operator and (reason := native.infer_result(node.op)):
            raise InputError(f"{_MISFIT}: {reason}")
    update_signature(function)
    for key in (SIZES, GUARDS, HINTS):
        if key in function.attributes:
            del function.attributes[key]
    if rest.symbols:
        rest.store(function)


def _retype(argument: ir.Value, spec: Spec) -> None:
    if isinstance(spec, tuple):
        argument.set_type(to_type(spec))
    elif isinstance(argument.type, ir.RankedTensorType):
        _cast_for_upstream(argument)
        shape = ir.RankedTensorType(to_type(spec)).shape
        argument.set_type(ir.RankedTensorType.get(shape, argument.type.element_type))


def _cast_for_upstream(value: ir.Value) -> None:
    """Lets ops of upstream's dialects go on seeing the type that `value` has now."""
    if not isinstance(value.type, ir.RankedTensorType) or value.type.has_static_shape:
        return
    uses = [(use.owner.operation, use.operand_number) for use in value.uses]
    if not (uses := [use for use in uses if not use[0].name.startswith((PREFIX, "func."))]):
        return
    # It goes right after the definition, since a user may lie in a body that holds only scalars.
    owner, (user, _) = value.owner, uses[0]
    place = ir.InsertionPoint.at_block_begin(owner) if isinstance(owner, ir.Block) else None
    with place or ir.InsertionPoint(owner), user.location:
        cast = ir.Operation.create("tensor.cast", [value.type], [value])
    if not place:
        cast.move_after(owner)
    for user, position in uses:
        user.operands[position] = cast.result


def _replace(node: Node, values: Mapping[str, Idx]) -> None:
    attrs = with_numbers(node, values)
    numbers = [extent for extent in attrs["shape"] if isinstance(extent, int)]
    if min(numbers, default=0) < 0:
        raise InputError(f"{_MISFIT}: {node.name} would give {list(attrs['shape'])}")
    check_shape(numbers)
    try:
        with ir.InsertionPoint(node.op), node.op.location:
            node.result.replace_all_uses_with(_plain_twin(node, attrs))
    except ModelError as error:
        raise InputError(f"{_MISFIT}: {error}") from None
    node.op.erase()


def _plain_twin(node: Node, attrs: dict[str, Any]) -> ir.Value:
    if any(isinstance(entry, Index) for entries in attrs.values() for entry in entries):
        return build(node.name, *node.operands, **attrs)
    shape = attrs["shape"]
    match node.name:
        case "sized.reshape":
            return reshape(node.operands[0], shape)
        case "sized.broadcast_to":
            return broadcast_to(node.operands[0], shape)
        case "sized.range":
            return ops.constant(np.arange(math.prod(shape)).reshape(shape), np.int64)
        case "sized.values":
            return ops.constant(np.array(attrs["values"], np.int64).reshape(shape))
    return take_slice(node.operands[0], attrs["begin"], shape, attrs["strides"])
