"""Struct info, which is Relax's type: what is known of a value. `==` compares it structurally."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from baton import tir
from baton.errors import ModelError, UnsupportedError
from baton.expr.equality import structural_equal, structural_hash
from baton.expr.foreign import Numbering
from baton.expr.values import Array, Span, dtype_name
from baton.ir.index import proves
from baton.relax.expr import (
    Definitions,
    Expr,
    Node,
    ShapeExpr,
    as_prim,
    as_struct_info,
    symbols_defined_by,
    symbols_in,
)

UNKNOWN_RANK = -1


class StructInfo(Node):
    def is_base_of(self, derived: StructInfo) -> bool:
        """Whether every value that has `derived` has this too."""
        return join(self, derived) == self

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, StructInfo) and structural_equal(self, other))

    def __hash__(self) -> int:
        return structural_hash(self)


class ObjectStructInfo(StructInfo):
    """Any value at all."""

    def __init__(self, span: Span | None = None) -> None:
        self.span = span


class _Shaped(StructInfo):
    """A tensor or a shape. `extents` is None, and `ndim` is -1, where they are unknown."""

    def __init__(self, shape: Any, ndim: int, span: Span | None) -> None:
        if isinstance(shape, Expr) and not isinstance(shape, ShapeExpr):
            shape, ndim = shape.struct_info.extents, shape.struct_info.ndim
        self.extents = None if shape is None else ShapeExpr(shape).values
        self.ndim, self.span = int(ndim if self.extents is None else len(self.extents)), span
        if ndim not in (UNKNOWN_RANK, self.ndim) or ndim < UNKNOWN_RANK:
            raise ModelError(f"ndim cannot be {ndim} for the shape {self.extents}")


class ShapeStructInfo(_Shaped):
    _fields = ("values", "ndim")

    def __init__(
        self, values: Any = None, ndim: int = UNKNOWN_RANK, span: Span | None = None
    ) -> None:
        super().__init__(values, ndim, span)
        self.values = self.extents


class TensorStructInfo(_Shaped):
    """A tensor. An unknown dtype is the empty string."""

    _fields = ("shape", "dtype", "vdevice", "ndim")

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = "float32",
        vdevice: None = None,
        ndim: int = UNKNOWN_RANK,
        span: Span | None = None,
    ) -> None:
        super().__init__(shape, ndim, span)
        if vdevice is not None:
            raise UnsupportedError("a program runs on one device, so a tensor has no vdevice")
        if any(isinstance(extent, int) and extent < 0 for extent in self.extents or ()):
            raise ModelError(f"the shape {self.extents} has a negative extent; use a symbol")
        self.shape: Any = None if self.extents is None else ShapeExpr(self.extents)
        self.dtype, self.vdevice = optional_dtype(dtype), None

    # Builders and passes compare little else, so this kind takes the short way.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorStructInfo) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[Any, ...]:
        return self.extents, self.dtype, self.ndim


def optional_dtype(dtype: Any) -> str:
    return "" if dtype is None or str(dtype) in ("", "void") else dtype_name(dtype)


class PrimStructInfo(StructInfo):
    """A number that is not a tensor."""

    _fields = ("dtype", "value")

    def __init__(self, dtype: Any = None, value: Any = None, span: Span | None = None) -> None:
        if dtype is None and value is None:
            raise TypeError("PrimStructInfo needs a dtype or a value")
        self.value, self.span = None if value is None else as_prim(value), span
        self.dtype = dtype_name(dtype or getattr(self.value, "dtype", None))


class TupleStructInfo(StructInfo):
    _fields = ("fields",)

    def __init__(self, fields: Iterable[Any], span: Span | None = None) -> None:
        self.fields, self.span = Array(map(as_struct_info, fields)), span


class FuncStructInfo(StructInfo):
    """A function. `params` is None if they are unknown."""

    _fields = ("params", "ret", "purity")

    def __init__(
        self, params: Iterable[Any] | None, ret: Any, purity: bool = True, span: Span | None = None
    ) -> None:
        self.params = None if params is None else Array(map(as_struct_info, params))
        self.ret, self.purity, self.span = as_struct_info(ret), bool(purity), span

    def structure(self, number: Numbering) -> tuple[Any, ...]:
        return "FuncStructInfo", Definitions(symbols_defined_by(self.params)), *self.field_values


def join(a: Any, b: Any) -> StructInfo:
    """The most that is known of a value that has one of the two."""
    if a == b:
        return a
    if type(a) is not type(b):
        return ObjectStructInfo()
    if isinstance(a, _Shaped):
        shape = a.extents if a.extents == b.extents else None
        ndim = a.ndim if a.ndim == b.ndim else UNKNOWN_RANK
        if isinstance(a, TensorStructInfo):
            return TensorStructInfo(shape, a.dtype if a.dtype == b.dtype else "", ndim=ndim)
        return ShapeStructInfo(shape, ndim)
    if isinstance(a, PrimStructInfo) and a.dtype == b.dtype:
        return PrimStructInfo(a.dtype)
    if isinstance(a, TupleStructInfo) and len(a.fields) == len(b.fields):
        return TupleStructInfo(map(join, a.fields, b.fields))
    if isinstance(a, FuncStructInfo):
        params = a.params if a.params == b.params else None
        return FuncStructInfo(params, join(a.ret, b.ret), a.purity and b.purity)
    return ObjectStructInfo()


def paired_extents(a: Any, b: Any) -> Iterator[tuple[Any, Any]]:
    """The extents, and the values of numbers, that both have at the same place."""
    if type(a) is not type(b):
        return
    if isinstance(a, _Shaped):
        yield from zip(a.extents or (), b.extents or (), strict=False)
    elif isinstance(a, PrimStructInfo) and a.value is not None and b.value is not None:
        yield a.value, b.value
    elif isinstance(a, TupleStructInfo):
        for pair in zip(a.fields, b.fields, strict=False):
            yield from paired_extents(*pair)


def are_disjoint(a: Any, b: Any) -> bool:
    """Whether no value can have both of these struct infos."""
    if type(a) is not type(b):
        return ObjectStructInfo not in (type(a), type(b))
    if isinstance(a, TupleStructInfo):
        return len(a.fields) != len(b.fields) or any(map(are_disjoint, a.fields, b.fields))
    dtypes = {getattr(each, "dtype", "") for each in (a, b)} - {""}
    ranks = {getattr(each, "ndim", UNKNOWN_RANK) for each in (a, b)} - {UNKNOWN_RANK}
    return len(dtypes) > 1 or len(ranks) > 1 or any(_differ(*x) for x in paired_extents(a, b))


def _differ(a: Any, b: Any) -> bool:
    if isinstance(a, float) or isinstance(b, float):
        return bool(a != b)
    a, b = tir.formula_of(a), tir.formula_of(b)
    return proves(a + 1, b) or proves(b + 1, a)


def solve_symbols(
    declared: Iterable[StructInfo], given: Iterable[StructInfo]
) -> dict[tir.Var, tir.Extent]:
    """The values that arguments give to the symbols that their parameters define."""
    values: dict[tir.Var, tir.Extent] = {}
    for pair in zip(declared, given, strict=True):
        for extent, value in paired_extents(*pair):
            if isinstance(extent, tir.Var):
                values.setdefault(extent, value)
    return values


def with_symbols(item: Any, values: Mapping[tir.Var, Any]) -> Any:
    """Struct info, a shape or a number, with these values in place of symbols."""
    if isinstance(item, tir.PrimExpr):
        return item.substitute(values)
    if isinstance(item, list | tuple):
        return [with_symbols(each, values) for each in item]
    if isinstance(item, Node) and values and not values.keys().isdisjoint(symbols_in(item)):
        return type(item)(*with_symbols(item.field_values, values))
    return item


def without_symbols(info: Any, lost: Collection[tir.Var]) -> StructInfo:
    """What remains known where these symbols are out of scope."""
    if not lost or not any(symbol in lost for symbol in symbols_in(info)):
        return info
    match info:
        case TensorStructInfo():
            return TensorStructInfo(None, info.dtype, ndim=info.ndim)
        case ShapeStructInfo():
            return ShapeStructInfo(None, info.ndim)
        case PrimStructInfo():
            return PrimStructInfo(info.dtype)
        case TupleStructInfo():
            return TupleStructInfo(without_symbols(each, lost) for each in info.fields)
    lost = set(lost) - set(symbols_defined_by(info.params))
    return FuncStructInfo(info.params, without_symbols(info.ret, lost), info.purity)
