"""Writes the layers of `networks.py` in TOSA, which has no op for a softmax, a norm or GELU."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mlir import ir

from baton.ir.dialect import TensorSpec, make_elements, shape_of
from baton.ir.dialect.types import to_type
from baton.ir.module import building, finish_function, start_function

_FLOAT32 = np.dtype(np.float32)


def _op(
    name: str, shape: Sequence[int], *operands: ir.Value | np.ndarray, **attrs: Any
) -> ir.Value:
    """An attribute is given as its text, or as a list of integers."""
    values = [_constant(each) if isinstance(each, np.ndarray) else each for each in operands]
    parsed = {
        key: ir.Attribute.parse(x) if isinstance(x, str) else ir.DenseI64ArrayAttr.get(list(x))
        for key, x in attrs.items()
    }
    type_ = to_type(TensorSpec(tuple(shape), _FLOAT32))
    return ir.Operation.create(f"tosa.{name}", [type_], values, parsed).result


def _constant(array: np.ndarray) -> ir.Value:
    elements = make_elements(array)
    return ir.Operation.create("tosa.const", [elements.type], [], {"value": elements}).result


def _elementwise(name: str, x: ir.Value, *others: Any) -> ir.Value:
    """`x` has the result's shape. A number or a vector is given its rank."""
    rank = len(shape_of(x))
    operands = (y if isinstance(y, ir.Value) else np.array(y, _FLOAT32, ndmin=rank) for y in others)
    return _op(name, shape_of(x), x, *operands, **({"shift": "0 : i8"} if name == "mul" else {}))


def _along_rows(name: str, x: ir.Value) -> ir.Value:
    *leading, _ = shape_of(x)
    return _op(f"reduce_{name}", [*leading, 1], x, axis=f"{len(leading)} : i32")


def _window(extents: Sequence[int], size: int, stride: int) -> tuple[list[int], list[int]]:
    """The result's extents, and the padding. TOSA wants none that no window reaches."""
    places = [(extent - 1) // stride + 1 for extent in extents]
    ends = ((n - 1) * stride + size - size // 2 - x for n, x in zip(places, extents, strict=True))
    return places, [side for end in ends for side in (size // 2, max(end, 0))]


class TosaWriter:
    def image(self, x: ir.Value) -> ir.Value:
        return self.transpose(x, [0, 2, 3, 1])

    def conv(self, x: ir.Value, weight: np.ndarray, bias: np.ndarray, stride: int) -> ir.Value:
        places, pad = _window(shape_of(x)[1:3], weight.shape[-1], stride)
        shape, weight = [shape_of(x)[0], *places, len(bias)], weight.transpose(0, 2, 3, 1)
        return _op("conv2d", shape, x, weight, bias, pad=pad, stride=[stride] * 2, dilation=[1, 1])

    def max_pool(self, x: ir.Value) -> ir.Value:
        batch, *extents, channels = shape_of(x)
        places, pad = _window(extents, 3, 2)
        return _op(
            "max_pool2d", [batch, *places, channels], x, kernel=[3, 3], pad=pad, stride=[2, 2]
        )

    def mean_pool(self, x: ir.Value) -> ir.Value:
        batch, *extents, channels = shape_of(x)
        window = {"kernel": extents, "pad": [0] * 4, "stride": [1, 1], "acc_type": "f32"}
        return self.reshape(
            _op("avg_pool2d", [batch, 1, 1, channels], x, **window), [batch, channels]
        )

    def linear(self, x: ir.Value, weight: np.ndarray, bias: np.ndarray) -> ir.Value:
        *leading, depth = shape_of(x)
        rows = self.reshape(x, [math.prod(leading), depth])
        product = _op("fully_connected", [math.prod(leading), len(bias)], rows, weight, bias)
        return self.reshape(product, [*leading, len(bias)])

    def layer_norm(self, x: ir.Value, scale: np.ndarray, bias: np.ndarray) -> ir.Value:
        def mean(y: ir.Value) -> ir.Value:
            return self.scale(_along_rows("sum", y), 1 / len(bias))

        deviation = _elementwise("sub", x, mean(x))
        variance = mean(_elementwise("mul", deviation, deviation))
        factor = _elementwise("rsqrt", _elementwise("add", variance, 1e-5))
        normal = _elementwise("mul", deviation, factor)
        return _elementwise("add", _elementwise("mul", normal, scale), bias)

    def matmul(self, a: ir.Value, b: ir.Value) -> ir.Value:
        (*batch, rows, depth), columns = shape_of(a), shape_of(b)[-1]
        count = math.prod(batch)
        a, b = self.reshape(a, [count, rows, depth]), self.reshape(b, [count, depth, columns])
        return self.reshape(_op("matmul", [count, rows, columns], a, b), [*batch, rows, columns])

    def add(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return _elementwise("add", a, b)

    def scale(self, x: ir.Value, factor: float) -> ir.Value:
        return _elementwise("mul", x, factor)

    def relu(self, x: ir.Value) -> ir.Value:
        integers = {"min_int": "0 : i64", "max_int": "2147483647 : i64"}
        return _op(
            "clamp", shape_of(x), x, min_fp="0.0 : f32", max_fp="3.40282347E+38 : f32", **integers
        )

    def gelu(self, x: ir.Value) -> ir.Value:
        gate = _elementwise("add", _elementwise("erf", self.scale(x, math.sqrt(0.5))), 1)
        return _elementwise("mul", x, self.scale(gate, 0.5))

    def softmax(self, x: ir.Value) -> ir.Value:
        powers = _elementwise("exp", _elementwise("sub", x, _along_rows("max", x)))
        return _elementwise("mul", powers, _elementwise("reciprocal", _along_rows("sum", powers)))

    def reshape(self, x: ir.Value, shape: Sequence[int]) -> ir.Value:
        return _op("reshape", shape, x, new_shape=shape)

    def transpose(self, x: ir.Value, axes: Sequence[int]) -> ir.Value:
        return _op("transpose", [shape_of(x)[axis] for axis in axes], x, np.array(axes, np.int32))


def write_tosa(network: Callable[..., Any], shape: Sequence[int]) -> ir.Module:
    """The network as a module whose input is called `input0`."""
    with building() as module:
        function = start_function("main", [("input0", to_type(TensorSpec(tuple(shape), _FLOAT32)))])
        with ir.InsertionPoint(function.entry_block):
            result = network(TosaWriter(), *function.arguments)
        finish_function(function, [("output0", result)])
    return module
