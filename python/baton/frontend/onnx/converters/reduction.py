"""Reductions."""

from collections.abc import Callable, Sequence

import numpy as np

from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.arrays import as_float, cast, reduce
from baton.ir.composing.tensor import Tensor, apply

type Reduction = Callable[[Tensor, Sequence[int], bool], Tensor]


def _plain(name: str, for_bools: str | None = None) -> Reduction:
    def reduction(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
        return reduce(for_bools if for_bools and x.dtype == bool else name, x, axes, keep)

    return reduction


def lp_norm(x: Tensor, p: float, axes: Sequence[int], keep: bool) -> Tensor:
    return lp_root(reduce("sum", lp_power(x, p), axes, keep), p)


def lp_power(x: Tensor, p: float) -> Tensor:
    if p == 2:
        return x * x
    return apply("abs", x) if p == 1 else apply("power", apply("abs", x), p)


def lp_root(x: Tensor, p: float) -> Tensor:
    if p == 1:
        return x
    return apply("sqrt", x) if p == 2 else apply("power", x, 1 / p)


def _log_sum_exp(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    x = as_float(x)
    peak = reduce("max", x, axes, keepdims=True)
    peak = arrays.where(apply("isfinite", peak), peak, 0)
    result = peak + apply("log", reduce("sum", apply("exp", x - peak), axes, keepdims=True))
    return result if keep else arrays.squeeze(result, *axes)


_REDUCTIONS: dict[str, Reduction] = {
    "ReduceL1": lambda x, *how: lp_norm(x, 1, *how),
    "ReduceL2": lambda x, *how: lp_norm(as_float(x), 2, *how),
    "ReduceLogSum": lambda x, *how: apply("log", reduce("sum", as_float(x), *how)),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": _plain("max", "any"),
    "ReduceMean": _plain("mean"),
    "ReduceMin": _plain("min", "all"),
    "ReduceProd": _plain("prod"),
    "ReduceSum": _plain("sum"),
    "ReduceSumSquare": lambda x, *how: reduce("sum", x * x, *how),
}


@converter(*_REDUCTIONS, static=("axes",), widen=True)
def convert_reduction(call: Call, x: Tensor, axes: Tensor | None = None) -> Tensor:
    chosen = [] if axes is None or axes.shape == (0,) else axes.ints("axes")
    if not chosen and not call.attrs.get("noop_with_empty_axes"):
        chosen = list(range(x.rank))
    chosen = sorted({arrays.normal_axis(axis, x.rank) for axis in chosen})
    return cast(_REDUCTIONS[call.op](x, chosen, bool(call.attrs["keepdims"])), x.dtype)


@converter("ArgMax", "ArgMin")
def search(call: Call, x: Tensor) -> Tensor:
    last = call.attrs.get("select_last_index", False)
    axis, keep = call.attrs["axis"], call.attrs["keepdims"]
    return cast(
        apply(call.op.lower(), x, axis=[axis], keepdims=keep, select_last_index=last), np.int64
    )
