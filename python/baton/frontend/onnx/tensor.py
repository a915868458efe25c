"""The importer's values. A tensor stays an array for as long as everything about it is known.

Converters are written once, in relay ops. `apply` evaluates an op by its NumPy meaning if it can,
which is how shape arithmetic and masks fold, and emits it otherwise.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mlir import ir
from numpy.typing import ArrayLike, DTypeLike

from baton.errors import UnsupportedError
from baton.ir.dialect import (
    DYNAMIC,
    SCHEMAS,
    Pattern,
    Shape,
    TensorSpec,
    build,
    make_elements,
    ops,
    spec_of,
)
from baton.ir.dialect.types import flatten
from baton.ir.folding import compact, fold_by_name
from baton.support.limits import check_items, check_shape

type Extent = int | Tensor
"""A number, or an int64 scalar where it depends on data."""
type Operand = Tensor | float | Sequence[Tensor]

# Each element of their result is one of the first operand's.
_MOVES = ("broadcast_to", "expand_dims", "reshape", "squeeze", "strided_slice", "transpose")


def _binary(name: str, swapped: bool = False) -> Callable[[Tensor, Tensor | float], Tensor]:
    return lambda a, b: apply(name, b, a) if swapped else apply(name, a, b)


class Tensor:
    """`array` is its data if that is known. Otherwise `partial` may have some of the elements:
    that keeps the static extents of a shape such as `[?, 4]` through shape arithmetic."""

    def __init__(self, source: np.ndarray | ir.Value) -> None:
        self.array = source if isinstance(source, np.ndarray) else None
        self.partial: np.ma.MaskedArray | None = None
        self._value: ir.Value | None = None
        self._elements: ir.Attribute | None = None
        self._place: ir.InsertionPoint | None = None
        if self.array is None:
            self._value, self.spec = source, spec_of(source)
        else:
            self.spec = TensorSpec(self.array.shape, self.array.dtype)

    @property
    def dtype(self) -> np.dtype:
        return self.spec.dtype

    @property
    def rank(self) -> int:
        return self.spec.rank

    @property
    def shape(self) -> Shape:
        """The static shape. Code that can do without one reads `extents`."""
        if not self.spec.is_static:
            raise UnsupportedError(f"an operand whose size depends on data, {self.spec}")
        return self.spec.shape

    def extent(self, axis: int) -> Extent:
        if self.spec.shape[axis] != DYNAMIC:
            return self.spec.shape[axis]
        return apply("take", apply("shape_of", self, dtype="int64"), constant(axis % self.rank))

    def known_extent(self, axis: int) -> int:
        return self.shape[axis] if self.spec.shape[axis] == DYNAMIC else self.spec.shape[axis]

    @property
    def extents(self) -> list[Extent]:
        return [self.extent(axis) for axis in range(self.rank)]

    def known(self, role: str) -> np.ndarray:
        """The data of an operand that must not depend on run-time values."""
        if self.array is None:
            raise UnsupportedError(f"{role} computed at run time")
        check_items(self.array.size, f"elements in {role}")
        return self.array

    def ints(self, role: str) -> list[int]:
        return [int(each) for each in self.known(role).reshape(-1)]

    @property
    def value(self) -> ir.Value:
        """The tensor in the IR. A constant is emitted in each block that uses it, on one blob."""
        if self.array is not None and self._place is not ir.InsertionPoint.current:
            stored = compact(self.array)
            if stored.size == 1:
                stored = np.broadcast_to(stored.reshape(()), self.shape)
            if self._elements is None:
                self._elements = make_elements(stored)
            attributes = {"value": self._elements}
            value = ir.Operation.create(
                "relay.constant", [self._elements.type], [], attributes
            ).result
            if stored.shape != self.shape:
                value = ops.broadcast_to(value, shape=self.shape)
            self._value, self._place = value, ir.InsertionPoint.current
        return self._value

    __add__, __radd__ = _binary("add"), _binary("add", swapped=True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", swapped=True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", swapped=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", swapped=True)
    __floordiv__, __mod__ = _binary("floor_divide"), _binary("floor_mod")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __and__, __or__ = _binary("logical_and"), _binary("logical_or")
    # Makes NumPy's scalars defer to the operators above.
    __array_ufunc__ = None

    def __neg__(self) -> Tensor:
        return apply("negative", self)

    def __invert__(self) -> Tensor:
        return apply("logical_not", self)

    def __bool__(self) -> bool:
        raise UnsupportedError("a size that depends on data")

    def __repr__(self) -> str:
        return f"<Tensor {self.spec}>"


def constant(data: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
    with np.errstate(all="ignore"):
        return Tensor(np.asarray(data, dtype))


def apply(name: str, *operands: Operand, **attrs: Any) -> Tensor:
    """A relay op. A list is a tuple, and a number takes the dtype of the last tensor."""
    [result] = apply_for_all(name, *operands, **attrs)
    return result


def apply_for_all(name: str, *operands: Operand, **attrs: Any) -> list[Tensor]:
    """As `apply`, for an op that may give a tuple."""
    like = next((each for each in reversed(operands) if isinstance(each, Tensor)), None)
    groups = [_as_group(each, like) for each in operands]
    tensors: list[Tensor] = flatten(tuple(groups))
    if _is_pointwise(name) and any(map(_is_broadcast, tensors)):
        return [_apply_to_compact(name, tensors, attrs)]
    if all(each.array is not None for each in tensors):
        arrays = _map_groups(groups, lambda each: each.array)
        if folded := _evaluate(name, arrays, attrs):
            return [Tensor(array) for array in folded]
    results = emit(name, *groups, **attrs)
    if any(each.partial is not None for each in tensors):
        return [_with_partial(name, groups, attrs, *results)] if len(results) == 1 else results
    return results


def emit(name: str, *operands: Tensor | tuple[Tensor, ...], **attrs: Any) -> list[Tensor]:
    """Build the op even if its operands are known."""
    values = _map_groups(operands, lambda each: each.value)
    result = build(name, *(ops.tuple(*x) if isinstance(x, tuple) else x for x in values), **attrs)
    results = unpack(result)
    for each in results:
        check_shape(each.spec.shape)
    return results


def unpack(value: ir.Value) -> list[Tensor]:
    """A tensor, or the fields of a flat tuple."""
    if not isinstance(value.type, ir.TupleType):
        return [Tensor(value)]
    return [Tensor(ops.tuple_get_item(value, index=i)) for i in range(value.type.num_types)]


def _as_group(operand: Operand, like: Tensor | None) -> Tensor | tuple[Tensor, ...]:
    if isinstance(operand, Sequence):
        return tuple(operand)
    return (
        operand if isinstance(operand, Tensor) else constant(operand, getattr(like, "dtype", None))
    )


def _map_groups(groups: Sequence[Any], function: Callable[[Any], Any]) -> list[Any]:
    return [tuple(map(function, x)) if isinstance(x, tuple) else function(x) for x in groups]


def _evaluate(name: str, arrays: list[Any], attrs: dict[str, Any]) -> list[np.ndarray] | None:
    """The op's results by its meaning, unless they are left for the run."""
    result = fold_by_name(name, attrs, arrays)
    return None if result is None else flatten(result)


