"""Turns Python's values into those that expressions and attributes hold."""

from typing import Any

import numpy as np

from baton.runtime.ndarray import NDArray


class String(str):
    """TVM's string object, which is a `str` there too."""


def convert(value: Any, span: Any = None) -> Any:
    """Numbers are boxed, and lists and tuples become `ir.Array`s, at any depth."""
    # The runtime-only wheel has this module, but no expressions.
    from baton.expr.values import Array, FloatImm, box

    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (list, tuple):
        return Array(map(convert, value))
    if isinstance(value, dict):
        return {convert(key): convert(each) for key, each in value.items()}
    if isinstance(value, np.ndarray):
        return NDArray.copy_of(value)
    if type(value) is float:
        return FloatImm("float32", value)
    return String(value) if type(value) is str else box(value)


def const(value: float, dtype: str | None = None, span: Any = None) -> Any:
    """`tir.const`, which is imported late for the same reason."""
    from baton import tir

    return tir.const(value, dtype)
