"""Makes passes of users' functions and classes, and puts them in MLIR's registry by name."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from baton.expr.module import IRModule
from baton.expr.nodes import Function
from baton.passes.host.expr_pass import register_expr_pass
from baton.transform.context import PassContext
from baton.transform.passes import FunctionPass, ModulePass, Pass, PassInfo

_REGISTERED: dict[str, Callable[[], Pass]] = {}


class _UserPass(Pass):
    _function: Callable[..., Any]
    _has_arguments = False

    def pipeline(self, ctx: PassContext | None = None) -> str:
        is_named = self.info.name in _REGISTERED and not self._has_arguments
        return self.info.name if is_named else super().pipeline()

    def _checked(self, result: Any, wanted: type) -> Any:
        if not isinstance(result, wanted):
            found = type(result).__name__
            raise TypeError(f"{self.info.name} must return a {wanted.__name__}, not {found}")
        return result


class _UserModulePass(_UserPass, ModulePass):
    def _transform(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        with mod.answering_types():
            return self._checked(self._function(mod, ctx), IRModule)


class _UserFunctionPass(_UserPass, FunctionPass):
    def _transform_functions(self, mod: IRModule, ctx: PassContext, consume: bool) -> IRModule:
        copy = mod.clone()
        with mod.answering_types():
            changed = {
                key: self._checked(self._function(function, copy, ctx), Function)
                for key, function in copy.functions.items()
                if not function.is_closed
            }
        copy.update(changed)
        return copy


def module_pass(
    pass_func: Any = None,
    opt_level: int | None = None,
    name: str | None = None,
    required: Iterable[str] | None = None,
) -> Any:
    """Make a pass of `f(mod, ctx)`, or passes of a class with `transform_module`."""
    return _decorate(_UserModulePass, "transform_module", pass_func, opt_level, name, required)


def function_pass(
    pass_func: Any = None,
    opt_level: int | None = None,
    name: str | None = None,
    required: Iterable[str] | None = None,
) -> Any:
    """Make a pass of `f(func, mod, ctx)`, or passes of a class with `transform_function`."""
    return _decorate(_UserFunctionPass, "transform_function", pass_func, opt_level, name, required)


def _decorate(
    kind: type[_UserPass],
    method: str,
    given: Any,
    opt_level: int | None,
    name: str | None,
    required: Iterable[str] | None,
) -> Any:
    if opt_level is None:
        raise ValueError("a pass needs an opt_level")

    def make(source: Any) -> Any:
        if not callable(source):
            raise TypeError(f"a pass is made of a function or a class, not of {source!r}")
        info = PassInfo(opt_level, name or getattr(source, "__name__", repr(source)), required)
        if isinstance(source, type):
            made_class = _pass_class(kind, method, source, info)
            _register(info.name, made_class, source)
            return made_class
        made = kind()
        made.info, made._function = info, source
        _register(info.name, lambda: made, source)
        return made

    return make if given is None else make(given)


def _pass_class(kind: type[_UserPass], method: str, source: type, info: PassInfo) -> Any:
    def initialize(self: Any, *args: Any, **kwargs: Any) -> None:
        self._instance = source(*args, **kwargs)
        self._function = getattr(self._instance, method)
        self._has_arguments = bool(args or kwargs)

    def forward(self: Any, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_instance"), name)

    members = {"info": info, "__init__": initialize, "__getattr__": forward}
    kept = {"__doc__": source.__doc__, "__module__": source.__module__}
    return type(source.__name__, (kind,), members | kept)


def _register(name: str, make: Callable[[], Pass], source: object) -> None:
    """A later pass of the same name takes an earlier one's place, but never a built-in's."""

    def run(module: IRModule) -> IRModule:
        return _REGISTERED[name]()._transform(module, PassContext.current(), consume=False)

    run.__doc__, run.__module__ = source.__doc__, getattr(source, "__module__", None) or "user"
    with suppress(ValueError):
        if re.fullmatch(r"[\w.-]+", name, re.ASCII):
            if name not in _REGISTERED:
                register_expr_pass(name)(run)
            _REGISTERED[name] = make
