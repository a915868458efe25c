"""Makes each inner function a global one, but for those that are `Primitive`.

One that captures variables becomes a global function of those, marked `Closure`, which returns it.
"""

from typing import Any

from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, Let, Var, is_primitive
from baton.expr.traversal import children_outside_primitives, post_order, rewrite
from baton.expr.types import FuncType
from baton.expr.variables import bind_once, free_type_vars, free_vars
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import unused_global
from baton.passes.language.normal_forms import basic_block_normal_form


@register_expr_pass("relay-lambda-lift")
def lift_lambdas(module: IRModule) -> IRModule:
    """Turn inner functions into global ones."""
    result = module.clone()
    # A node that a function shares with its surroundings must be captured, not copied.
    for key, function in module.functions.items():
        if not is_primitive(function) and "Compiler" not in function.attrs:
            result[key] = basic_block_normal_form(bind_once(function))
    result = result.typed()
    for key, function in result.functions.items():
        if "Compiler" not in function.attrs:
            result[key] = _lift_from(function, result)
    return result


def _lift_from(outer: Function, module: IRModule) -> Function:
    own = {node.value: node.var for node in post_order(outer) if isinstance(node, Let)}
    closure = outer.body if outer.attrs.get("Closure") else None

    def lift(old: Expr, new: Any) -> Expr:
        if not isinstance(old, Function) or old in (outer, closure) or is_primitive(old):
            return new
        return _lift(new, old.checked_type, own.get(old), module)

    return rewrite(outer, lift, children_outside_primitives)


def _lift(function: Function, type_: FuncType, itself: Var | None, module: IRModule) -> Expr:
    name = unused_global(module, "lifted_name")
    captured = [each for each in free_vars(function) if each is not itself]
    type_params = free_type_vars(function)
    is_closure = bool(captured or type_params)
    params = [Var(each.name_hint, each.type_annotation) for each in captured]
    inside: dict[Expr | None, Expr] = dict(zip(captured, params, strict=True))

    def mention(values: list[Var]) -> Expr:
        return Call(name, values, None, type_params) if is_closure else name

    inside[itself] = mention(params)
    body = rewrite(function, lambda old, new: inside.get(old, new))
    attrs = {"Closure": 1}
    module[name] = Function(params, body, type_, type_params, attrs) if is_closure else body
    return mention(captured)
