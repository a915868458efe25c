"""The dialect's types for Relax's struct info."""

from typing import Any

import numpy as np
from mlir import ir

from baton import tir
from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.dialect.types import to_type
from baton.relax import struct_info as s


def type_of(info: Any) -> ir.Type:
    """A shape is a vector of int64, and a number is a tensor of rank 0."""
    if isinstance(info, s.TupleStructInfo):
        return ir.TupleType.get_tuple([type_of(each) for each in info.fields])
    if isinstance(info, s.FuncStructInfo) and info.params is not None:
        return ir.FunctionType.get([type_of(each) for each in info.params], [type_of(info.ret)])
    if not has_type(info):
        raise UnsupportedError(f"the dialect needs a rank and a dtype, which {info} lacks")
    shape = tuple(n if isinstance(n, int) else DYNAMIC for n in stored_shape(info))
    return to_type(TensorSpec(shape, np.dtype(getattr(info, "dtype", "int64"))))


def has_type(info: Any) -> bool:
    if isinstance(info, s.TupleStructInfo):
        return all(map(has_type, info.fields))
    if isinstance(info, s.FuncStructInfo):
        return info.params is not None and all(map(has_type, (*info.params, info.ret)))
    is_vague = getattr(info, "ndim", 0) == s.UNKNOWN_RANK or getattr(info, "dtype", None) == ""
    return not is_vague and not isinstance(info, s.ObjectStructInfo)


def stored_shape(info: Any) -> list[int | tir.Var | None]:
    """The shape of the tensor that holds such a value, with None for a formula or an unknown."""
    if not isinstance(info, s.TensorStructInfo):
        return [info.ndim] if isinstance(info, s.ShapeStructInfo) else []
    extents = info.extents or [None] * info.ndim
    return [
        int(n) if isinstance(n, int) else n if isinstance(n, tir.Var) else None for n in extents
    ]
