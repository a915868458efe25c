"""Ops that sort, or accumulate in order."""

from baton.errors import ModelError
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.arrays import arange, normal_axis, take
from baton.ir.composing.tensor import Tensor, apply, size_of
from baton.ir.decompositions.ordering import argsort, unique
from baton.ir.dialect import DYNAMIC


@converter("TopK", static=("k",))
def top_k(call: Call, x: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
    axis = normal_axis(call.attrs["axis"], x.rank)
    [count], extent = arrays.to_extents(k), x.spec.shape[axis]
    if isinstance(count, int) and (count < 0 or DYNAMIC != extent < count):
        raise ModelError(f"k is {count}, but the axis has {extent} elements")
    ascending = not call.attrs.get("largest", 1)
    if isinstance(count, int) and count:
        attrs = {"k": count, "axis": axis, "is_ascend": ascending, "dtype": "int64"}
        indices = apply("topk", x, ret_type="indices", **attrs)
        # An open axis may turn out too short, which is an error.
        indices = take(indices, arange(count), axis) if extent == DYNAMIC else indices
    else:
        indices = take(argsort(x, axis, ascending), arange(count), axis)
    return apply("gather", x, indices, axis=axis), indices


@converter("CumSum", "CumProd", static=("axis",))
def accumulate(call: Call, x: Tensor, axis: Tensor) -> Tensor:
    [index], attrs = axis.ints("an axis"), {k: call.attrs[k] for k in ("exclusive", "reverse")}
    return apply(call.op.lower(), x, axis=index, **attrs)


@converter("Unique")
def convert_unique(call: Call, x: Tensor) -> tuple[Tensor, ...]:
    if "axis" not in call.attrs:
        x = arrays.reshape(x, [size_of(x.extents)])
    return unique(x, normal_axis(call.attrs.get("axis", 0), x.rank), call.attrs["sorted"])