def _is_pointwise(name: str) -> bool:
    schema = SCHEMAS.get(name)
    if schema and schema.pattern == Pattern.BROADCAST:
        return name == "where" or schema.operands[0].name == "lhs"
    return bool(schema and schema.pattern == Pattern.ELEMWISE)


def _is_broadcast(tensor: Tensor) -> bool:
    return tensor.array is not None and compact(tensor.array).size < tensor.array.size


def _apply_to_compact(name: str, tensors: list[Tensor], attrs: dict[str, Any]) -> Tensor:
    if not all(each.spec.is_static for each in tensors):
        return emit(name, *tensors, **attrs)[0]
    shape = np.broadcast_shapes(*(each.shape for each in tensors))
    small = [x if x.array is None else Tensor(compact(x.array)) for x in tensors]
    result = apply(name, *small, **attrs)
    return result if result.shape == shape else apply("broadcast_to", result, shape=shape)


def _with_partial(name: str, groups: list[Any], attrs: dict[str, Any], result: Tensor) -> Tensor:
    """`result`, with the elements that follow from the known elements of its operands."""
    tensors = flatten(tuple(groups))
    if any(each.array is None and each.partial is None for each in tensors):
        return result
    parts = _map_groups(groups, lambda x: x.partial if x.array is None else np.ma.array(x.array))
    masks = _map_groups(parts, np.ma.getmaskarray)
    values = _map_groups(parts, lambda part: part.filled(1))
    if _is_pointwise(name):
        open_ = [np.logical_or.reduce(np.broadcast_arrays(*masks))]
    elif name in (*_MOVES, "concatenate", "take") and not any(map(np.any, masks[1:])):
        open_ = _evaluate(name, [masks[0], *values[1:]], attrs) or []
    else:
        return result
    if not open_ or not (data := _evaluate(name, values, attrs)):
        return result
    if not np.any(open_[0]):
        return Tensor(data[0])
    result.partial = np.ma.array(data[0], mask=open_[0])
    return result


def size_of(extents: Sequence[Extent]) -> Extent:
    return math.prod(extents)
