"""Finds the struct info of an operator's result by building the call in a scratch function.

So the dialect's shape rules and formulas serve Relax too. Where an operand's rank or dtype is
unknown, each likely one is tried, and what all the legal calls have in common is the answer.
"""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from mlir import ir

from baton import tir
from baton.errors import ModelError, UnsupportedError
from baton.ir.composing.tensor import Tensor, to_extent, to_formulas
from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.dialect.types import to_type
from baton.ir.extents import Analysis, analysing, extents_of
from baton.ir.formulas import write_formula
from baton.ir.index import Idx, proves, substitute, symbols_of
from baton.ir.module import building, new_context, start_function
from baton.ir.sizes import Sizes
from baton.relax.expr import symbols_in, walk
from baton.relax.struct_info import (
    UNKNOWN_RANK,
    ObjectStructInfo,
    PrimStructInfo,
    ShapeStructInfo,
    StructInfo,
    TensorStructInfo,
    TupleStructInfo,
    join,
)

_HIGHEST_LIKELY_RANK = 6
_LIKELY_DTYPES = ("float32", "float16", "int64", "int32", "bool")

_local = threading.local()


class Shape(list[Any]):
    """The extents of a shape, as an operator takes or gives them. A plain list is a tuple."""


class _TrustingSizes(Sizes):
    """Takes what an op needs of its symbols on trust, unless it is provably false."""

    is_doubtful = False
    """Whether extents were broadcast together that may or may not be equal."""

    def require_equal(self, a: Idx, b: Idx) -> bool:
        if proves(a + 1, b) or proves(b + 1, a):
            raise ModelError("two extents that must be equal never are")
        return True

    def require_at_most(self, a: Idx, b: Idx) -> bool:
        return not proves(b + 1, a)

    def broadcast(self, a: Idx, b: Idx) -> Idx:
        self.is_doubtful |= a != b and 1 not in (a, b)
        return b if a == 1 else a


@contextmanager
def scratch_function(
    specs: Sequence[TensorSpec] = (), sizes: Sizes | None = None
) -> Iterator[list[Tensor]]:
    """A function to build ops in and then throw away. It gives its arguments."""
    if not hasattr(_local, "context"):
        _local.context = new_context()
    with building(_local.context):
        function = start_function("scratch", [("", to_type(spec)) for spec in specs])
        with (
            ir.InsertionPoint(function.entry_block),
            analysing((function, Analysis(function, sizes))),
        ):
            yield [*map(Tensor, function.arguments)]


def infer(build: Callable[..., Any], operands: Sequence[StructInfo]) -> StructInfo:
    """The struct info of what `build` gives for such operands."""
    parts = list(walk(operands))
    vague = sum(isinstance(each, ObjectStructInfo) for each in parts)
    unranked = vague + sum(getattr(each, "ndim", 0) == UNKNOWN_RANK for each in parts)
    untyped = vague + sum(isinstance(x, TensorStructInfo) and not x.dtype for x in parts)
    tensors = [each for each in parts if isinstance(each, TensorStructInfo)]
    likely_ranks = range(max([_HIGHEST_LIKELY_RANK, *(x.ndim + 1 for x in tensors)]) + 1)
    likely_dtypes = list(dict.fromkeys([*_LIKELY_DTYPES, *(x.dtype for x in tensors if x.dtype)]))
    results, errors = [], []
    legal_dtypes: list[tuple[str, ...]] = []
    for ranks in _choices(likely_ranks, unranked):
        # Ranks do not decide dtypes, so all of those are tried only until some ranks fit.
        for dtypes in legal_dtypes[:1] or _choices(likely_dtypes, untyped):
            remaining = iter(ranks), iter(dtypes)
            try:
                results.append(_probe(build, [_completed(each, *remaining) for each in operands]))
                legal_dtypes.append(dtypes)
            except UnsupportedError:
                # Only these shapes may be too vague for it, so the error is left to the build.
                results.append(TensorStructInfo(dtype=""))
            except (ModelError, ValueError, IndexError) as error:
                errors.append(error)
    if not results:
        raise ModelError(str(errors[0]))
    return functools.reduce(join, results)


