"""Relay's Python API: `from baton import relay` in place of `from tvm import relay`."""
# ruff: noqa: F401, F403

import typing

from baton.expr.values import SourceName, Span
from baton.relay import adt, analysis, build_module, expr, expr_functor, function, op, transform, ty
from baton.relay.adt import *
from baton.relay.build_module import build, create_executor, optimize
from baton.relay.call_graph import CallGraph
from baton.relay.expr import *
from baton.relay.expr_functor import ExprFunctor, ExprMutator, ExprVisitor
from baton.relay.module import Module
from baton.relay.scope_builder import ScopeBuilder
from baton.relay.transform import build_config, function_pass
from baton.relay.ty import *
from baton.relay.type_functor import TypeFunctor, TypeMutator, TypeVisitor
from baton.runtime.module import load_param_dict, save_param_dict
from baton.support.discovery import lazy_names as _lazy_names
from baton.transform import *

_OF_PARSER = dict.fromkeys(("fromtext", "parse", "parse_expr"), "baton.parser")
_find_lazily = _lazy_names(__name__, _OF_PARSER | {"Prelude": "baton.relay.prelude"})


def __getattr__(name: str) -> typing.Any:
    """The operators' builders, the parser, and submodules that are not loaded yet."""
    return getattr(op, name) if name in op.__all__ else _find_lazily(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *op.__all__, *_OF_PARSER})
