"""Constants, shapes, and tensors made from them."""

import math

import numpy as np

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.converters.elementwise import ELEMENT_TYPES
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.weights import numpy_dtype
from baton.ir.composing import arrays
from baton.ir.composing.arrays import arange, cast, scalar, to_extents, unsqueeze
from baton.ir.composing.tensor import Tensor, apply, constant, size_of, to_extent, to_formulas
from baton.ir.decompositions.expansion import one_hot
from baton.ir.decompositions.masking import diagonal_offsets, triangle
from baton.ir.dialect.types import is_float


@converter("Constant")
def convert_constant(call: Call) -> Tensor:
    if len(call.attrs) != 1:
        raise ModelError(f"it needs exactly one attribute, but has {len(call.attrs)}")
    [(name, value)] = call.attrs.items()
    if name in ("value", "sparse_value"):
        return call.read(value)
    if name.startswith("value_string"):
        raise UnsupportedError("the element type string")
    return constant(value, np.float32 if name.startswith("value_float") else np.int64)


@converter("ConstantOfShape", static=("shape",))
def constant_of_shape(call: Call, shape: Tensor) -> Tensor:
    fill = call.read(call.attrs["value"]) if "value" in call.attrs else constant(0, np.float32)
    return arrays.broadcast_to(scalar(fill), to_extents(shape))


@converter("Shape")
def shape(call: Call, x: Tensor) -> Tensor:
    return arrays.to_vector(x.extents[call.attrs.get("start") : call.attrs.get("end")])


@converter("Size")
def size(call: Call, x: Tensor) -> Tensor:
    return arrays.as_tensor(size_of(x.extents))


@converter("Range", static=("start", "limit", "delta"), widen=True)
def convert_range(call: Call, start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    start, limit, delta = map(scalar, (start, limit, delta))
    is_open = (start.array is None or limit.array is None) and not is_float(start.dtype)
    match to_formulas(start, limit, delta) if is_open else None:
        case [origin, end, int(stride)] if stride:
            steps = arange(to_extent(arrays.count_steps(origin, end, stride)), start.dtype)
            steps = steps if stride == 1 else steps * delta
            return steps if origin == 0 else start + steps
    if start.array is None or limit.array is None or delta.array is None:
        return apply("arange", start, limit, delta)
    first, last, step = (each.item() for each in (start.array, limit.array, delta.array))
    if not step:
        raise ModelError("delta is 0")
    count = math.ceil((last - first) / step) if is_float(start.dtype) else -((first - last) // step)
    return start + arange(max(count, 0), start.dtype) * delta


@converter("EyeLike", choices={"dtype": ELEMENT_TYPES})
def eye_like(call: Call, x: Tensor) -> Tensor:
    dtype = numpy_dtype(call.attrs["dtype"]) if "dtype" in call.attrs else x.dtype
    return cast(arrays.equal(diagonal_offsets(x), call.attrs["k"]), dtype)


@converter("Trilu")
def trilu(call: Call, x: Tensor, k: Tensor | None = None) -> Tensor:
    return triangle(x, k, call.attrs["upper"])


@converter("OneHot", static=("depth",))
def convert_one_hot(call: Call, indices: Tensor, depth: Tensor, values: Tensor) -> Tensor:
    [count] = to_extents(depth)
    axis = arrays.normal_axis(call.attrs["axis"], indices.rank + 1)
    indices = unsqueeze(cast(indices, np.int64), axis)
    if call.version >= 11:
        indices = arrays.where(indices < 0, indices + count, indices)
    off, on = arrays.unstack(values, 0)
    return one_hot(indices, count, axis, on, off)