def _choices(likely: Sequence[Any], count: int) -> list[tuple[Any, ...]]:
    """Ways to choose for `count` operands. To keep them few, all but the first choose alike."""
    pairs = itertools.product(likely, repeat=min(count, 2))
    return [(*pair, *pair[1:] * (count - 2)) for pair in pairs]


def _completed(info: Any, ranks: Iterator[int], dtypes: Iterator[str]) -> StructInfo:
    """`info` with the next rank and the next dtype, where it lacks them."""
    if isinstance(info, TupleStructInfo):
        return TupleStructInfo(_completed(each, ranks, dtypes) for each in info.fields)
    if isinstance(info, ObjectStructInfo):
        info = TensorStructInfo(dtype="")
    if not isinstance(info, TensorStructInfo | ShapeStructInfo):
        return info
    extents: Any = info.extents
    if extents is None:
        rank = next(ranks) if info.ndim == UNKNOWN_RANK else info.ndim
        extents = [_Unknown("?") for _ in range(rank)]
    if isinstance(info, ShapeStructInfo):
        return ShapeStructInfo(extents)
    return TensorStructInfo(extents, info.dtype or next(dtypes))


class _Unknown(tir.Var):
    """Stands for an extent that has no symbol."""


def _probe(build: Callable[..., Any], operands: Sequence[StructInfo]) -> StructInfo:
    # The analysis gets symbols of its own, since it takes them by name.
    symbols = symbols_in(operands)
    sizes = _TrustingSizes([[f"s{position}" for position in range(len(symbols))]])
    pairs = list(zip(symbols, sizes.symbols.values(), strict=True))
    inward: dict[Any, Idx] = {symbol.size: size.index for symbol, size in pairs}
    outward: dict[Any, Idx] = {s: x.formula for x, s in pairs if not isinstance(x, _Unknown)}

    def formula(extent: Any) -> Idx:
        return substitute(tir.formula_of(extent), inward)

    def operand(info: Any) -> Any:
        if isinstance(info, TupleStructInfo):
            return [operand(each) for each in info.fields]
        if isinstance(info, ShapeStructInfo):
            return Shape(to_extent(formula(each)) for each in info.values or ())
        if _is_argument(info):
            return next(arguments)
        if not isinstance(info, PrimStructInfo):
            raise ModelError(f"an operand cannot be {info}")
        return to_extent(formula(info.value)) if symbols_in(info) else as_number(info.value)

    def result(value: Any) -> StructInfo:
        if isinstance(value, list) and not isinstance(value, Shape):
            return TupleStructInfo(map(result, value))
        found = to_formulas(*value) if isinstance(value, Shape) else extents_of(value.value)
        is_known = found is not None and symbols_of(*found) <= set(outward)
        extents = [tir.extent_of(substitute(x, outward)) for x in found or ()] if is_known else None
        if isinstance(value, Shape):
            return ShapeStructInfo(extents, len(value))
        return TensorStructInfo(
            None if sizes.is_doubtful else extents, value.dtype, ndim=value.rank
        )

    tensors = [each for each in walk(operands) if _is_argument(each)]
    shapes = [[*map(formula, getattr(each, "extents", ()))] for each in tensors]
    sizes.inputs, sizes.may_guard = [tuple(map(write_formula, each)) for each in shapes], True
    specs = [
        TensorSpec(tuple(n if isinstance(n, int) else DYNAMIC for n in shape), np.dtype(x.dtype))
        for shape, x in zip(shapes, tensors, strict=True)
    ]
    with scratch_function(specs, sizes) as given:
        arguments = iter(given)
        return result(build(*map(operand, operands)))


def _is_argument(info: Any) -> bool:
    """Whether only a run gives the value."""
    is_number = isinstance(info, PrimStructInfo) and info.value is None
    return is_number or isinstance(info, TensorStructInfo)


def as_number(boxed: Any) -> float:
    return float(boxed) if isinstance(boxed, float) else int(boxed)
