"""Executors: what `create_executor` gives."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from baton.errors import InputError, ModelError, UnsupportedError
from baton.expr.module import IRModule
from baton.expr.nodes import Constant, Expr, Function, GlobalVar, Tuple, Var
from baton.expr.traversal import rewrite
from baton.expr.types import TensorType, TupleType, Type
from baton.expr.variables import free_vars, instantiate, substitute
from baton.ir.dialect.types import flatten
from baton.ir.interpreter import Interpreter
from baton.ir.module import ENTRY
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.relay.backend.values import Values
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
        main = expr if isinstance(expr, Function) else Function([], expr)
        if ENTRY not in self.mod:
            return self.mod.with_function(ENTRY, main)
        # The module's own `main` may be called, so it steps aside.
        moved = GlobalVar(max((key.name_hint for key in self.mod.functions), key=len) + "_")

        def rename(old: Expr, new: Expr) -> Expr:
            return moved if isinstance(old, GlobalVar) and old.name_hint == ENTRY else new

        functions: dict[Any, Any] = {
            rename(key, key): rewrite(function, rename)
            for key, function in self.mod.functions.items()
        }
        functions[ENTRY] = rewrite(main, rename)
        return IRModule(functions, self.mod.type_definitions, self.mod.attrs)

    def _prepare(self, mod: IRModule) -> Runner:
        raise NotImplementedError


class DebugExecutor(Executor):
    def _prepare(self, mod: IRModule) -> Runner:
        interpreter = Interpreter(mod.to_mlir())

        def run(function: Any, arguments: list[Any]) -> Any:
            results = interpreter.call(function, arguments)
            return results[0] if len(results) == 1 else tuple(results)

        values = Values(mod.definitions, self.device, run)
        return lambda arguments: values.to_python(run(ENTRY, arguments), mod[ENTRY].ret_type)


class GraphExecutor(Executor):
    def _prepare(self, mod: IRModule) -> Runner:
        if is_dynamic(mod[ENTRY].checked_type):
            message = f"the graph executor needs static shapes, not {mod[ENTRY].checked_type}"
            raise DynamicShapeError(f"{message}; use the vm executor")
        return self._compile(mod)

    def _compile(self, mod: IRModule) -> Runner:
        model = self._build(mod)
        names = list(model.inputs)

        def nest(type_: Type, leaves: Iterator[np.ndarray]) -> Any:
            if isinstance(type_, TupleType):
                return [nest(field, leaves) for field in type_.fields]
            return NDArray(next(leaves), self.device)

        def run(arguments: list[Any]) -> Any:
            outputs = model.run(dict(zip(names, flatten(tuple(arguments)), strict=True)))
            return nest(mod[ENTRY].ret_type, iter(outputs.values()))

        return run


class VmExecutor(GraphExecutor):
    """Compiles a function with `?` in its parameters once, for all shapes.

    Where that fails, it infers the types again for each set of shapes, and compiles that.
    """

    def _prepare(self, mod: IRModule) -> Runner:
        main = mod[ENTRY]
        if not is_dynamic(TupleType(main.checked_type.arg_types)):
            return self._compile(mod)
        compiled: dict[Type, Runner] = {}
        general = None
        with contextlib.suppress(InputError, ModelError, UnsupportedError):
            general = self._compile(mod)

        def run(arguments: list[Any]) -> Any:
            if (types := _type_of(tuple(arguments))) not in compiled:
                if general:
                    with contextlib.suppress(InputError, ModelError, UnsupportedError):
                        return general(arguments)
                params = list(map(Var, (each.name_hint for each in main.params), types.parts))
                static = Function(params, instantiate(main, params))
                compiled[types] = self._compile(self._with_main(static).typed())
            return compiled[types](arguments)

        return run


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


def _type_of(value: Any) -> Type:
    if isinstance(value, tuple):
        return TupleType(map(_type_of, value))
    return TensorType(value.shape, value.dtype)


def _in_order(
    params: Sequence[Var], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[tuple[Var, Any]]:
    named = [each.name_hint for each in params[len(args) :]]
    if len(args) > len(params) or sorted(named) != sorted(kwargs):
        wanted = ", ".join(each.name_hint for each in params)
        given = ", ".join([f"{len(args)} by position", *kwargs])
        raise InputError(f"the function takes ({wanted}), but was given {given}")
    return list(zip(params, [*args, *(kwargs[name] for name in named)], strict=True))
