"""Relax's nodes as plain data, for the marks in the dialect and the signatures in a library.

A node is `{class name: fields}`. Its variables and constants, the leaves, are stored apart.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from baton import tir
from baton.errors import ModelError, UnsupportedError
from baton.expr.nodes import GlobalVar, Op
from baton.expr.values import FloatImm, IntImm
from baton.relax.expr import Constant, Node, Var
from baton.relax.names import Names
from baton.runtime.ndarray import NDArray


def to_data(item: Any, names: Names, leaves: list[Any] | None = None) -> Any:
    """Adds the leaves to `leaves`. What has no form as data, such as a user's object, is None."""

    def convert(item: Any) -> Any:
        match item:
            case Var() | Constant() if leaves is not None:
                leaves.append(item)
                return {"leaf": len(leaves) - 1}
            case Var() | Constant():
                return None
            case Node():
                return {type(item).__name__: convert(item.field_values)}
            case Op() | GlobalVar():
                return {"op": item.name} if isinstance(item, Op) else {"global": item.name_hint}
            case tir.PrimExpr():
                return {"formula": item.text(names)}
            case IntImm() | FloatImm() if item.dtype not in ("int32", "int64", "float64"):
                return {"number": [item.dtype, item.value]}
            case Mapping():
                return {"map": [[key, convert(value)] for key, value in item.items()]}
            case list() | tuple():
                return [convert(each) for each in item]
            case NDArray():
                return np.asarray(item)
        return item if isinstance(item, int | float | str) else None

    return convert(item)


def from_data(data: Any, leaves: Sequence[Any] = (), globals_: Mapping[str, Any] = {}) -> Any:
    """The inverse of `to_data`."""

    def convert(item: Any) -> Any:
        if isinstance(item, list):
            return [*map(convert, item)]
        if not isinstance(item, dict):
            return NDArray.copy_of(item) if isinstance(item, np.ndarray) else item
        [(kind, content)] = item.items()
        match kind:
            case "leaf":
                return leaves[content]
            case "global" if content not in globals_:
                raise UnsupportedError(f"a pass has removed {content}, which a Relax binding calls")
            case "global":
                return globals_[content]
            case "map":
                return {key: convert(value) for key, value in content}
            case "number":
                return tir.const(content[1], content[0])
            case "op":
                return Op.get(content)
            case "formula":
                return tir.parse(content)
        return Node.classes[kind](*convert(content))

    try:
        return convert(data)
    except (LookupError, TypeError, ValueError) as error:
        raise ModelError(f"the stored form of a Relax program is damaged: {error!r}") from None
