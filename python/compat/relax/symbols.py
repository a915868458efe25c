"""The symbols of a function that is being written in the dialect, and the checks of their values.

A symbol is an extent of the value that defines it. In an entry function that is a formula of the
function's sizes, and a check is a guard. Elsewhere it is read with `shape_of`, which
`relay-name-sizes` turns into a formula once the function has been inlined.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from mlir import ir

from baton import tir
from baton.errors import ModelError
from baton.ir.composing import arrays
from baton.ir.composing.checks import checked
from baton.ir.composing.tensor import Extent, Tensor, current_sizes, to_extent, to_formulas
from baton.ir.dialect import DYNAMIC, build_if, constant_value, ops, producer, shape_of
from baton.ir.index import Atom, Idx, Operation, offset_of, terms_of
from baton.relax.struct_info import (
    UNKNOWN_RANK,
    PrimStructInfo,
    ShapeStructInfo,
    TensorStructInfo,
    TupleStructInfo,
)

type Lazy[T] = Callable[[], T]
"""A value that is emitted anew at each use, since each marked expression holds its own ops."""

_OPERATIONS: dict[str, Callable[[Any, Any], Tensor]] = {
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": arrays.minimum,
    "max": arrays.maximum,
}


def item_of(whole: ir.Value, index: int) -> ir.Value:
    literal = producer(whole, "tuple")
    return literal.operands[index] if literal else ops.tuple_get_item(whole, index=index)


class Symbols:
    """The symbols of one scope, which starts with those of `outer`."""

    def __init__(self, outer: "Symbols | None" = None) -> None:
        self._values: dict[Any, Lazy[Extent]] = dict(outer._values) if outer else {}
        self._checks: list[tuple[Lazy[Extent], Any, str]] = []

    def evaluate(self, extent: Any) -> Extent:
        found = self._formula(tir.formula_of(extent))
        return (
            arrays.to_extents(found)[0] if isinstance(found, Tensor) and found.is_folded else found
        )

    def _formula(self, formula: Idx) -> Extent:
        terms = [
            self._atom(atom) if k == 1 else self._atom(atom) * k for atom, k in terms_of(formula)
        ]
        terms += [offset_of(formula)] if offset_of(formula) or not terms else []
        return functools.reduce(operator.add, terms)

    def _atom(self, atom: Atom) -> Extent:
        if isinstance(atom, Operation):
            sides = (arrays.as_tensor(self._formula(side)) for side in (atom.left, atom.right))
            return _OPERATIONS[atom.kind](*sides)
        if atom not in self._values:
            raise ModelError(f"no parameter or match cast defines the symbol {atom}")
        return self._values[atom]()

    def match(self, *entries: tuple[str, Lazy[ir.Value], Any]) -> None:
        """Requires that each named value has its struct info, and defines the new symbols in it."""
        pairs = [(name, *pair) for name, *entry in entries for pair in _extents(name, *entry)]
        checks = []
        for name, actual, wanted in pairs:
            if isinstance(wanted, tir.Var) and wanted.size not in self._values:
                self._values[wanted.size] = actual
            else:
                checks.append((actual, wanted, name))
        for check in checks:
            self._require(*check)

    def require_type(self, name: str, value: Lazy[ir.Value], type_: ir.Type) -> None:
        """Requires the numbers that `type_` has. A coercion checks them only if it is read."""
        if isinstance(type_, ir.TupleType):
            for i in range(type_.num_types):
                self.require_type(name, functools.partial(_field, value, i), type_.get_type(i))
        elif isinstance(type_, ir.RankedTensorType):
            for axis, extent in enumerate(type_.shape):
                if not type_.is_dynamic_dim(axis) and shape_of(value())[axis] == DYNAMIC:
                    self._require(functools.partial(_tensor_extent, value, axis), extent, name)

    def _require(self, actual: Lazy[Extent], wanted: Any, name: str) -> None:
        pair = to_formulas(actual(), self.evaluate(wanted))
        with ir.Location.name(name):
            if not pair or not current_sizes().require_equal(*pair):
                self._checks.append((actual, wanted, name))

    def after_checks(self, result: ir.Value) -> ir.Value:
        """`result`, made to depend on each check of this scope that could not be a guard."""
        for actual, wanted, name in self._checks:
            holds = arrays.equal(
                arrays.as_tensor(actual()), arrays.as_tensor(self.evaluate(wanted))
            )
            with ir.Location.name(name):
                condition = checked(holds, holds, f"whose extent must be {wanted}").value
            result = build_if(condition, lambda x=result: x, lambda x=result: x)  # type: ignore[misc]
        return result


def _extents(name: str, value: Lazy[ir.Value], info: Any) -> list[tuple[Lazy[Extent], Any]]:
    """Pairs each extent of the value with the one that `info` states for it."""
    type_ = value().type
    if isinstance(info, TupleStructInfo):
        if not isinstance(type_, ir.TupleType) or type_.num_types != len(info.fields):
            raise ModelError(f"{name} must be {info}, but is {type_}")
        fields = [(functools.partial(_field, value, i), x) for i, x in enumerate(info.fields)]
        return [pair for field in fields for pair in _extents(name, *field)]
    if not isinstance(info, TensorStructInfo | ShapeStructInfo | PrimStructInfo):
        return []
    if not isinstance(type_, ir.RankedTensorType):
        raise ModelError(f"{name} must be {info}, but is {type_}")
    spec, is_shape = Tensor(value()).spec, isinstance(info, ShapeStructInfo)
    ndim, dtype = getattr(info, "ndim", 0), getattr(info, "dtype", "")
    found = spec.size if is_shape else spec.rank
    if ndim not in (UNKNOWN_RANK, found) or dtype not in ("", spec.dtype.name):
        raise ModelError(f"{name} must be {info}, but is {spec}")
    if isinstance(info, PrimStructInfo):
        is_extent = isinstance(info.value, int | tir.PrimExpr)
        return [(lambda: arrays.cast(Tensor(value()), "int64"), info.value)] if is_extent else []
    extent = _shape_extent if is_shape else _tensor_extent
    return [(functools.partial(extent, value, i), x) for i, x in enumerate(info.extents or ())]


def _field(whole: Lazy[ir.Value], index: int) -> ir.Value:
    return item_of(whole(), index)


def _tensor_extent(tensor: Lazy[ir.Value], axis: int) -> Extent:
    return Tensor(tensor()).extent(axis)


def _shape_extent(shape: Lazy[ir.Value], axis: int) -> Extent:
    return shape_values(shape())[axis]


def shape_values(vector: ir.Value) -> list[Extent]:
    """The elements of a shape, as formulas or numbers where an op has just given them so."""
    source = vector
    while mark := producer(source, "coerce"):
        source = mark.operands[0]
    if formulas := producer(source, "sized.values"):
        return [to_extent(each) for each in current_sizes().read(formulas.attrs.values)]
    known = constant_value(source)
    return arrays.to_extents(Tensor(vector if known is None else known))
