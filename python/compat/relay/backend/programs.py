"""Compiles a Relay module for the virtual machine: as one native plan, if it can be one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from mlir import ir

from baton.driver.open_axes import OBSTACLES
from baton.errors import ModelError, UnsupportedError
from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function, GlobalVar, Var, is_primitive
from baton.expr.traversal import post_order, rewrite
from baton.expr.type_conversion import TypeConverter
from baton.expr.types import TensorType, TupleType, Type
from baton.expr.variables import instantiate
from baton.ir.module import ENTRY
from baton.passes import format_pass, run_pipeline
from baton.passes.language.first_order_form import first_order_form, needs_evaluation, without_refs
from baton.passes.language.functions import is_data
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.relay.backend.machine import CompiledRun, Program
from baton.relay.ty import is_dynamic
from baton.runtime import Model

type Build = Callable[[IRModule], Model]

# The lets that unfolding may add. A longer graph takes seconds to compile, unlike the recursion.
_ALLOWANCE = 2000


def compile_main(mod: IRModule, build: Build) -> Program:
    """A program that can call `main` of a typed module."""
    if (graph := _as_one_graph(mod)) is None:
        return compile_functions(mod, [ENTRY], build)
    type_ = mod[ENTRY].checked_type
    return Program.of_one_run(lambda: TypeConverter().write(type_), _compile_run(graph, build))


def compile_functions(mod: IRModule, names: Sequence[str], build: Build) -> Program:
    """A program that can call these functions, and whose control structure the machine walks."""

    def compile_run(module: ir.Module) -> CompiledRun:
        return _compile_run(IRModule.from_mlir(module), build)

    reached = remove_unused_functions(mod.clone(), entry_functions=tuple(names))
    return Program.compile(without_refs(reached, names).to_mlir(), names, compile_run)


def _as_one_graph(mod: IRModule) -> IRModule | None:
    """What `relay.build` can compile in its place, if there is such a module."""
    main = mod[ENTRY]
    if not is_data(TupleType(main.checked_type.parts)):
        return None
    try:
        mod = first_order_form(mod, [ENTRY], _ALLOWANCE).typed() if needs_evaluation(mod) else mod
        # With open axes, a build would put off this error until the first run.
        if any(map(_is_callable, post_order(mod[ENTRY].body))):
            run_pipeline(mod.to_mlir(), format_pass("relay-to-first-order", allowance=_ALLOWANCE))
    except (ModelError, UnsupportedError):  # Unfolding may also go past a limit on size.
        return None
    return mod


def _is_callable(node: Expr) -> bool:
    return isinstance(node, Function | GlobalVar) and not is_primitive(node)


def _compile_run(mod: IRModule, build: Build) -> CompiledRun:
    is_open = is_dynamic(TupleType(mod[ENTRY].checked_type.arg_types))
    return _OpenRun(mod, build) if is_open else CompiledRun(build(mod))


class _OpenRun(CompiledRun):
    """Compiles a function with `?` in its parameters once, for all shapes.

    Where that fails, it infers the types again for each set of shapes, and compiles that.
    """

    def __init__(self, mod: IRModule, build: Build) -> None:
        self._mod, self._build = mod, build
        self._general: CompiledRun | None = None
        self._fixed: dict[Type, CompiledRun] = {}
        with suppress(*OBSTACLES):
            self._general = CompiledRun(build(mod))

    @property
    def model(self) -> Model:  # type: ignore[override]
        """Only the general one can be stored. Without it, building again raises the reason."""
        return self._general.model if self._general else self._build(self._mod)

    def __call__(self, arguments: Sequence[Any]) -> Iterator[np.ndarray]:
        if self._general and not (self._fixed and _type_of(tuple(arguments)) in self._fixed):
            with suppress(*OBSTACLES):
                return self._general(arguments)
        if (types := _type_of(tuple(arguments))) not in self._fixed:
            main = self._mod[ENTRY]
            params = list(map(Var, (each.name_hint for each in main.params), types.parts))
            static = with_main(self._mod, Function(params, instantiate(main, params)))
            self._fixed[types] = CompiledRun(self._build(static.typed()))
        return self._fixed[types](arguments)


def _type_of(value: Any) -> Type:
    if isinstance(value, tuple):
        return TupleType(map(_type_of, value))
    return TensorType(value.shape, value.dtype)


def with_main(mod: IRModule, main: Function) -> IRModule:
    """A copy of `mod` with this `main`. Its own may be called, so that steps aside."""
    if ENTRY not in mod:
        return mod.with_function(ENTRY, main)
    moved = GlobalVar(max((key.name_hint for key in mod.functions), key=len) + "_")

    def rename(old: Expr, new: Expr) -> Expr:
        return moved if isinstance(old, GlobalVar) and old.name_hint == ENTRY else new

    functions: dict[Any, Any] = {
        rename(key, key): rewrite(function, rename) for key, function in mod.functions.items()
    }
    functions[ENTRY] = rewrite(main, rename)
    return IRModule(functions, mod.type_definitions, mod.attrs)
