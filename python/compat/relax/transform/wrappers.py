"""Wrappers: the functions that a back end compiles, with their composites as local functions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from baton import tir
from baton.errors import ModelError
from baton.expr.module import IRModule
from baton.expr.nodes import GlobalVar
from baton.relax.analysis import free_vars
from baton.relax.block_builder import BlockBuilder, relax_functions
from baton.relax.expr import (
    BindingBlock,
    Call,
    DataflowBlock,
    Function,
    TupleGetItem,
    Var,
    VarBinding,
    struct_info_of,
)
from baton.relax.rewriting import Rewriter, copied, map_functions
from baton.relax.struct_info import solve_symbols
from baton.relax.transform.dead_code import remove_unused_functions
from baton.relax.transform.groups import Group, Groups, Outlined, emit_groups


def _backends(functions: Mapping[str, Function]) -> dict[str, str]:
    """The back end of each composite function: its pattern's name up to the first dot."""
    found = {}
    for name, function in functions.items():
        if composite := function.attrs.get("Composite"):
            found[name], dot, _ = composite.partition(".")
            if not dot:
                raise ModelError(f"the pattern {composite!r} must be named '<backend>.<anything>'")
    return found


def _global_callee(value: Any) -> str | None:
    is_global = isinstance(value, Call) and isinstance(value.op, GlobalVar)
    return value.op.name_hint if is_global else None


def _symbols_passed(callee: Function, args: Sequence[Any]) -> dict[tir.Var, tir.Var]:
    """The caller's symbol for each of the callee's, where it has one. Calls may differ in this."""
    values = solve_symbols(callee.struct_info.params, map(struct_info_of, args))
    return {symbol: value for symbol, value in values.items() if isinstance(value, tir.Var)}


def _wrapper(calls: Function, functions: Mapping[str, Function], backend: str) -> Function:
    """`calls` with one ordinary block, in which each composite is bound before its first call."""
    builder, local = BlockBuilder(), dict[Any, Var]()
    rewriter = Rewriter(builder)
    with builder.scope(calls.params):
        for binding in calls.body.bindings:
            value = rewriter.replaced(binding.value)
            if name := _global_callee(value):
                composite = functions[name].without_attr("Primitive")
                symbols = _symbols_passed(composite, value.args)
                if (key := (name, *symbols.items())) not in local:
                    local[key] = builder.emit(copied(composite, symbols), "local_func")
                value = Call(local[key], value.args)
            rewriter.variables[binding.var] = builder.emit(value)
        body = builder.finish(rewriter.replaced(calls.body.body))
    return Function(calls.params, body, attrs={"Codegen": backend})


def wrap_composites(mod: IRModule) -> IRModule:
    """Replaces each composite function by a wrapper of it alone."""
    functions, builder = relax_functions(mod), BlockBuilder(mod)
    wrappers = {}
    for name, backend in _backends(functions).items():
        params = [Var(each.name_hint, each.struct_info) for each in functions[name].params]
        calls = builder.normalize(Function(params, Call(mod.get_global_var(name), params)))
        wrappers[name] = _add_wrapper(builder, _wrapper(calls, functions, backend), name)

    class Redirecting(Rewriter):
        def value(self, binding: VarBinding, value: Any) -> Any:
            name = _global_callee(value)
            return Call(wrappers[name], value.args) if name in wrappers else value

    mod = map_functions(builder.get(), lambda builder, _, x: Redirecting(builder).function(x))
    for name in wrappers:
        del mod[name]
    return mod


def _add_wrapper(builder: BlockBuilder, wrapper: Function, stem: str) -> GlobalVar:
    name = f"{stem}_{wrapper.attrs['Codegen']}"
    key = builder.add_func(wrapper, name)
    builder.update_func(key, wrapper.with_attr("global_symbol", key.name_hint))
    return key


def merge_composite_functions(mod: IRModule) -> IRModule:
    """In `main`, makes a wrapper of each run of composites that have one back end."""
    functions, builder = relax_functions(mod), BlockBuilder(mod)
    main = _Merging(builder, functions).function(functions[mod.get_global_var("main").name_hint])
    builder.update_func(mod.get_global_var("main"), main)
    return remove_unused_functions(builder.get(), ["main"])


class _Merging(Rewriter):
    def __init__(self, builder: BlockBuilder, functions: Mapping[str, Function]) -> None:
        super().__init__(builder)
        self._functions, self._backends = functions, _backends(functions)
        # Numbers the wrappers, which comes before the back end in their names.
        self._numbering = BlockBuilder()

    def block(self, block: BindingBlock) -> None:
        if not isinstance(block, DataflowBlock):
            return super().block(block)
        groups = Groups(block)
        for binding in block.bindings:
            parents = [groups.group_of[x] for x in free_vars(binding.value) if x in groups.group_of]
            backend = self._backends.get(_global_callee(binding.value) or "")
            if isinstance(binding.value, TupleGetItem) and parents:
                backend = parents[0].attrs["Codegen"]
            if backend and isinstance(binding, VarBinding):
                alike = [each for each in parents if each.attrs["Codegen"] == backend]
                groups.join(binding.var, alike, {"Codegen": backend})
        emit_groups(self, groups, lambda group: self._outline(groups, group))

    def _outline(self, groups: Groups, group: Group) -> Outlined:
        made = groups.outline(group, lifts_constants=True)
        backend = group.attrs["Codegen"]
        wrapper = _wrapper(made.function, self._functions, backend)
        name = f"{self._numbering.add_func(wrapper, made.name).name_hint}_{backend}"
        return replace(made, function=wrapper.with_attr("global_symbol", name), name=name)
