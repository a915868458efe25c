"""Finds the tensors that have one known value everywhere, however upstream's ops spell them."""

from mlir import ir

from baton.ir.dialect import dtype_of, read_elements
from baton.ir.dialect.constants import splat_value
from baton.ir.native import native
from baton.passes.linalg.upstream.structured import Structured

_OF_FIRST_OPERAND = (
    "linalg.fill",
    "tensor.cast",
    "tensor.collapse_shape",
    "tensor.expand_shape",
    "tensor.extract",
    "tensor.extract_slice",
    "tensor.reshape",
    "tensor.splat",
)


def constant_of(value: ir.Value) -> float | None:
    """The value of a scalar, or of every element of a tensor. What is undefined counts as 0."""
    while op := native.defining_op(value, ""):
        if op.name in ("tensor.empty", "ub.poison"):
            return 0
        if op.name in ("arith.constant", "relay.constant"):
            if isinstance(op.result.type, ir.ShapedType):
                dtype_of(op.result)  # This refuses complex numbers, which the bindings cannot read.
            return _only_value(op.attributes["value"])
        if op.name in _OF_FIRST_OPERAND:
            value = op.operands[0]
        elif op.name == "linalg.generic" and (source := _copied(op, value)) is not None:
            value = source
        else:
            break
    return None


def _only_value(attribute: ir.Attribute) -> float | None:
    if isinstance(attribute, ir.FloatAttr | ir.IntegerAttr | ir.BoolAttr):
        return attribute.value
    return splat_value(read_elements(attribute))


def _copied(op: ir.Operation, result: ir.Value) -> ir.Value | None:
    """The input, or the scalar, that all the result's elements are copies of."""
    generic, position = Structured(op), ir.OpResult(result).result_number
    if generic.body or not generic.maps[generic.first_output + position].is_permutation:
        return None
    sources = dict(zip(generic.arguments, generic.operands, strict=True))
    return sources.get(generic.yielded[position], generic.yielded[position])
