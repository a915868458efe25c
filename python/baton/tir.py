"""The boxed scalars that Relay's programs take from TVM's `tir`. Baton has no more of it."""

from baton.ir.expr.values import Any, FloatImm, IntImm, StringImm

__all__ = ["Any", "FloatImm", "IntImm", "StringImm"]
