"""The boxed scalars that Relay's programs take from TVM's `tir`. Baton has no more of it."""

from baton.expr.values import Any, FloatImm, IntImm, StringImm

__all__ = ["Any", "FloatImm", "IntImm", "StringImm", "const"]


def const(value: float, dtype: str | None = None) -> IntImm | FloatImm:
    """A boxed number. Without `dtype` it is a bool, an int32 or a float32."""
    dtype = dtype or {bool: "bool", int: "int32"}.get(type(value), "float32")
    return FloatImm(dtype, value) if "float" in dtype else IntImm(dtype, int(value))
