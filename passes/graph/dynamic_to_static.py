"""Turns each `dyn.` op into the plain op, where its shape, its bounds or its `k` are known.

They are known if they follow from constants and from static shapes, also those that this pass has
made static. The types of the results narrow, and the function's own with them.
"""

import contextlib

import numpy as np

from baton.errors import InputError
from baton.expr.dynamic import call_static, is_dynamic_call
from baton.expr.inference import infer_new_nodes
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constant, Expr, Function, Tuple
from baton.expr.operator_types import apply_operator
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order, rewrite
from baton.ir.meaning import Value
from baton.ir.shape_arithmetic import MOST_FORMULAS
from baton.passes.graph.matching import SHAPE_QUERIES
from baton.passes.host.expr_pass import register_expr_pass
from baton.runtime.ndarray import NDArray


def _is_small(expr: Expr) -> bool:
    spec = getattr(infer_new_nodes(expr).checked_type, "spec", None)
    return spec is not None and spec.is_static and spec.size <= MOST_FORMULAS


def _value(expr: Expr, known: dict[Expr, Value]) -> Value | None:
    """The value of a small tensor, or of a tuple of them, if its children's are `known`."""
    if isinstance(expr, Constant):
        return expr.data.numpy() if _is_small(expr) else None
    if isinstance(expr, Tuple):
        return tuple(known[x] for x in expr.fields) if set(expr.fields) <= known.keys() else None
    if not isinstance(expr, Call) or not operator_name(expr) or expr.op.schema.stateful:
        return None
    if operator_name(expr) in SHAPE_QUERIES:
        spec = infer_new_nodes(expr.args[0]).checked_type.spec
        return apply_operator(expr, [np.broadcast_to(0, spec.shape)]) if spec.is_static else None
    if set(expr.args) <= known.keys() and _is_small(expr):
        with contextlib.suppress(InputError):  # That stays an error of the run.
            return apply_operator(expr, [known[each] for each in expr.args])
    return None


def _with_static_calls(function: Function) -> Function:
    known: dict[Expr, Value] = {}

    def visit(old: Expr, new: Expr) -> Expr:
        if isinstance(new, Call) and is_dynamic_call(new):
            given = {x: Constant(NDArray(np.array(known[x]))) for x in new.args if x in known}
            new = call_static(new, given) or new
        if (value := _value(new, known)) is not None:
            known[new] = value
        return new

    if not any(map(is_dynamic_call, post_order(function))):
        return function
    body = rewrite(function.body, visit)
    if body is function.body:
        return function
    return Function(
        function.params, body, None, function.type_params, function.attrs, function.span
    )


@register_expr_pass("relay-dynamic-to-static")
def dynamic_to_static(module: IRModule) -> IRModule:
    """Replace each `dyn.` op by the plain op, if the operands that decide its shape are known."""
    result = module.typed().clone()
    for key, function in list(result.functions.items()):
        if "Compiler" not in function.attrs:
            result[key] = _with_static_calls(function)
    return result.typed()
