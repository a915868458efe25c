"""Relay's Python API: `from baton import relay` in place of `from tvm import relay`."""
# ruff: noqa: F401, F403

import importlib
import importlib.util
import typing

from baton.expr.types import (
    FuncType,
    IncompleteType,
    RefType,
    TensorType,
    TupleType,
    Type,
    TypeKind,
    TypeVar,
    scalar_type,
)
from baton.expr.values import Any, SourceName, Span
from baton.relay import analysis, build_module, expr, expr_functor, function, op, transform, ty
from baton.relay.algebraic import *
from baton.relay.build_module import build, create_executor, optimize
from baton.relay.expr import *
from baton.relay.expr_functor import ExprFunctor, ExprMutator, ExprVisitor
from baton.relay.function import Function
from baton.relay.scope_builder import ScopeBuilder
from baton.runtime.module import load_param_dict, save_param_dict

Kind = TypeKind

_OF_PARSER = ("fromtext", "parse", "parse_expr")


def __getattr__(name: str) -> typing.Any:
    """The operators' builders, the parser, and submodules that are not loaded yet."""
    if name in _OF_PARSER:
        return getattr(importlib.import_module("baton.parser"), name)
    if name in op.__all__:
        return getattr(op, name)
    if name.isidentifier() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *op.__all__, *_OF_PARSER})


importlib.import_module(f"{__name__}.legacy").install()
