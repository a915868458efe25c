"""Ops that work element by element."""

import functools
import math

import numpy as np
from onnx import TensorProto

from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.weights import numpy_dtype
from baton.ir.composing import arrays
from baton.ir.composing.arrays import as_float, cast, maximum, minimum, scalar, where
from baton.ir.composing.tensor import Tensor, apply, constant, emit
from baton.ir.dialect.types import is_float, is_supported
from baton.ir.folding import compact

_FEWEST_NARROW_WEIGHTS = 1 << 12

ELEMENT_TYPES = [
    code for code in TensorProto.DataType.values() if code and is_supported(numpy_dtype(code))
]

_SAME_NAME = "Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Exp Expm1 Log Log1p Sigmoid Sign Sin"
_UNARY = {op: op.lower() for op in f"{_SAME_NAME} Sinh Sqrt Tan Tanh IsNaN".split()} | {
    "BitwiseNot": "bitwise_not",
    "Neg": "negative",
    "Not": "logical_not",
    "Relu": "nn.relu",
}
_ROUNDINGS = {"Ceil": "ceil", "Floor": "floor", "Round": "round_even"}
_BINARY = {
    "Add": "add",
    "And": "logical_and",
    "BitwiseAnd": "bitwise_and",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "Div": "divide",
    "Equal": "equal",
    "Greater": "greater",
    "GreaterOrEqual": "greater_equal",
    "Less": "less",
    "LessOrEqual": "less_equal",
    "Mul": "multiply",
    "Or": "logical_or",
    "Sub": "subtract",
    "Xor": "logical_xor",
}


@converter(*_UNARY)
def unary(call: Call, x: Tensor) -> Tensor:
    return apply(_UNARY[call.op], x)


@converter(*_ROUNDINGS)
def rounding(call: Call, x: Tensor) -> Tensor:
    return apply(_ROUNDINGS[call.op], x) if is_float(x.dtype) else x


def _aligned(call: Call, a: Tensor, b: Tensor) -> Tensor:
    """Before opset 7, `axis` said where the second operand's axes begin."""
    if call.attrs.get("broadcast") and "axis" in call.attrs:
        start = arrays.normal_axis(call.attrs["axis"], a.rank)
        return arrays.unsqueeze(b, *range(b.rank, a.rank - start))
    return b


@converter(*_BINARY)
def binary(call: Call, a: Tensor, b: Tensor) -> Tensor:
    return apply(_BINARY[call.op], a, _aligned(call, a, b))


@converter("Max", "Min")
def extreme(call: Call, *operands: Tensor) -> Tensor:
    return functools.reduce(maximum if call.op == "Max" else minimum, operands)


@converter("Sum", "Mean", widen=True)
def total(call: Call, *operands: Tensor) -> Tensor:
    result = functools.reduce(Tensor.__add__, operands)
    return result / len(operands) if call.op == "Mean" else result


@converter("Pow")
def power(call: Call, base: Tensor, exponent: Tensor) -> Tensor:
    exponent = _aligned(call, base, exponent)
    known = exponent.array
    if (
        known is not None
        and known.size == 1
        and known.ndim <= base.rank
        and known.item() in (1, 2, 3)
    ):
        wide = arrays.widen(base)
        return cast(functools.reduce(Tensor.__mul__, [wide] * int(known.item())), base.dtype)
    if exponent.dtype == base.dtype:
        return apply("power", base, exponent)
    dtype = np.float64 if is_float(base.dtype) or is_float(exponent.dtype) else np.int64
    return cast(apply("power", cast(base, dtype), cast(exponent, dtype)), base.dtype)


@converter("Mod", choices={"fmod": (0, 1)})
def mod(call: Call, a: Tensor, b: Tensor) -> Tensor:
    return apply("mod" if call.attrs["fmod"] else "floor_mod", a, b)


@converter("BitShift", choices={"direction": ("LEFT", "RIGHT")})
def bit_shift(call: Call, x: Tensor, amount: Tensor) -> Tensor:
    return apply(f"{call.attrs['direction'].lower()}_shift", x, amount)


@converter("Reciprocal")
def reciprocal(call: Call, x: Tensor) -> Tensor:
    return 1 / x


@converter("Erf")
def erf(call: Call, x: Tensor) -> Tensor:
    return cast(apply("erf", as_float(x)), x.dtype)


@converter("IsInf")
def is_inf(call: Call, x: Tensor) -> Tensor:
    signs = [
        sign for sign, name in ((1, "positive"), (-1, "negative")) if call.attrs[f"detect_{name}"]
    ]
    if len(signs) == 2:
        return apply("isinf", x)
    return arrays.equal(x, signs[0] * math.inf if signs else math.nan)


@converter("Where")
def select(call: Call, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    known = None if condition.array is None else compact(condition.array)
    if known is not None and known.size and all(each.spec.is_static for each in (x, y)):
        shape = np.broadcast_shapes(condition.shape, x.shape, y.shape)
        if known.all() or not known.any():
            return arrays.broadcast_to(x if known.all() else y, shape)
    return where(condition, x, y)


@converter("Clip")
def clip(call: Call, x: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Tensor:
    low, high = (None if each is None else cast(scalar(each), x.dtype) for each in (min, max))
    known = [float(b.array) for b in (low, high) if b is not None and b.array is not None]
    if len(known) == 2 and is_float(x.dtype) and not any(map(math.isnan, known)):
        return apply("clip", x, a_min=known[0], a_max=known[1])
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


@converter("Cast", since=6, choices={"to": ELEMENT_TYPES}, note="no strings or 8-bit floats")
def cast_to(call: Call, x: Tensor) -> Tensor:
    dtype = numpy_dtype(call.attrs["to"])
    is_half_matrix = x.rank == 2 and is_float(x.dtype) and x.dtype.itemsize == 2
    if (
        is_half_matrix
        and dtype == np.float32
        and x.array is not None
        and x.array.size >= _FEWEST_NARROW_WEIGHTS
    ):
        # It stays an op, so that a product which reads it can keep the weight narrow.
        return emit("cast", x, dtype=dtype.name)[0]
    return cast(x, dtype)


@converter("CastLike", note="no strings or 8-bit floats")
def cast_like(call: Call, x: Tensor, like: Tensor) -> Tensor:
    return cast(x, like.dtype)


@converter("BitCast", choices={"to": ELEMENT_TYPES})
def bit_cast(call: Call, x: Tensor) -> Tensor:
    dtype = numpy_dtype(call.attrs["to"])
    if "b" in (x.dtype.kind, dtype.kind) and x.dtype.itemsize == dtype.itemsize:
        return cast(x, dtype)
    return apply("reinterpret", x, dtype=dtype.name)


@converter("ai.onnx.ml.Binarizer")
def binarizer(call: Call, x: Tensor) -> Tensor:
    return cast(as_float(x) > call.attrs["threshold"], x.dtype)


@converter("ai.onnx.ml.Scaler")
def scaler(call: Call, x: Tensor) -> Tensor:
    offset, scale = (constant(call.attrs[name], np.float32) for name in ("offset", "scale"))
    return (cast(x, np.float32) - offset) * scale
