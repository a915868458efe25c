"""The transforms of Winograd's F(2,3) and F(4,3), along one axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from baton.passes.codegen.emit import Number
from baton.passes.codegen.kernels.polynomials import MultiplyAdd

type Line = Sequence[Number]
type Transform = Callable[[Line, MultiplyAdd], Line]


def _input_2(d: Line, _: MultiplyAdd) -> Line:
    return d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]


def _output_2(m: Line, _: MultiplyAdd) -> Line:
    return m[0] + m[1] + m[2], m[1] - m[2] + m[3]


# F(4,3) evaluates at plus and minus these. The usual 1 and 2 give three times the rounding error.
_A, _B = 0.625, 1.5


def _input_4(d: Line, mad: MultiplyAdd) -> Line:
    first, last = (
        mad(d[i], (_A * _B) ** 2, mad(d[i + 2], -(_A**2 + _B**2), d[i + 4])) for i in (0, 1)
    )
    middle = []
    for point, other in ((_A, _B), (_B, _A)):
        even, odd = mad(d[2], -(other**2), d[4]), mad(d[1], -(other**2), d[3])
        middle += [mad(odd, point, even), mad(odd, -point, even)]
    return first, *middle, last


def _output_4(m: Line, mad: MultiplyAdd) -> Line:
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return (
        m[0] + even_a + even_b,
        mad(odd_b, _B, odd_a * _A),
        mad(even_b, _B**2, even_a * _A**2),
        mad(odd_b, _B**3, mad(odd_a, _A**3, m[5])),
    )


@dataclass(frozen=True)
class Method:
    """One of Winograd's methods, which gives `size` outputs along an axis.

    The filter is a polynomial, evaluated at `points` and at infinity, and then scaled.
    """

    size: int
    points: Sequence[float]
    scales: Sequence[float]
    transform_input: Transform
    transform_output: Transform

    @property
    def span(self) -> int:
        return self.size + 2

    @property
    def filter_matrix(self) -> np.ndarray:
        finite = np.vander(self.points, 3, increasing=True) * np.array(self.scales)[:, None]
        return np.vstack([finite, [0, 0, 1]])


def _lagrange_scales(points: Sequence[float]) -> list[float]:
    return [1 / math.prod(point - other for other in points if other != point) for point in points]


_POINTS = (0, _A, -_A, _B, -_B)
METHODS = {
    2: Method(2, (0, 1, -1), (1, 1 / 2, 1 / 2), _input_2, _output_2),
    4: Method(4, _POINTS, _lagrange_scales(_POINTS), _input_4, _output_4),
}
