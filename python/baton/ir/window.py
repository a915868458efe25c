"""The geometry of the sliding window of a convolution or a pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from baton.ir.layout import Layout


@dataclass(frozen=True)
class WindowAxis:
    """Output position `p` reads the data at `p * stride + tap * dilation - before`."""

    extent: int
    size: int
    stride: int
    dilation: int
    before: int
    after: int
    ceil_mode: bool

    @property
    def reach(self) -> int:
        return self.dilation * (self.size - 1) + 1

    @property
    def positions(self) -> int:
        room = self.before + self.extent + self.after - self.reach
        return (room + (self.stride - 1) * self.ceil_mode) // self.stride + 1

    @property
    def overhang(self) -> int:
        """How far the last window reaches past the padding."""
        end = (self.positions - 1) * self.stride + self.reach
        return max(0, end - self.before - self.extent - self.after)


def window_axes(
    extents: Sequence[int], sizes: Sequence[int], attrs: SimpleNamespace
) -> list[WindowAxis]:
    """The window of an op with these attributes, over data with these spatial extents."""
    rank = len(extents)
    columns = extents, sizes, attrs.strides, attrs.dilation
    padding = attrs.padding[:rank], attrs.padding[rank:]
    ceil_mode = getattr(attrs, "ceil_mode", False)
    return [
        WindowAxis(extent, size, stride, dilation, before, after, ceil_mode)
        for extent, size, stride, dilation, before, after in zip(*columns, *padding, strict=True)
    ]


def has_multiplier_axis(attrs: Any, weight: Sequence[Any]) -> bool:
    """Whether a convolution is depthwise, with a weight of the shape `[groups, m, h, w]` in OIHW.

    That stands for `[groups * m, 1, h, w]`. Transposed convolutions have no such form.
    """
    if attrs.groups == 1 or attrs.channels in (None, attrs.groups):
        return False
    extents = Layout.parse(attrs.kernel_layout).extents(weight)
    return extents["O"] == attrs.groups and extents["I"] * attrs.groups == attrs.channels
