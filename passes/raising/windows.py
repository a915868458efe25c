"""Raises reductions over sliding windows to convolutions and pools."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from baton.ir.dialect import build, dtype_of, producer
from baton.ir.extents import are_equal, extents_of, take_slice
from baton.ir.index import Idx, offset_of, terms_of
from baton.ir.layout import spatial_axes
from baton.passes.graph.matching import GENERAL_RESHAPES, scalar_of
from baton.passes.raising.products import narrow_factors
from baton.passes.raising.terms import Groups, Loops, Term
from baton.passes.raising.values import filled, insist, reshaped

_MOST_AXES = 3


class _Windows:
    """The sliding windows of a term `image`.

    Along each, the position is `place * stride + tap * dilation`, where `place` is a parallel loop
    and `tap` a reduced one.
    """

    def __init__(self, loops: Loops, image: Term) -> None:
        self.loops, self.image = loops, image
        parts = [
            sorted(terms_of(window), key=lambda term: term[0].index not in loops.parallel)
            for window in image.windows
        ]
        insist(len(parts) <= _MOST_AXES and all(len(part) == 2 for part in parts))
        self.places: list[Idx] = [place.index for (place, _), _ in parts]
        self.taps: list[Idx] = [tap.index for _, (tap, _) in parts]
        self.attrs = {
            "strides": [stride for (_, stride), _ in parts],
            "dilation": [dilation for _, (_, dilation) in parts],
        }
        self.others = [axis for axis in image.varying if axis not in image.windows]
        self.sizes = [loops.extents[tap] for tap in self.taps]
        every = [*self.places, *self.taps, *self.others]
        insist(len(set(every)) == len(every) and set(loops.reduced) <= {*self.taps, *self.others})
        insist(
            all(x in loops.parallel for x in self.places)
            and {*self.taps}.isdisjoint(loops.parallel)
        )
        insist(min(self.attrs["strides"] + self.attrs["dilation"]) > 0)
        insist(
            not any(map(offset_of, image.windows)) and all(isinstance(n, int) for n in self.sizes)
        )
        last = max(map(loops.parallel.index, self.places))
        self.trailing = loops.parallel[last + 1 :]
        """The result's loops after the places. If there are any, the channels are last."""
        self.space = spatial_axes(len(parts))
        self.layout = f"N{self.space}C" if self.trailing else f"NC{self.space}"

    def pooled_channels(self) -> list[Idx]:
        insist(set(self.others).isdisjoint(self.loops.reduced))
        return [x for x in self.others if x in self.trailing] if self.trailing else self.others[-1:]

    def in_layout(
        self, batch: Sequence[Idx], space: Sequence[Idx], channels: Sequence[Idx]
    ) -> Groups:
        axes = [[axis] for axis in space]
        return [batch, *axes, channels] if self.trailing else [batch, channels, *axes]

    def slide(
        self,
        name: str,
        channels: tuple[Sequence[Idx], Sequence[Idx]],
        is_neutral: Callable[[float], bool],
        *operands: ir.Value,
        **attrs: Any,
    ) -> Term:
        """Builds the op, whose data and result have these `channels`. A padding of the image whose
        value `is_neutral` becomes the op's own."""
        batch = [axis for axis in self.others if axis not in channels[0]]
        data = self.loops.arrange(
            self.image, self.in_layout(batch, self.image.windows, channels[0])
        )
        source, widths = _without_padding(data, is_neutral)
        named = dict(zip(self.layout, widths, strict=True))
        if not any((*named["N"], *named["C"])):
            data = source
            attrs["padding"] = [named[axis][side] for side in (0, 1) for axis in self.space]
        result = build(f"nn.{name}{len(self.space)}d", data, *operands, **self.attrs, **attrs)
        groups = self.in_layout(batch, self.places, channels[1])
        shape = [math.prod(self.loops.extents[axis] for axis in group) for group in groups]
        if not are_equal(result, extents_of(result), shape):
            # An image may be larger than its windows need.
            result = take_slice(result, [0] * len(shape), shape, [1] * len(shape))
        return self.loops.separate(result, groups)


def _without_padding(
    data: ir.Value, is_neutral: Callable[[float], bool]
) -> tuple[ir.Value, list[tuple[int, int]]]:
    """The tensor that `data` pads with a neutral value, and the widths. Axes of extent 1 may have
    come or gone since."""
    shape, view = extents_of(data), producer(data, *GENERAL_RESHAPES)
    pad, whole = producer(view.operands[0] if view else data, "nn.pad"), [(0, 0)] * len(shape)
    if not pad or pad.attrs.pad_mode != "constant" or min(map(min, pad.attrs.pad_width)) < 0:
        return data, whole
    axes = [
        (n, x)
        for n, x in zip(extents_of(pad.result), pad.attrs.pad_width, strict=True)
        if n != 1 or any(x)
    ]
    value = scalar_of(pad.operands[1])
    if (
        [n for n, _ in axes] != [n for n in shape if n != 1]
        or value is None
        or not is_neutral(value)
    ):
        return data, whole
    remaining = (width for _, width in axes)
    widths = [(0, 0) if extent == 1 else next(remaining) for extent in shape]
    unpadded = [n - sum(x) for n, x in zip(shape, widths, strict=True)]
    return reshaped(pad.operands[0], unpadded), widths


def convolve(loops: Loops, image: Term, weight: Term) -> Term:
    image, weight, dtype = narrow_factors(image, weight)
    windows = _Windows(loops, image)
    groups = [axis for axis in windows.others if axis in weight.axes and axis in loops.parallel]
    return _convolve(windows, weight, groups, dtype)


def _convolve(windows: _Windows, weight: Term, groups: list[Idx], dtype: str) -> Term:
    loops = windows.loops
    inputs = [axis for axis in windows.others if axis in loops.reduced]
    outputs = groups + [x for x in loops.output if x in weight.varying and x not in groups]
    insist({*outputs}.isdisjoint(windows.places))
    count = math.prod(loops.extents[axis] for axis in groups)
    insist(all(isinstance(loops.extents[axis], int) for axis in (*inputs, *outputs)))
    taps = [[tap] for tap in windows.taps]
    axes = [*taps, inputs, outputs] if windows.trailing else [outputs, inputs, *taps]
    return windows.slide(
        "conv",
        (groups + inputs, outputs),
        lambda value: value == 0,
        loops.arrange(weight, axes, is_whole=True),
        groups=count,
        data_layout=windows.layout,
        kernel_layout=f"{windows.space}IO" if windows.trailing else f"OI{windows.space}",
        out_dtype=dtype,
    )


def pool_sums(loops: Loops, image: Term) -> Term:
    """Raises a sum over windows to a convolution with ones. A mean times a count rounds twice."""
    windows, ones = _Windows(loops, image), Term(filled((), dtype_of(image.value), 1))
    return _convolve(windows, ones, windows.pooled_channels(), "")


def pool_maxima(loops: Loops, image: Term, start: float | None) -> Term:
    """Raises a maximum over windows to a pool.

    `start` is what the caller will take the maximum with, if that is a constant.
    """
    windows = _Windows(loops, image)
    channels = windows.pooled_channels()
    return windows.slide(
        "max_pool",
        (channels, channels),
        lambda value: start is not None and value <= start,
        pool_size=windows.sizes,
        layout=windows.layout,
    )
