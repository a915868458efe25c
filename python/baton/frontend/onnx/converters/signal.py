"""Fourier transforms, as products with constant matrices, and what audio models use them with."""

import math

import numpy as np

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx import arrays
from baton.frontend.onnx.arrays import merge_axes, move_axis, narrow, reshape
from baton.frontend.onnx.converters.elementwise import ELEMENT_TYPES
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.tensor import Tensor, constant
from baton.frontend.onnx.weights import numpy_dtype
from baton.support.limits import check_table

# The matrix grows with the square of the length.
_LONGEST_TRANSFORM = 4096
_LENGTH_NOTE = f"lengths up to {_LONGEST_TRANSFORM}"
# A longer one is split into two short ones, unless its length is prime.
_LONGEST_AT_ONCE = 512


def _transform(x: Tensor, length: int, inverse: bool, onesided: bool) -> Tensor:
    """Along the last axis but one. The last has the real part, and perhaps the imaginary one."""
    if length > _LONGEST_TRANSFORM:
        raise UnsupportedError(f"a length of {length}, which is over {_LONGEST_TRANSFORM}")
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
    x, kept = narrow(x, -2, 0, count), bins if onesided else length
    factor = max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0)
    if length > _LONGEST_AT_ONCE and factor > 1:
        x = arrays.pad(x, [(0, length - count), (0, 0)])
        return narrow(_in_two_steps(x, factor, length // factor, inverse), -2, 0, kept)
    matrix = _rotations(count, kept, length, inverse, x.dtype)[:, :parts]
    matrix = matrix.reshape(count * parts, 2 * kept)
    if inverse:
        matrix /= length
    result = arrays.matmul(merge_axes(x, x.rank - 2), constant(matrix))
    return reshape(result, [*result.extents[:-1], kept, 2])


def _rotations(rows: int, columns: int, length: int, inverse: bool, dtype: np.dtype) -> np.ndarray:
    """At `[j, :, k, :]`, the real 2x2 matrix that multiplies by the `j * k`th root of unity."""
    roots = np.fft.fft(np.arange(length) == 1 % length)
    cosines, sines = roots.real, -roots.imag if inverse else roots.imag
    table = np.array([[cosines, sines], [-sines, cosines]], dtype).transpose(0, 2, 1)
    result = np.empty((rows, 2, columns, 2), dtype)
    for row in range(rows):
        result[row] = table[:, row * np.arange(columns) % length]
    return result


def _in_two_steps(x: Tensor, first: int, second: int, inverse: bool) -> Tensor:
    """Cooley and Tukey's method, for the length `first * second`."""
    *batch, _, parts = x.extents
    x = move_axis(reshape(x, [*batch, first, second, parts]), -3, -2)
    x = _transform(x, first, inverse, onesided=False)
    twiddles = _rotations(second, first, first * second, inverse, x.dtype)
    real, imaginary = (narrow(x, -1, p, p + 1) * constant(twiddles[:, p]) for p in range(2))
    x = _transform(move_axis(real + imaginary, -3, -2), second, inverse, onesided=False)
    return reshape(move_axis(x, -3, -2), [*batch, first * second, 2])


@converter("DFT", static=("length", "axis"), widen=True, note=_LENGTH_NOTE)
def dft(call: Call, x: Tensor, length: Tensor | None = None, axis: Tensor | None = None) -> Tensor:
    inverse, onesided = call.attrs["inverse"], call.attrs["onesided"]
    [index] = [-2] if axis is None else axis.ints("an axis")
    x = move_axis(x, index, -2)
    natural = 2 * (x.known_extent(-2) - 1) if inverse and onesided else x.known_extent(-2)
    [size] = [natural] if length is None else length.ints("a length")
    return move_axis(_transform(x, size, inverse, onesided), -2, index)


@converter("STFT", static=("step", "length"), widen=True, note=_LENGTH_NOTE)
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
