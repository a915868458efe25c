"""`T`: symbols and typed numbers, which are all that Relax needs of TIR's script."""

from collections.abc import Callable
from typing import Any

from baton import tir
from baton.tir import floordiv, floormod, max, min

_DTYPES = "bool float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"

__all__ = ["floordiv", "floormod", "max", "min", *_DTYPES.split()]


class Declaration(tir.Var):
    """What `T.int64()` gives. In a script, it is the symbol of the name that it is assigned to."""


def _scalar(dtype: str) -> Callable[..., Any]:
    def make(value: Any = None, *, is_size_var: bool = False) -> Any:
        if value is None:
            return Declaration("size", dtype)
        if isinstance(value, tir.PrimExpr):
            return value
        return tir.const(float(value) if "float" in dtype else value, dtype)

    return make


globals().update({dtype: _scalar(dtype) for dtype in _DTYPES.split()})
