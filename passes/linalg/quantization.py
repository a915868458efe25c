"""Between floats and the integers that stand for them."""

import numpy as np

from baton.ir.dialect import Node
from baton.passes.codegen.emit import Number, call, maximum, minimum, select
from baton.passes.codegen.emit.numbers import INT32, INT64
from baton.passes.linalg.compute import elementwise
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor


@lowering("quantize_linear")
def quantize(node: Node, data: IRTensor, scale: IRTensor, zero_point: IRTensor) -> IRTensor:
    limits = np.iinfo(zero_point.dtype)

    def element(x: Number, step: Number, zero: Number) -> Number:
        low, high = (limit - zero.astype(x.dtype) for limit in (limits.min, limits.max))
        # These are the machine's own maximum and minimum, and the first takes care of NaN.
        x = x / step
        x = select(x > low, x, low)
        x = select(x < high, x, high)
        # Beside this number a float's last bit is worth 1, so the sum's low bits are `x`, rounded.
        whole = (x + 1.5 * 2 ** np.finfo(x.dtype).nmant).bitcast(f"i{x.dtype.itemsize}")
        return whole + zero.astype(whole.dtype)

    return elementwise(zero_point.dtype, element, data, scale, zero_point)


@lowering("dequantize_linear")
def dequantize(node: Node, data: IRTensor, scale: IRTensor, zero_point: IRTensor) -> IRTensor:
    def element(x: Number, step: Number, zero: Number) -> Number:
        return (x.astype(INT32) - zero.astype(INT32)).astype(step.dtype) * step

    return elementwise(scale.dtype, element, data, scale, zero_point)


@lowering("fixed_point_multiply")
def fixed_point_multiply(node: Node, data: IRTensor) -> IRTensor:
    bits = 31 - node.attrs.shift

    def element(x: Number) -> Number:
        return (x.astype(INT64) * node.attrs.multiplier + (1 << (bits - 1))) >> bits

    return elementwise(data.dtype, element, data)


@lowering("annotation.simulated_quantize")
def simulated_quantize(node: Node, data: IRTensor, *scalars: IRTensor) -> IRTensor:
    def element(x: Number, *given: Number) -> Number:
        step, low, high = (each.astype(x.dtype) for each in given)
        return call("math.round", minimum(maximum(x / step, low), high)) * step

    return elementwise(data.dtype, element, data, *scalars) if node.attrs.kind else data
