"""Executors: what `create_executor` gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from baton.errors import InputError, UnsupportedError
from baton.expr.module import IRModule
from baton.expr.nodes import Constant, Expr, Function, GlobalVar, Tuple, Var
from baton.expr.types import TupleType, Type
from baton.expr.variables import free_vars, substitute
from baton.ir.interpreter import Interpreter
from baton.ir.module import ENTRY
from baton.passes import run_pipeline
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.relay.backend.machine import CompiledRun
from baton.relay.backend.programs import compile_main, with_main
from baton.relay.backend.values import MachineValues, Values
from baton.relay.ty import is_dynamic
from baton.runtime import Model
from baton.runtime.ndarray import Device, NDArray
from baton.runtime.random_keys import KEY, RandomKeys
from baton.target import Target

type Runner = Callable[[list[Any]], Any]


class DynamicShapeError(UnsupportedError, ValueError):
    """The graph executor was given a function whose shapes are not static."""


class Executor:
    """Evaluates expressions in `mod`. `build` compiles a module for `target`."""

    def __init__(
        self,
        mod: IRModule,
        device: Device | None,
        target: Target,
        build: Callable[[IRModule], Model],
    ) -> None:
        self.mod = mod
        self.device = device
        self.target = target
        self._build = build

    def evaluate(self, expr: Expr | None = None, binds: Mapping[Var, Any] | None = None) -> Any:
        """A callable for a function, a GlobalVar or None (`main`); otherwise the value."""
        expr = self.mod.get_global_var(ENTRY) if expr is None else expr
        if binds:
            expr = substitute(expr, {key: _as_expr(value) for key, value in binds.items()})
        if free := free_vars(expr):
            raise InputError(f"the variable %{free[0].name_hint} has no value; give it in binds")
        mod = remove_unused_functions(self._with_main(expr)).typed()
        values = Values(mod.definitions)
        main, run, keys = mod[ENTRY], self._prepare(mod), RandomKeys()

        def call(*args: Any, **kwargs: Any) -> Any:
            if any(each.name_hint == KEY.name for each in main.params[len(args) :]):
                kwargs.setdefault(KEY.name, next(keys))
            given = _in_order(main.params, args, kwargs)
            return run([values.from_python(x, p.checked_type, f"%{p.name_hint}") for p, x in given])

        return call if isinstance(expr, Function | GlobalVar) else call()

    def _with_main(self, expr: Expr) -> IRModule:
        if isinstance(expr, GlobalVar):
            if expr.name_hint == ENTRY:
                return self.mod.with_function(ENTRY, self.mod[ENTRY])
            function = self.mod[expr]
            params = [Var(each.name_hint, each.type_annotation) for each in function.params]
            expr = Function(params, expr(*params), None, function.type_params)
        return with_main(self.mod, expr if isinstance(expr, Function) else Function([], expr))

    def _prepare(self, mod: IRModule) -> Runner:
        raise NotImplementedError


class DebugExecutor(Executor):
    def _prepare(self, mod: IRModule) -> Runner:
        module = mod.to_mlir()
        # A hook may need to see that an operand is a constant, which the interpreter cannot show.
        run_pipeline(module, "relay-legalize-custom")
        run = Interpreter(module).result_of
        values = Values(mod.definitions, self.device, run)
        return lambda arguments: values.to_python(run(ENTRY, arguments), mod[ENTRY].ret_type)


class GraphExecutor(Executor):
    def _prepare(self, mod: IRModule) -> Runner:
        if is_dynamic(mod[ENTRY].checked_type):
            message = f"the graph executor needs static shapes, not {mod[ENTRY].checked_type}"
            raise DynamicShapeError(f"{message}; use the vm executor")
        run = CompiledRun(self._build(mod))

        def nest(type_: Type, leaves: Iterator[np.ndarray]) -> Any:
            if isinstance(type_, TupleType):
                return [nest(field, leaves) for field in type_.fields]
            return NDArray(next(leaves), self.device)

        return lambda arguments: nest(mod[ENTRY].ret_type, run(arguments))


class VmExecutor(Executor):
    def _prepare(self, mod: IRModule) -> Runner:
        call = compile_main(mod, self._build).call
        values = MachineValues(mod.definitions, self.device, call)
        return lambda arguments: values.to_python(call(ENTRY, arguments), mod[ENTRY].ret_type)


EXECUTORS: dict[str, type[Executor]] = {
    "debug": DebugExecutor,
    "graph": GraphExecutor,
    "vm": VmExecutor,
    "aot": GraphExecutor,
}


def _as_expr(value: Any) -> Expr:
    if isinstance(value, list | tuple):
        return Tuple(map(_as_expr, value))
    return value if isinstance(value, Expr) else Constant(value)


def _in_order(
    params: Sequence[Var], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[tuple[Var, Any]]:
    named = [each.name_hint for each in params[len(args) :]]
    if len(args) > len(params) or sorted(named) != sorted(kwargs):
        wanted = ", ".join(each.name_hint for each in params)
        given = ", ".join([f"{len(args)} by position", *kwargs])
        raise InputError(f"the function takes ({wanted}), but was given {given}")
    return list(zip(params, [*args, *(kwargs[name] for name in named)], strict=True))
