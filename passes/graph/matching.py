"""Small tests and rewrites that several graph passes share."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from mlir import ir

from baton.errors import ModelError
from baton.ir.dialect import (
    SCHEMAS,
    Node,
    Pattern,
    constant_value,
    dtype_of,
    ops,
    producer,
    shape_of,
    users,
)
from baton.ir.dialect.constants import splat_value
from baton.ir.dialect.control import fits
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.types import from_type
from baton.ir.extents import are_equal, extents_of
from baton.ir.layout import Layout, spatial_axes
from baton.passes.host.rewriter import Rewriter

PLAIN_CONVOLUTIONS = ("nn.conv1d", "nn.conv2d", "nn.conv3d")
CONVOLUTIONS = (*PLAIN_CONVOLUTIONS, *(f"{name}_transpose" for name in PLAIN_CONVOLUTIONS))
GENERAL_RESHAPES = ("reshape", "sized.reshape")
RESHAPES = (*GENERAL_RESHAPES, "squeeze", "expand_dims", "nn.batch_flatten")
SLICES = ("strided_slice", "sized.slice")
BROADCASTS = ("broadcast_to", "sized.broadcast_to")
SHAPE_QUERIES = ("shape_of", "ndarray_size")
QNN_OPS = tuple(name for name, schema in SCHEMAS.items() if schema.family == "Qnn")

GENERATORS = ("sized.range", "sized.values")
"""They have no operands, and an element costs less to compute than to load."""

# Their patterns let them fuse as elementwise ops do, but they depend on an element's position.
_POSITIONAL = ("trilu", "one_hot", "tile", *BROADCASTS, "broadcast_to_like", "full", "arange")


def is_call(node: Node) -> bool:
    """Whether `node` is what Relay sees as a call of an operator."""
    return node.schema.operator and node.name not in ("tuple", "tuple_get_item")


def is_pointwise(node: Node) -> bool:
    """Whether each element of the result comes from just the elements that broadcast to it."""
    schema = node.schema
    if schema.pattern > Pattern.BROADCAST or not schema.operator or not schema.operands:
        return False
    if node.name in _POSITIONAL or "axis" in schema.attributes:
        return False
    types = [value.type for value in (*node.operands, node.result)]
    if not all(isinstance(type_, ir.RankedTensorType) for type_ in types):
        return False
    *shapes, result = (type_.shape for type_ in types)
    return max(map(len, shapes)) == len(result) and all(
        extent in (1, wanted) or min(extent, wanted) < 0
        for shape in shapes
        for extent, wanted in zip(shape[::-1], result[::-1], strict=False)
    )


def is_one_by_one(convolution: Node) -> bool:
    """Whether a plain convolution only multiplies each pixel's channels by one matrix."""
    attrs = convolution.attrs
    kernel = Layout.parse(attrs.kernel_layout).extents(shape_of(convolution.operands[1]))
    sizes = [kernel[axis] for axis in spatial_axes(len(attrs.strides))]
    return {*sizes, *attrs.strides, attrs.groups} == {1} and not any(attrs.padding)


def is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def same_extents(a: ir.Value, b: ir.Value) -> bool:
    """Whether two tensors are proved to have one shape. Equal types with a `?` do not prove it."""
    return are_equal(a, extents_of(a), extents_of(b))


def only_user(value: ir.Value) -> Node | None:
    """The relay op that has the one use of `value`."""
    found = users(value)
    return Node.of(found[0]) if len(found) == 1 else None


def fields_of(value: ir.Value) -> list[ir.Value]:
    """The fields of a literal tuple, or else just `value`."""
    literal = producer(value, "tuple")
    return literal.operands if literal else [value]


def align(vector: ir.Value, rank: int, axis: int) -> ir.Value:
    """`vector`, shaped to broadcast along `axis` of a tensor of this rank."""
    trailing = rank - 1 - axis % rank
    return ops.expand_dims(vector, axis=1, num_newaxis=trailing) if trailing else vector


def forward_literal_item(rewriter: Rewriter, node: Node) -> bool:
    """If `node` takes an item of a literal tuple, replace it by that field."""
    if node.name != "tuple_get_item" or not (literal := producer(node.operands[0], "tuple")):
        return False
    rewriter.replace(node, literal.operands[node.attrs.index])
    return True


def with_type(value: ir.Value, type_: ir.Type) -> ir.Value:
    """`value` as `type_`, which may differ from its own in the extents that are `?`."""
    if value.type == type_:
        return value
    return ir.Operation.create(PREFIX + "coerce", [type_], [value]).result


def with_dtype(value: ir.Value, dtype: np.dtype) -> ir.Value:
    """`value`, cast to `dtype` unless it has that already."""
    return value if dtype_of(value) == dtype else ops.cast(value, dtype=dtype.name)


def checked_replacement(node: Node, value: ir.Value) -> ir.Value:
    """`value`, which comes from a hook, provided that it can stand in for `node`."""
    if not isinstance(value, ir.Value):
        raise ModelError(f"a hook must replace relay.{node.name} by a value, not by {value!r}")
    found, wanted = value.type, node.result.type
    if found != wanted and not fits(from_type(found), from_type(wanted)):
        raise ModelError(f"relay.{node.name} gives {wanted}, but its replacement gives {found}")
    return with_type(value, wanted)


@contextmanager
def erasing_leftovers(rewriter: Rewriter) -> Iterator[None]:
    """At the end, erase the ops that were built meanwhile and never used, as a hook's may be."""
    before = set(rewriter.nodes())
    yield
    for node in rewriter.nodes():
        if node not in before and len(node.op.results):
            rewriter.erase_if_unused(node.result)


def scalar_of(value: ir.Value) -> float | None:
    """The one number that a constant holds, whatever its shape."""
    while repeated := producer(value, "sized.broadcast_to"):
        value = repeated.operands[0]
    data = constant_value(value)
    number = None if data is None else splat_value(data)
    return None if number is None else float(number)
