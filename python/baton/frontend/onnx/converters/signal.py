"""Fourier transforms, and what audio models use them with."""

import math

import numpy as np

from baton.errors import ModelError
from baton.frontend.onnx.converters.elementwise import ELEMENT_TYPES
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.weights import numpy_dtype
from baton.ir.composing import arrays
from baton.ir.composing.arrays import move_axis, narrow
from baton.ir.composing.tensor import Tensor, apply, constant
from baton.support.limits import check_table


def _transform(x: Tensor, length: int, inverse: bool, onesided: bool) -> Tensor:
    """Along the last axis but one. The last has the real part, and perhaps the imaginary one."""
    count, parts = min(x.known_extent(-2), length), x.known_extent(-1)
    if parts not in (1, 2):
        raise ModelError(f"the last axis must have 1 or 2 elements, but has {parts}")
    bins = length // 2 + 1
    if inverse and onesided:
        # Each bin but the first and the middle one also stands for its mirror image.
        numbers = np.arange(min(count, bins))[:, None]
        weights = constant(np.where(2 * numbers % length, 2, 1), x.dtype)
        whole = _transform(narrow(x, -2, 0, len(numbers)) * weights, length, True, False)
        return narrow(whole, -1, 0, 1)
    x = arrays.pad(narrow(x, -2, 0, count), [(0, length - count), (0, 0)])
    return apply("signal.fft", x, inverse=bool(inverse), bins=bins if onesided else 0)


@converter("DFT", static=("length", "axis"), widen=True)
def dft(call: Call, x: Tensor, length: Tensor | None = None, axis: Tensor | None = None) -> Tensor:
    inverse, onesided = call.attrs["inverse"], call.attrs["onesided"]
    [index] = [-2] if axis is None else axis.ints("an axis")
    x = move_axis(x, index, -2)
    natural = 2 * (x.known_extent(-2) - 1) if inverse and onesided else x.known_extent(-2)
    [size] = [natural] if length is None else length.ints("a length")
    return move_axis(_transform(x, size, inverse, onesided), -2, index)


@converter("STFT", static=("step", "length"), widen=True)
def stft(
    call: Call, x: Tensor, step: Tensor, window: Tensor | None = None, length: Tensor | None = None
) -> Tensor:
    x = arrays.unsqueeze(x, 2) if x.rank == 2 else x
    size = (x if window is None else window).known_extent(1 if window is None else 0)
    [size], [hop] = [size] if length is None else length.ints("a length"), step.ints("a step")
    starts = arrays.arange((x.extent(1) - size) // hop + 1) * hop
    frames = arrays.take(x, arrays.unsqueeze(starts, 1) + arrays.arange(size), 1)
    if window is not None:
        frames *= arrays.unsqueeze(window, 1)
    return _transform(frames, size, inverse=False, onesided=call.attrs["onesided"])


@converter(
    "MelWeightMatrix",
    static=("bands", "length", "rate", "lowest", "highest"),
    choices={"output_datatype": ELEMENT_TYPES},
)
def mel_weight_matrix(
    call: Call, bands: Tensor, length: Tensor, rate: Tensor, lowest: Tensor, highest: Tensor
) -> Tensor:
    operands = bands, length, rate, lowest, highest
    count, size, hertz, *edges = (each.known("an operand").item() for each in operands)
    check_table((count, size))
    low, high = (math.log1p(edge / 700) for edge in edges)
    frequencies = 700 * np.expm1(np.linspace(low, high, count + 2, endpoint=False))
    corners = (size + 1) * frequencies // hertz
    left, centre, right = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(size // 2 + 1)[:, None]
    rising = (bins - left) / np.maximum(centre - left, 1)
    falling = (right - bins) / np.maximum(right - centre, 1)
    weights = np.where(bins == centre, 1, np.maximum(np.minimum(rising, falling), 0))
    return constant(weights, numpy_dtype(call.attrs["output_datatype"]))
