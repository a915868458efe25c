"""The script's spellings of struct info. A string among the extents is a formula of symbols."""

from typing import Any

from baton import tir
from baton.relax import struct_info as s
from baton.relax.expr import Expr, as_struct_info
from baton.script.ir_builder.base import local_symbols

__all__ = ["Callable", "Object", "Prim", "Shape", "Tensor", "Tuple"]


def _extent(given: Any) -> Any:
    return tir.parse(given, local_symbols()) if isinstance(given, str) else given


def _extents(shape: Any) -> Any:
    return shape if shape is None or isinstance(shape, Expr) else [*map(_extent, shape)]


def Tensor(
    shape: Any = None, dtype: Any = None, vdevice: None = None, ndim: int = -1
) -> s.TensorStructInfo:
    if isinstance(shape, str) and dtype is None:
        shape, dtype = None, shape
    return s.TensorStructInfo(_extents(shape), dtype, vdevice, ndim)


def Shape(values: Any = None, ndim: int = -1) -> s.ShapeStructInfo:
    return s.ShapeStructInfo(_extents(values), ndim)


def Tuple(*fields: Any) -> s.TupleStructInfo:
    is_listed = len(fields) == 1 and isinstance(fields[0], list | tuple)
    return s.TupleStructInfo(fields[0] if is_listed else fields)


def Callable(params: Any = None, ret: Any = None, purity: bool = True) -> s.FuncStructInfo:
    listed = params if params is None or isinstance(params, list | tuple) else [params]
    return s.FuncStructInfo(listed, as_struct_info(ret) or s.ObjectStructInfo(), purity)


def Prim(dtype: Any = None, value: Any = None) -> s.PrimStructInfo:
    return s.PrimStructInfo(dtype, _extent(value))


def Object() -> s.ObjectStructInfo:
    return s.ObjectStructInfo()
