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
from baton.ir.dialect.types import from_type, to_type
from baton.ir.extents import broadcast_to, reshape
from baton.ir.index import Idx, Index
from baton.ir.meaning.sized import with_numbers
from baton.ir.native import native
from baton.ir.sizes import GUARDS, HINTS, SIZES, Sizes
from baton.support.limits import check_shape

_MISFIT = "the model does not fit these shapes"


def fix_sizes(function: func.FuncOp, inputs: Sequence[TensorSpec]) -> None:
    """Gives the input tensors these types, and infers every other type again.

    The shapes must meet the guards. Once no axis is open, the sized ops are plain ones and the
    function has no sizes. It must have no fused groups.
    """
    sizes, remaining = Sizes.of(function), iter(inputs)
    rest, values = sizes.fixed([spec.shape for spec in inputs]) if sizes else (Sizes([]), {})
    if sizes:
        shapes = (tuple(n if isinstance(n, int) else DYNAMIC for n in x) for x in rest.inputs)
        remaining = map(TensorSpec, shapes, (spec.dtype for spec in inputs))

    def fixed(spec: Spec) -> Spec:
        return tuple(map(fixed, spec)) if isinstance(spec, tuple) else next(remaining)

    for argument in function.arguments:
        argument.set_type(to_type(fixed(from_type(argument.type))))
    for node in map(Node, native.find_ops(function.operation, PREFIX, [])):
        if node.name == "coerce":
            node.result.set_type(node.operands[0].type)
        elif node.name == "sized.name":
            node.result.set_type(node.operands[0].type)
            extent = shape_of(node.result)[node.attrs.axis]
            values[node.attrs.size] = rest.declare(node.attrs.size) if extent == DYNAMIC else extent
        elif node.name.startswith("sized."):
            _replace(node, values)
        elif node.schema.operator and (reason := native.infer_result(node.op)):
            raise InputError(f"{_MISFIT}: {reason}")
    *_, terminator = function.entry_block
    types = [[value.type for value in side] for side in (function.arguments, terminator.operands)]
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(*types))
    for key in (SIZES, GUARDS, HINTS):
        if key in function.attributes:
            del function.attributes[key]
    if rest.symbols:
        rest.store(function)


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
    (data,) = node.operands
    if DYNAMIC in shape_of(data) or 0 in attrs["strides"] or not shape:
        return build(node.name, data, **attrs)
    bounds = map(_bounds, attrs["begin"], shape, attrs["strides"], shape_of(data))
    begin, end = zip(*bounds, strict=True)
    return ops.strided_slice(data, begin=begin, end=end, strides=attrs["strides"])


def _bounds(begin: int, length: int, stride: int, extent: int) -> tuple[int, int]:
    """The begin and the end that `strided_slice` needs for these positions."""
    if not length:
        return 0, 0
    last = begin + (length - 1) * stride
    if not (0 <= begin < extent and 0 <= last < extent):
        raise ModelError(f"a slice from {begin} to {last} is outside an axis of {extent}")
    # An end of -1 would count from the other end.
    return begin, last + 1 if stride > 0 else last - 1 if last else -extent - 1
