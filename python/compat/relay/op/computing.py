"""Runs a registered operator by its compute function: the lowering and the meaning of its calls."""

import functools
from collections.abc import Sequence
from typing import Any

from baton import te
from baton.driver.compiling import compile_with
from baton.driver.options import Options
from baton.errors import ModelError, UnsupportedError
from baton.expr.custom import CustomOp, read_custom
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Function, Var
from baton.expr.type_conversion import type_from_dialect
from baton.expr.types import TensorType, TupleType, Type
from baton.expr.values import Array, Attrs
from baton.ir.dialect import Node, TensorSpec
from baton.ir.dialect.control import fits
from baton.ir.dialect.types import flatten
from baton.ir.meaning.registry import Value, meaning
from baton.ir.module import ENTRY
from baton.ir.target import HOST
from baton.passes.linalg.registry import Lowered, lowering
from baton.relay.backend.machine import CompiledRun
from baton.target import Target
from baton.te.lowering import lower

COMPUTE, SCHEDULE = "FTVMCompute", "FTVMSchedule"


def _compute_of(op: CustomOp) -> Any:
    if not op.has_attr(COMPUTE):
        raise UnsupportedError(
            f"the operator {op.name} cannot run: it needs a register_legalize hook that rewrites "
            "this call, or register_compute"
        )
    return op.get_attr(COMPUTE)


def _type_of(value: Any) -> Type:
    """For arrays, or for tensors that are being lowered."""
    if isinstance(value, tuple):
        return TupleType(map(_type_of, value))
    if not all(isinstance(extent, int) for extent in value.shape):
        raise UnsupportedError("a compute function needs fixed shapes")
    return TensorType.of(TensorSpec(tuple(value.shape), value.dtype))


def _tensor_types(type_: Any) -> list[TensorType]:
    if isinstance(type_, TupleType):
        return [leaf for field in type_.fields for leaf in _tensor_types(field)]
    return [type_]


def _nested(type_: Any, leaves: Any) -> Any:
    if isinstance(type_, TupleType):
        return tuple(_nested(field, leaves) for field in type_.fields)
    return next(leaves)


def _checked_outputs(op: CustomOp, given: Any, wanted: Type) -> list[te.Tensor]:
    outputs = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(each, te.Tensor) for each in outputs):
        raise ModelError(f"the compute function of {op.name} must give te tensors, not {given!r}")
    found = [TensorType(each.shape, each.dtype) for each in outputs]
    specs = [each.spec for each in _tensor_types(wanted)]
    if len(found) != len(specs) or not all(map(fits, (each.spec for each in found), specs)):
        listed = ", ".join(map(str, found))
        raise ModelError(f"the compute function of {op.name} gives {listed}, not {wanted}")
    return outputs


def _lower_call(node: Node, *operands: Lowered, is_scheduled: bool) -> Lowered:
    op, attrs = read_custom(node)
    compute, types = _compute_of(op), _type_of(operands)
    # Extents that were open when the call was typed are known by now.
    result = op.result_type(types.parts, attrs) or type_from_dialect(node.result.type)
    inputs = [te.placeholder(each.shape, each.dtype) for each in _tensor_types(types)]
    outputs = _checked_outputs(op, compute(attrs, Array(inputs), result), result)
    schedule = None
    if is_scheduled and (make_schedule := op.get_attr(SCHEDULE)):
        with Target.current() or Target("llvm") as target:
            schedule = make_schedule(attrs, Array(outputs), target)
    lowered = lower(outputs, dict(zip(inputs, flatten(operands), strict=True)), schedule)
    return _nested(result, iter(lowered))


# Schedules are for CPUs, so a GPU's kernel is left to Baton's templates.
lowering("custom")(functools.partial(_lower_call, is_scheduled=False))
lowering("custom", kind="llvm")(functools.partial(_lower_call, is_scheduled=True))


@meaning("custom")
def evaluate_call(node: Node, *operands: Value) -> Value:
    """There is no NumPy form of a compute function, so the call is compiled by itself."""
    op, attrs = read_custom(node)
    key = _compute_of(op), str(node.attrs.op_attrs)
    result, run = _compiled(op, attrs, tuple(_type_of(operands).parts), key)
    return _nested(result, run(operands))


@functools.lru_cache(maxsize=64)
def _compiled(
    op: CustomOp, attrs: Attrs | None, types: Sequence[Type], _key: object
) -> tuple[Type, CompiledRun]:
    """`_key` changes with the compute function, and tells the attribute 1 from 1.0."""
    params = [Var(f"p{position}", each) for position, each in enumerate(types)]
    mod = IRModule.from_expr(Function(params, Call(op, params, attrs))).typed()
    return mod[ENTRY].ret_type, CompiledRun(compile_with(mod, Options(HOST, 0), [], None))
