"""Wraps functions in functions that only call them."""

from typing import Any

from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, GlobalVar, Var
from baton.expr.traversal import post_order
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import eta_expanded, with_other_results


@register_expr_pass("relay-eta-expand")
def eta_expand(
    module: IRModule, *, expand_constructor: bool = False, expand_global_var: bool = False
) -> IRModule:
    """Replace each mention of `@f` by `fn (p...) { @f(p...) }`.

    That is what `expand-global-var` does. With neither option, each global function `f` becomes
    `fn (p...) { f(p...) }`, with `f` inline. There are no constructors to expand.
    """
    if expand_constructor and not expand_global_var:
        return module
    expand = _expand_mentions if expand_global_var else _expand_whole
    module.update({key: expand(each) for key, each in module.typed().functions.items()})
    module.update(module.typed())
    return module


def _expand_mentions(function: Function) -> Any:
    new: dict[Expr, Expr] = {}

    def mention(node: Expr) -> Expr:
        return eta_expanded(node, node.checked_type) if isinstance(node, GlobalVar) else new[node]

    for node in post_order(function):
        new[node] = node.with_children([mention(child) for child in node.children])
    return new[function]


def _expand_whole(function: Function) -> Function:
    own, body, attrs = function.type_params, function.body, function.attrs
    params = [Var(each.name_hint, each.type_annotation) for each in function.params]
    inner = Function(function.params, body, function.ret_type, None, with_other_results(attrs))
    return Function(params, Call(inner, params), function.ret_type, own, attrs)
