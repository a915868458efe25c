"""DeadCodeElimination: drops unused bindings, and the private functions that nothing reaches."""

from collections.abc import Iterable, Mapping, Sequence

from baton.expr.module import IRModule
from baton.relax.analysis import all_global_vars
from baton.relax.block_builder import relax_functions
from baton.relax.expr import Function
from baton.relax.rewriting import map_functions, without_unused
from baton.support.recursion import depth_first


def eliminate_dead_code(mod: IRModule, entry_functions: Sequence[str]) -> IRModule:
    pruned = map_functions(mod, lambda _builder, _name, function: without_unused(function))
    return remove_unused_functions(pruned, entry_functions)


def reached(functions: Mapping[str, Function], entries: Iterable[str]) -> list[str]:
    """These functions and all that they mention, at any depth."""
    return depth_first(entries, lambda x: (key.name_hint for key in all_global_vars(functions[x])))


def remove_unused_functions(mod: IRModule, entry_functions: Sequence[str]) -> IRModule:
    functions, result = relax_functions(mod), mod.clone()
    entries = [mod.get_global_var(name).name_hint for name in entry_functions]
    entries += [name for name, function in functions.items() if function.is_public]
    # A module that was put together by hand may mark nothing as public.
    kept = reached(functions, entries or [name for name in functions if name == "main"])
    for name in functions.keys() - kept if kept else ():
        del result[name]
    return result
