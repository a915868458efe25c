"""The passes that put values in: BindParams, FoldConstant and DecomposeOpsForInference."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from baton import tir
from baton.errors import ModelError
from baton.expr.module import IRModule
from baton.ir.composing.tensor import Tensor
from baton.relax import op
from baton.relax.block_builder import BlockBuilder, relax_functions
from baton.relax.expr import (
    Call,
    Constant,
    Expr,
    Function,
    PrimValue,
    ShapeExpr,
    Tuple,
    Var,
    VarBinding,
    const,
    symbols_in,
)
from baton.relax.operators import CALL_DPS_PACKED, Operator
from baton.relax.probing import Shape, as_number, scratch_function
from baton.relax.rewriting import Rewriter, map_functions, without_unused
from baton.relax.struct_info import (
    PrimStructInfo,
    ShapeStructInfo,
    TensorStructInfo,
    are_disjoint,
    solve_symbols,
    with_symbols,
)
from baton.runtime.ndarray import NDArray


def bind_params(mod: IRModule, func_name: str, params: Mapping[Any, Any]) -> IRModule:
    key, builder = mod.get_global_var(func_name), BlockBuilder(mod)
    function = relax_functions(mod)[func_name]
    values: dict[Var, Any] = {}
    for name, value in params.items():
        found = [each for each in function.params if name in (each, each.name_hint)]
        if len(found) != 1 or found[0] in values:
            amount = "several parameters" if found else "no parameter"
            raise ModelError(f"{func_name} has {amount} named {name!r}, or it is given twice")
        values[found[0]] = _as_value(value, found[0].struct_info)
    infos = [each.struct_info for each in values], [each.struct_info for each in values.values()]
    symbols = solve_symbols(*infos)
    for param, declared, given in zip(values, *infos, strict=True):
        if are_disjoint(with_symbols(declared, symbols), given):
            raise ModelError(f"{param.name_hint} must be {declared}, but its value is {given}")
    remaining = [each for each in function.params if each not in values]
    bound = Rewriter(builder, values, symbols).function(function, remaining)
    return mod.with_function(key, bound)  # type: ignore[arg-type]


def _as_value(value: Any, declared: Any) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(declared, ShapeStructInfo):
        return ShapeExpr(value)
    if isinstance(declared, PrimStructInfo):
        return PrimValue(tir.const(value, declared.dtype))
    if isinstance(value, list | tuple) and hasattr(declared, "fields"):
        return Tuple(map(_as_value, value, declared.fields))
    is_array = isinstance(value, NDArray | np.ndarray | np.generic)
    return Constant(value) if is_array else const(value, getattr(declared, "dtype", "") or None)


def fold_constants(mod: IRModule) -> IRModule:
    return map_functions(mod, lambda builder, _, x: without_unused(_Folding(builder).function(x)))


class _Folding(Rewriter):
    def value(self, binding: VarBinding, value: Any) -> Any:
        if isinstance(value, Call) and self.builder.current_block_is_dataflow():
            value = _folded(self.builder.normalize(value)) or value
        return value

    def binding(self, binding: Any) -> None:
        super().binding(binding)
        value = self.builder.lookup_binding(self.variables.get(binding.var, binding.var))
        if isinstance(binding, VarBinding) and isinstance(value, Constant):
            self.variables[binding.var] = value


def _folded(call: Call) -> Constant | None:
    """The value of a call on constants, by its ops' NumPy meanings. None if that is too large."""
    is_operator = isinstance(call.op, Operator) and call.op is not CALL_DPS_PACKED
    if not is_operator or not isinstance(call.struct_info, TensorStructInfo):
        return None
    if not all(map(_is_known, call.args)):
        return None
    with scratch_function():
        array = call.op.rule(*map(_as_operand, call.args), **call.attrs or {}).array
        return None if array is None else Constant(array)


def _is_known(expr: Any) -> bool:
    if isinstance(expr, Tuple):
        return all(map(_is_known, expr.fields))
    return isinstance(expr, Constant | ShapeExpr | PrimValue) and not symbols_in(expr)


def _as_operand(expr: Any) -> Any:
    if isinstance(expr, Tuple):
        return [_as_operand(each) for each in expr.fields]
    if isinstance(expr, ShapeExpr):
        return Shape(map(int, expr.values))
    return as_number(expr.value) if isinstance(expr, PrimValue) else Tensor(np.asarray(expr.data))


def decompose_for_inference(mod: IRModule, func_name: str | None) -> IRModule:
    chosen = func_name and mod.get_global_var(func_name).name_hint

    def change(builder: BlockBuilder, name: str, function: Function) -> Function:
        return _Decomposing(builder).function(function) if chosen in (None, name) else function

    return map_functions(mod, change)


class _Decomposing(Rewriter):
    def value(self, binding: VarBinding, value: Any) -> Any:
        if not isinstance(value, Call) or getattr(value.op, "name", "") != "relax.nn.batch_norm":
            return value
        (data, gamma, beta, mean, variance), attrs = value.args, value.attrs
        info = data.struct_info
        if info.ndim < 0 or not info.dtype:
            raise ModelError(f"a batch norm of {info} cannot be decomposed: that is too vague")
        others = [axis for axis in range(info.ndim) if axis != attrs.axis % info.ndim]

        def spread(vector: Expr) -> Any:
            return op.expand_dims(vector, others)

        deviation = op.sqrt(spread(variance) + const(attrs.epsilon, info.dtype))  # type: ignore[attr-defined]
        result = (data - spread(mean)) / deviation
        result = result * spread(gamma) if attrs.scale else result
        return Tuple([result + spread(beta) if attrs.center else result, mean, variance])
