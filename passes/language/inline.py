"""Inlines the global functions that have the attribute `Inline`, and deletes them.

A function is inlined once it mentions no global function, so a recursive one never is. One that
belongs to a `Compiler`, or that is used as a value, becomes an inline function.
"""

from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, GlobalVar, Var
from baton.expr.traversal import rewrite
from baton.expr.variables import instantiate
from baton.ir.module import ENTRY
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import mentioned_globals


@register_expr_pass("relay-inline")
def inline_globals(module: IRModule) -> IRModule:
    """Replace each use of a function that is marked `Inline` by its body."""
    result = module.clone()
    mentions = {key.name_hint: mentioned_globals(f) for key, f in result.functions.items()}

    def is_ready(name: str) -> bool:
        function = result[name]
        is_marked = function.attrs.get("Inline") and not function.type_params
        return bool(is_marked) and not mentions[name] and name != ENTRY

    while leaves := {name: result[name] for name in mentions if is_ready(name)}:
        for name in leaves:
            del result[name], mentions[name]
        for name, mentioned in mentions.items():
            if mentioned & leaves.keys():
                result[name] = _inline(result[name], leaves)
                mentioned.difference_update(leaves)
    return result


def _inline(caller: Function, callees: dict[str, Function]) -> Function:
    def callee_of(node: Expr) -> Function | None:
        return callees.get(node.name_hint) if isinstance(node, GlobalVar) else None

    def rule(old: Expr, new: Expr) -> Expr:
        if callee := callee_of(old):
            params = [Var(each.name_hint, each.type_annotation) for each in callee.params]
            return callee.rebuild([*params, instantiate(callee, params)])
        if isinstance(old, Call) and (callee := callee_of(old.op)):
            return new if "Compiler" in callee.attrs else instantiate(callee, new.children[1:])
        return new

    return rewrite(caller, rule)
