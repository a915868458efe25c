"""Undoes the partitioning of chosen regions, and deletes their functions."""

from baton.errors import OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, GlobalVar
from baton.expr.traversal import rewrite
from baton.expr.variables import instantiate
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import mentioned_globals


@register_expr_pass("relay-inline-compiler-functions-bound-to")
def inline_compiler_functions(module: IRModule, *, global_vars: tuple[str, ...] = ()) -> IRModule:
    """Replace the calls of these `Compiler` functions, and of their composites, by the bodies."""
    if not global_vars:
        return module
    if wrong := [name for name in global_vars if "Compiler" not in module[name].attrs]:
        raise OptionError(f"@{wrong[0]} has no attribute Compiler")
    callees = {name: rewrite(module[name], _inline_composite) for name in global_vars}

    def inline(old: Expr, new: Expr) -> Expr:
        is_global = isinstance(old, Call) and isinstance(old.op, GlobalVar)
        callee = callees.get(old.op.name_hint) if is_global else None  # type: ignore[attr-defined]
        return instantiate(callee, new.children[1:]) if isinstance(callee, Function) else new

    result = IRModule(attrs=module.attrs)
    for key, function in module.functions.items():
        if key.name_hint not in callees:
            result[key] = rewrite(function, inline)
            if left := mentioned_globals(result[key]) & callees.keys():
                raise OptionError(f"@{min(left)} cannot be inlined: {key} uses it as a value")
    return result


def _inline_composite(_: Expr, new: Expr) -> Expr:
    if isinstance(new, Call) and isinstance(new.op, Function) and "Composite" in new.op.attrs:
        return instantiate(new.op, new.args)
    return new
