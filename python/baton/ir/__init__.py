"""The core that all else builds on: the dialect, what its ops mean, expressions and targets.

It also has the names of TVM's `ir`. They load on first use, since the dialect needs none of them.
"""

import importlib
from typing import Any

_EXPORTS = {
    "expr.equality": "assert_structural_equal structural_equal structural_hash",
    "expr.module": "IRModule",
    "expr.nodes": "GlobalVar",
    "expr.operators": "Op register_op_attr",
    "expr.types": "FuncType IncompleteType TensorType TupleType Type TypeKind TypeVar",
    "expr.values": "Array Attrs DictAttrs SourceName Span make_node",
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"baton.{_HOMES[name]}"), name)
    if name in ("instrument", "transform"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
