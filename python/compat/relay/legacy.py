"""The spellings of 2019 and 2020. `install` adds them to the modules in which they used to be."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from baton import nd, target, transform
from baton.contrib import graph_executor
from baton.expr.equality import assert_structural_equal, structural_equal, structural_hash
from baton.expr.inference import infer_expression
from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function
from baton.ir.module import ENTRY
from baton.runtime.ndarray import Device, NDArray

gpu = nd.cuda
context = nd.device


def _deprecated(function: Callable[..., Any], old: str, new: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        warnings.warn(f"{old} is the old name of {new}", DeprecationWarning, stacklevel=2)
        return function(*args, **kwargs)

    return call


def _accepting_ctx(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if "ctx" in kwargs:
            kwargs["device"] = kwargs.pop("ctx")
        return function(*args, **kwargs)

    return call


def build_config(
    opt_level: int = 2, *args: Any, fallback_device: Any = None, **kwargs: Any
) -> transform.PassContext:
    """A `PassContext` of `required_pass`, `disabled_pass` and `trace`, after a fallback device."""
    message = "relay.build_config is the old name of transform.PassContext"
    warnings.warn(message, DeprecationWarning, stacklevel=2)
    if args and isinstance(args[0], Device | int | str):
        args = args[1:]
    named = dict(zip(("required_pass", "disabled_pass", "trace"), args, strict=False))
    return transform.PassContext(opt_level, **named, **kwargs)


def infer_type(expr: Expr, mod: IRModule | None = None) -> Any:
    functions = {} if mod is None else mod.functions
    return infer_expression(expr, {key.name_hint: each for key, each in functions.items()})


def OptimizeOnExpr(expr: Expr, passes: transform.Pass | Iterable[transform.Pass]) -> Any:
    members = [passes] if isinstance(passes, transform.Pass) else passes
    with transform.PassContext(opt_level=3):
        main = transform.Sequential(members)(IRModule.from_expr(expr).typed())[ENTRY]
    return main if isinstance(expr, Function) else main.body


def _add_module(parent: ModuleType, name: str, members: dict[str, Any]) -> None:
    module = ModuleType(f"{parent.__name__}.{name}")
    vars(module).update(members)
    sys.modules[module.__name__] = vars(parent)[name] = module


def _add(owner: Any, **members: Any) -> None:
    for name, value in members.items():
        setattr(owner, name, value)


def install() -> None:
    relay = sys.modules["baton.relay"]
    equalities = {
        "alpha_equal": structural_equal,
        "assert_alpha_equal": assert_structural_equal,
        "graph_equal": functools.partial(structural_equal, map_free_vars=True),
        "assert_graph_equal": functools.partial(assert_structural_equal, map_free_vars=True),
        "structural_hash": structural_hash,
    }
    analyses = {name: getattr(relay.analysis, name) for name in relay.analysis.__all__}
    _add(relay.analysis, **equalities)
    _add_module(relay, "ir_pass", {**analyses, **equalities, "infer_type": infer_type})

    _add_module(relay, "module", {"Module": IRModule})
    _add(IRModule, entry_func=property(lambda module: module.get_global_var(ENTRY)))
    _add(relay.expr, Function=Function)

    manager = {name: getattr(transform, name) for name in transform.__all__}
    _add(relay.transform, **manager, build_config=build_config, OptimizeOnExpr=OptimizeOnExpr)
    _add(transform, OptimizeOnExpr=OptimizeOnExpr)
    _add(relay, **manager, Module=IRModule, build_config=build_config)
    _add(relay, function_pass=relay.transform.function_pass)

    create_executor = _accepting_ctx(relay.create_executor)
    _add(relay, create_executor=create_executor)
    _add(relay.build_module, create_executor=create_executor, build_config=build_config)
    _add(graph_executor, create=_accepting_ctx(graph_executor.create))
    _add(nd, array=_accepting_ctx(nd.array), empty=_accepting_ctx(nd.empty))
    _add(nd, gpu=gpu, context=context)
    _add(NDArray, asnumpy=_deprecated(NDArray.numpy, "asnumpy", "numpy"))
    _add(NDArray, ctx=property(lambda array: array.device))
    _add(target, create=_deprecated(target.Target, "target.create", "Target"))
