"""A tensor that is being computed. It stays an array for as long as everything about it is known.

`apply` evaluates an op by its NumPy meaning if it can, which is how shape arithmetic and masks
fold, and emits it otherwise.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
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
from baton.ir.extents import Analysis, analysing, analysis_of, extents_of
from baton.ir.folding import compact, fold_by_name
from baton.ir.index import Idx, Index
from baton.ir.meaning.registry import evaluate_by_name
from baton.ir.module import building, start_function
from baton.ir.shape_arithmetic import (
    MOST_FORMULAS,
    are_known,
    fold_formulas,
    is_foldable,
    is_number,
)
from baton.ir.sizes import Sizes
from baton.support.limits import check_items, check_shape

type Extent = int | Tensor
"""A number, or an int64 scalar where it is known only at run time."""
type Operand = Tensor | float | Sequence[Tensor]

is_eager = ContextVar("is_eager", default=False)


def _binary(name: str, swapped: bool = False) -> Callable[[Tensor, Tensor | float], Tensor]:
    return lambda a, b: apply(name, b, a) if swapped else apply(name, a, b)


class Tensor:
    """`array` is its data if that is known. Otherwise `formulas` may have its elements in
    terms of the model's sizes, as for the shape `[batch, 4]`, with None for any that data decides.
    """

    def __init__(self, source: np.ndarray | ir.Value, dtype: np.dtype | None = None) -> None:
        """With a `dtype`, the source is an array of formulas."""
        self.array = self.formulas = None
        self._value: ir.Value | None = None
        self._elements: ir.Attribute | None = None
        self._place: ir.InsertionPoint | None = None
        if not isinstance(source, np.ndarray):
            self._value, self.spec = source, spec_of(source)
            return
        self.spec = TensorSpec(source.shape, dtype or source.dtype)
        if dtype is None:
            self.array = source
        elif all(map(is_number, source.flat)):
            self.array = source.astype(dtype)
        else:
            self.formulas = source

    @property
    def is_folded(self) -> bool:
        """Whether its elements are known, as numbers or as formulas, so that no op computes it."""
        return self.array is not None or (self.formulas is not None and are_known(self.formulas))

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
            raise UnsupportedError(f"an operand whose size is known only at run time, {self.spec}")
        return self.spec.shape

    def extent(self, axis: int) -> Extent:
        if self.spec.shape[axis] != DYNAMIC:
            return self.spec.shape[axis]
        if current_sizes().is_named(formula := extents_of(self.value)[axis]):
            return to_extent(formula)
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
        elif (
            self.is_folded
            and self.formulas is not None
            and self._place is not ir.InsertionPoint.current
        ):
            self._value, self._place = _emit_formulas(self), ir.InsertionPoint.current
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
        raise UnsupportedError("a size that is known only at run time")

    def __repr__(self) -> str:
        return f"<Tensor {self.spec}>"


def _emit_formulas(tensor: Tensor) -> ir.Value:
    """Numbers that are not whole are added afterwards."""
    assert tensor.formulas is not None
    elements = list(tensor.formulas.flat)
    values = [0 if is_number(each) else each for each in elements]
    numbers = np.array([each if is_number(each) else 0 for each in elements], tensor.dtype)
    if tensor.dtype == np.int64:
        return ops.sized.values(values=elements, shape=tensor.shape)
    formulas = ops.cast(
        ops.sized.values(values=values, shape=tensor.shape), dtype=tensor.dtype.name
    )
    return (
        ops.add(formulas, ops.constant(numbers.reshape(tensor.shape)))
        if numbers.any()
        else formulas
    )


@contextmanager
def eagerly() -> Iterator[None]:
    """For code whose tensors are all arrays: each op is evaluated at once, however large it is."""
    token, location = is_eager.set(True), ir.Location.current
    try:
        with (
            building(location.context),
            location,
            ir.InsertionPoint(start_function("scratch", []).entry_block),
            analysing(),
        ):
            yield
    finally:
        is_eager.reset(token)


def current_analysis() -> Analysis:
    """That of the function that is being built."""
    return analysis_of(ir.InsertionPoint.current.block)


def current_sizes() -> Sizes:
    return current_analysis().sizes


def to_extent(formula: Idx) -> Extent:
    return (
        formula
        if isinstance(formula, int)
        else Tensor(np.array(formula, object), np.dtype(np.int64))
    )


def to_formulas(*extents: Extent) -> list[Idx] | None:
    """None if one of them depends on data."""
    found = []
    for extent in extents:
        if isinstance(extent, Tensor) and not extent.is_folded:
            return None
        element = _formulas_of(extent).item() if isinstance(extent, Tensor) else extent
        found.append(element if isinstance(element, Index) else int(element))
    return found


def are_same(a: Extent, b: Extent) -> bool:
    """Whether two extents are known to be equal."""
    pair = to_formulas(a, b)
    return pair is not None and current_sizes().are_equal(*pair)


def _formulas_of(tensor: Tensor) -> np.ndarray:
    if tensor.array is not None:
        return tensor.array.astype(object)
    assert tensor.formulas is not None
    simplify = current_sizes().simplify
    elements = [simplify(x) if isinstance(x, Index) else x for x in tensor.formulas.flat]
    return np.array(elements, object).reshape(tensor.shape)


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
    found = _fold_formulas(name, groups, attrs)
    if found and are_known(found[0]):
        return [Tensor(*found)]
    results = emit(name, *groups, **attrs)
    if found:
        results[0].formulas = found[0]
    return results


def _fold_formulas(
    name: str, groups: list[Any], attrs: dict[str, Any]
) -> tuple[np.ndarray, np.dtype] | None:
    tensors: list[Tensor] = flatten(tuple(groups))
    if all(each.formulas is None for each in tensors):
        return None
    if any(
        x.formulas is None and (x.array is None or x.spec.size > MOST_FORMULAS) for x in tensors
    ):
        return None
    if not _is_pointwise(name) and not is_foldable(name):
        return None
    operands, dtypes = _map_groups(groups, _formulas_of), [x.dtype for x in tensors]
    return fold_formulas(current_sizes(), name, attrs, operands, dtypes)


def emit(name: str, *operands: Tensor | tuple[Tensor, ...], **attrs: Any) -> list[Tensor]:
    """Build the op even if its operands are known, unless all is done `eagerly`."""
    if is_eager.get():
        arrays = _map_groups(operands, lambda each: each.array)
        return list(map(Tensor, flatten(evaluate_by_name(name, attrs, arrays))))
    values = _map_groups(operands, lambda each: each.value)
    result = build(name, *(ops.tuple(*x) if isinstance(x, tuple) else x for x in values), **attrs)
    leaves: list[Tensor] = flatten(operands)
    if not all(each.spec.is_static for each in leaves) or name.startswith("sized."):
        # Now, so that the guards that it needs name this node, and simplify what follows.
        current_analysis().visit(result, checks_static=True)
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


def size_of(extents: Sequence[Extent]) -> Extent:
    return math.prod(extents)
