"""The ops that draw random numbers."""

from collections.abc import Sequence

import ml_dtypes
import numpy as np
from onnx import TensorProto

from baton.errors import ModelError
from baton.frontend.onnx.converters.elementwise import ELEMENT_TYPES
from baton.frontend.onnx.generator import Generator
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.weights import numpy_dtype
from baton.ir.composing import arrays
from baton.ir.composing.arrays import cast, scalar, widen
from baton.ir.composing.tensor import Extent, Tensor, apply, constant
from baton.ir.dialect.types import accumulator_dtype, is_float

_FLOATS = TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE


def _result_type(call: Call, like: Tensor | None) -> tuple[Sequence[Extent], np.dtype]:
    if like is None and min(call.attrs["shape"], default=0) < 0:
        raise ModelError(f"the shape {call.attrs['shape']} has a negative extent")
    dtype = (
        numpy_dtype(call.attrs["dtype"]) if like is None or "dtype" in call.attrs else like.dtype
    )
    if not is_float(dtype):
        raise ModelError(f"it needs a dtype, since its operand's is {dtype}")
    return call.attrs["shape"] if like is None else like.extents, dtype


@converter("RandomUniform", "RandomUniformLike", choices={"dtype": _FLOATS}, is_random=True)
def uniform(call: Call, like: Tensor | None = None) -> Tensor:
    extents, dtype = _result_type(call, like)
    low, high = call.attrs["low"], call.attrs["high"]
    fraction = Generator(call).uniform(extents, accumulator_dtype(dtype))
    # The width of the interval may be too large for the dtype, so it is added in halves.
    step = fraction * ((high - low) / 2)
    drawn = cast(low + step + step, dtype)
    return arrays.minimum(drawn, _float_below(high, dtype)) if low < high else drawn


def _float_below(bound: float, dtype: np.dtype) -> Tensor:
    """Rounding would otherwise reach the bound, which the interval leaves out."""
    limits = ml_dtypes.finfo(dtype)
    nearest = np.array(min(bound, float(limits.max)), dtype)
    return constant(nearest if float(nearest) < bound else np.nextafter(nearest, limits.min), dtype)


@converter("RandomNormal", "RandomNormalLike", choices={"dtype": _FLOATS}, is_random=True)
def normal(call: Call, like: Tensor | None = None) -> Tensor:
    extents, dtype = _result_type(call, like)
    drawn = Generator(call).normal(extents, accumulator_dtype(dtype))
    return cast(drawn * call.attrs["scale"] + call.attrs["mean"], dtype)


@converter("Bernoulli", choices={"dtype": ELEMENT_TYPES}, is_random=True)
def bernoulli(call: Call, chance: Tensor) -> Tensor:
    dtype = numpy_dtype(call.attrs["dtype"]) if "dtype" in call.attrs else chance.dtype
    chance = widen(chance)
    return cast(Generator(call).uniform(chance.extents, chance.dtype) < chance, dtype)


@converter("Multinomial", choices={"dtype": (TensorProto.INT32, TensorProto.INT64)}, is_random=True)
def multinomial(call: Call, logits: Tensor) -> Tensor:
    """Each sample is the class with the highest logit, once Gumbel noise is added."""
    if (count := call.attrs["sample_size"]) < 1:
        raise ModelError(f"sample_size is {count}")
    logits = widen(logits)
    batch, classes = logits.extents
    fraction = Generator(call).uniform([batch, count, classes], logits.dtype)
    # A fraction of 0 would rule out its class, which may be the only possible one.
    noise = -apply("log", -apply("log", arrays.maximum(fraction, np.finfo(logits.dtype).tiny)))
    shifted = logits - arrays.reduce("max", logits, [1], keepdims=True)
    samples = arrays.reduce("argmax", arrays.unsqueeze(shifted, 1) + noise, [2])
    return cast(samples, numpy_dtype(call.attrs["dtype"]))


@converter("Dropout", static=("ratio", "training_mode"))
def dropout(
    call: Call, x: Tensor, ratio: Tensor | None = None, training_mode: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    mask_dtype = bool if call.version >= 10 else x.dtype
    is_training = training_mode is not None and any(training_mode.ints("a training_mode"))
    if call.version < 7:
        is_training = not call.attrs["is_test"]
    share = 0.5 if ratio is None or not is_training else scalar(ratio).known("a ratio").item()
    if not is_training or not share:
        return x, arrays.full(x.extents, 1, mask_dtype)
    if not 0 < share < 1:
        raise ModelError(f"the ratio is {share}, but must be at least 0 and below 1")
    kept = Generator(call).uniform(x.extents, np.dtype(np.float32)) >= share
    scaled = arrays.where(kept, widen(x) * (1 / (1 - share)), 0)
    return cast(scaled, x.dtype), cast(kept, mask_dtype)
