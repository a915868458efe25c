"""Transposed convolutions, as plain ones that multiply by no inserted zero.

Position `q * stride + phase` of the uncropped result gets only the taps whose dilated offset is
`phase` modulo the stride. So each phase is a convolution of the data with a few of the taps.
Neighbouring phases with equally many taps form a band, which is one contraction; a last stage
interleaves the phases. A kernel of twice the stride, the usual case, has a single band.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from baton.ir.dialect import Node
from baton.ir.dialect.types import accumulator_dtype
from baton.ir.layout import Layout, spatial_axes
from baton.passes.codegen.emit import Idx, Number, delinearize, greatest, less, number
from baton.passes.linalg.axes import piecewise
from baton.passes.linalg.checks import require, require_equal
from baton.passes.linalg.compute import compute, contract, pad, reshape
from baton.passes.linalg.registry import lowering
from baton.passes.linalg.shape import relayout
from baton.passes.linalg.tensor import IRTensor, Position, static_shape
from baton.passes.linalg.windows import channels_last


@dataclass(frozen=True)
class _Band:
    """`width` consecutive phases, from `phase` on, that have equally many taps.

    The taps are those of the first phase. Each later phase has the taps one further on.
    """

    phase: int
    width: int
    taps: range


@dataclass(frozen=True)
class _Axis:
    """One spatial axis. `crop` is where the result starts."""

    extent: Idx
    size: int
    stride: int
    dilation: int
    crop: int
    surplus: int

    @property
    def length(self) -> Idx:
        return self.extent * self.stride + self.surplus

    @property
    def first_row(self) -> int:
        """The first value of `q` that the result needs."""
        return self.crop // self.stride

    @property
    def extra_rows(self) -> int:
        """How far past the data's end the values of `q` go."""
        return (self.crop + self.surplus - 1) // self.stride + 1

    @property
    def rows(self) -> Idx:
        return greatest(self.extent + self.extra_rows - self.first_row, 0)

    @property
    def padding(self) -> tuple[int, int]:
        """The padding of the data that keeps every tap of every row in range."""
        return max(self.lag(self.size - 1) - self.first_row, 0), max(self.extra_rows, 0)

    def lag(self, tap: int) -> int:
        """Row `q` multiplies this tap with the data at `q - lag`."""
        return tap * self.dilation // self.stride

    def bands(self) -> list[_Band]:
        """The bands that cover all phases, in order. A band may have no taps."""
        period = self.stride // math.gcd(self.stride, self.dilation)
        firsts = {tap * self.dilation % self.stride: tap for tap in range(min(period, self.size))}
        bands: list[_Band] = []
        for phase, end in itertools.pairwise([*sorted(firsts), self.stride]):
            taps = range(firsts[phase], self.size, period)
            if bands and self.dilation == 1 and len(bands[-1].taps) == len(taps):
                bands[-1] = replace(bands[-1], width=bands[-1].width + 1)
            else:
                bands.append(_Band(phase, 1, taps))
            if phase + 1 < end:
                bands.append(_Band(phase + 1, end - phase - 1, range(0)))
        return bands

    def operand_positions(self, band: _Band, row: Idx, phase: Idx, k: Idx) -> tuple[Idx, Idx]:
        """Where step `k` reads the padded data and the kernel. The taps run backwards."""
        last, step = band.taps[-1], band.taps.step
        start = self.first_row + self.padding[0] - self.lag(last)
        return start + row + k * self.lag(step), last + phase - k * step


def _convolve(
    node: Node, padded: IRTensor, weight: IRTensor, axes: Sequence[_Axis], bands: Sequence[_Band]
) -> IRTensor:
    """One band along each axis, indexed by batch, rows, group, phases and output channel.

    The phases and the channels make one product's columns, so that few channels still fill vectors.
    """
    rank, kernel = len(axes), Layout.parse(node.attrs.kernel_layout)
    groups, extents = node.attrs.groups, kernel.extents(weight.shape)
    inputs, columns = extents["I"] // groups, (*(band.width for band in bands), extents["O"])

    def factors(i: Position, k: Position) -> tuple[Number, Number]:
        rows, group, (*phases, output) = i[1:-2], i[-2], delinearize(i[-1], columns)
        pairs = map(_Axis.operand_positions, axes, bands, rows, phases, k)
        position, tap = zip(*pairs, strict=True)
        channel = group * inputs + k[-1]
        coordinates = {"I": channel, "O": output, **dict(zip(spatial_axes(rank), tap, strict=True))}
        return padded[i[0], *position, channel], weight[kernel.index(coordinates)]

    leading = (padded.shape[0], *(axis.rows for axis in axes), groups)
    depths = (*(len(band.taps) for band in bands), inputs)
    product = contract((*leading, math.prod(columns)), node.spec.dtype, depths, factors)
    return reshape(product, (*leading, *columns))


@lowering("nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose")
def transposed_convolution(node: Node, data: IRTensor, weight: IRTensor) -> IRTensor:
    attrs, rank = node.attrs, len(node.attrs.strides)
    space, layout = spatial_axes(rank), attrs.out_layout or attrs.data_layout
    data = relayout(data, attrs.data_layout, channels_last(rank))
    kernel = Layout.parse(attrs.kernel_layout).extents(static_shape(*weight.shape))
    require_equal(data.shape[-1], kernel["I"], "the data's channels do not fit the weights")
    axes = []
    for i, extent in enumerate(data.shape[1:-1]):
        size, stride, dilation = kernel[space[i]], attrs.strides[i], attrs.dilation[i]
        cropped = attrs.padding[i] + attrs.padding[rank + i] - attrs.output_padding[i]
        surplus = dilation * (size - 1) + 1 - stride - cropped
        axes.append(_Axis(extent, size, stride, dilation, attrs.padding[i], surplus))
        require(less(-1, axes[-1].length), "the padding crops more than there is")

    padded = pad(data, [(0, 0), *(axis.padding for axis in axes), (0, 0)], 0)
    choices = [axis.bands() for axis in axes]
    products = {
        bands: _convolve(node, padded, weight, axes, bands)
        for bands in itertools.product(*choices)
        if all(band.taps for band in bands)
    }

    def interleaved(i: Position) -> Number:
        pairs = zip(i[1:-1], axes, strict=True)
        places = [divmod(along + axis.crop % axis.stride, axis.stride) for along, axis in pairs]
        rows, phases = zip(*places, strict=True)
        group, channel = divmod(i[-1], kernel["O"])

        def read(*bands: _Band) -> Number:
            if len(bands) < rank:
                options = choices[len(bands)]
                starts = [band.phase for band in options]
                return piecewise(phases[len(bands)], starts, lambda n: read(*bands, options[n]))
            if bands not in products:
                return number(0, accumulator_dtype(node.spec.dtype))
            offsets = (phase - band.phase for phase, band in zip(phases, bands, strict=True))
            return products[bands][i[0], *rows, group, *offsets, channel]

        return read()

    shape = (data.shape[0], *(axis.length for axis in axes), attrs.groups * kernel["O"])
    whole = compute(shape, node.spec.dtype, interleaved)
    return relayout(whole, channels_last(rank), layout)
