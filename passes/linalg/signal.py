"""The fast Fourier transform, as a stage for each factor of the length.

After the factors whose product is `done`, the state at `(f, t)` is the frequency `f` of the
transform, of length `done`, of the samples `t`, `t + length / done` and so on. That is Stockham's
order, which needs no reversal of bits.
"""

import math
from collections.abc import Callable

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.passes.codegen.emit import Idx, Number, fma, less, number, select
from baton.passes.linalg.compute import compute, pad, reduce_many, reshape
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.tensor import IRTensor, Position, static_shape, table
from baton.support.limits import check_table

type Complex = tuple[Number, Number]
type Signal = Callable[[Idx, Idx], Complex]
"""Gives the element at a row and a position."""
type State = Callable[[Idx, Idx, Idx], Complex]
"""Gives the element at a row, a frequency and a time."""

# A stage's work grows with its factor, so a length with a larger prime becomes a convolution.
_LARGEST_FACTOR = 61


def _factors(length: int) -> list[int] | None:
    """The largest come first, where their tables are short. None if one is too large."""
    found = []
    for factor in (4, *range(2, _LARGEST_FACTOR + 1)):
        while length % factor == 0:
            found.append(factor)
            length //= factor
    return sorted(found, reverse=True) if length == 1 else None


def _complex_table(values: np.ndarray, dtype: np.dtype) -> Callable[..., Complex]:
    real, imaginary = (table(part.copy(), dtype) for part in (values.real, values.imag))
    return lambda *index: (real[index], imaginary[index])


def _multiply_add(a: Complex, b: Complex, total: Complex) -> Complex:
    return (
        fma(a[0], b[0], fma(-a[1], b[1], total[0])),
        fma(a[0], b[1], fma(a[1], b[0], total[1])),
    )


class _Transforms:
    """Transforms of `rows` signals. `sign` is that of the roots' angles, and nothing is scaled."""

    def __init__(self, rows: Idx, dtype: np.dtype) -> None:
        self.rows, self.dtype = rows, dtype

    def of(self, signal: Signal, length: int, sign: int) -> Signal:
        if (factors := _factors(length)) is None:
            return self._by_convolution(signal, length, sign)
        state: State = lambda row, _, time: signal(row, time)  # noqa: E731
        done = 1
        for factor in factors:
            state = self._stage(state, done, factor, length // done // factor, sign)
            done *= factor
        return lambda row, frequency: state(row, frequency, 0)

    def _stage(self, state: State, done: int, factor: int, left: int, sign: int) -> State:
        """The longer of the frequencies and the times is the last axis, which vectors run along."""
        check_table((factor, factor, done))
        turns = np.outer(np.arange(factor), np.arange(factor * done)) / (factor * done)
        angles = 2 * np.pi * sign * turns.reshape(factor, factor, done)
        roots = _complex_table(np.exp(1j * angles), self.dtype)
        is_time_last = left >= done

        def arranged(high: Idx, low: Idx, time: Idx) -> Position:
            return (high, low, time) if is_time_last else (time, high, low)

        def step(i: Position, k: Position, total: list[Number]) -> Complex:
            high, low, time = i[1:] if is_time_last else (*i[2:], i[1])
            term = state(i[0], low, k[0] * left + time)
            return _multiply_add(term, roots(*k, high, low), (total[0], total[1]))

        shape = (self.rows, *arranged(factor, done, left))
        real, imaginary = reduce_many(shape, [(self.dtype, 0)] * 2, [factor], step)

        def read(row: Idx, frequency: Idx, time: Idx) -> Complex:
            index = row, *arranged(frequency // done, frequency % done, time)
            return real[index], imaginary[index]

        return read

    def _by_convolution(self, signal: Signal, length: int, sign: int) -> Signal:
        """Bluestein's method: `2 f t = f**2 + t**2 - (f - t)**2`, and the last term convolves."""
        size = 1 << (2 * length - 2).bit_length()
        check_table((size,))
        chirp = np.exp(1j * np.pi * sign * (np.arange(length) ** 2 % (2 * length)) / length)
        kernel = np.concatenate([chirp, np.zeros(size - 2 * length + 1), chirp[:0:-1]]).conj()
        chirped = self._scaled(signal, chirp, size)
        product = self._scaled(self.of(chirped, size, -1), np.fft.fft(kernel) / size, size)
        return self._scaled(self.of(product, size, 1), chirp, length)

    def _scaled(self, signal: Signal, weights: np.ndarray, length: int) -> Signal:
        """The signal's first elements times the weights, and then zeros up to `length`."""
        weight = _complex_table(weights, self.dtype)

        def part(which: int) -> IRTensor:
            def element(i: Position) -> Number:
                zero = number(0, self.dtype)
                return _multiply_add(signal(*i), weight(i[1]), (zero, zero))[which]

            scaled = compute((self.rows, len(weights)), self.dtype, element)
            return pad(scaled, [(0, 0), (0, length - len(weights))], 0)

        real, imaginary = map(part, range(2))
        return lambda *index: (real[index], imaginary[index])


@lowering("signal.fft")
def fourier_transform(node: Node, data: IRTensor) -> IRTensor:
    batch, (length, parts) = data.shape[:-2], static_shape(*data.shape[-2:])
    rows, bins, dtype = math.prod(batch), node.attrs.bins or length, accumulator_dtype(data.dtype)
    data = reshape(data, (rows, length, parts))

    def sample(row: Idx, time: Idx) -> Complex:
        return data[row, time, 0], data[row, time, 1] if parts == 2 else number(0, dtype)

    spectrum = _Transforms(rows, dtype).of(sample, length, 1 if node.attrs.inverse else -1)

    def element(i: Position) -> Number:
        value = select(less(i[2], 1), *spectrum(*i[:2]))
        return value * (1 / length) if node.attrs.inverse else value

    return reshape(compute((rows, bins, 2), data.dtype, element), (*batch, bins, 2))
