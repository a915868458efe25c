"""Keeps the functions that the entries reach, through any mention, and deletes the rest."""

from baton.expr.module import IRModule
from baton.ir.module import ENTRY
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.language.functions import mentioned_globals
from baton.support.recursion import depth_first


@register_expr_pass("relay-remove-unused-functions")
def remove_unused_functions(
    module: IRModule, *, entry_functions: tuple[str, ...] = (ENTRY,)
) -> IRModule:
    """Delete the global functions that the entry functions do not reach."""
    reached = set(depth_first(entry_functions, lambda name: mentioned_globals(module[name])))
    for key in module.get_global_vars():
        if key.name_hint not in reached:
            del module[key]
    return module
