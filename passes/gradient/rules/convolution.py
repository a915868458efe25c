"""Convolutions. Their gradients are convolutions too, which we write with the channels last."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from baton.expr.nodes import Call, Expr
from baton.ir.layout import Layout, spatial_axes
from baton.ir.window import WindowAxis, has_multiplier_axis, window_axes
from baton.passes.gradient.rules.registry import (
    converted,
    gradient,
    number,
    op,
    relayout,
    reshape,
    shape,
    transpose,
)


@dataclass(frozen=True)
class _Convolution:
    """A plain convolution from `inputs` channels to `outputs`. Its kernel is laid out as HWIO."""

    window: Sequence[WindowAxis]
    batch: int
    inputs: int
    outputs: int
    groups: int
    dtype: str

    @property
    def space(self) -> str:
        return spatial_axes(len(self.window))

    def _each(self, name: str) -> list[int]:
        return [getattr(axis, name) for axis in self.window]

    def _call(self, suffix: str, data: Expr, kernel: Expr, layout: str, **attrs: Any) -> Expr:
        layouts = {"data_layout": f"N{self.space}C", "kernel_layout": self.space + layout}
        builder = getattr(op.nn, f"conv{len(self.window)}d{suffix}")
        return builder(data, kernel, groups=self.groups, out_dtype=self.dtype, **layouts, **attrs)

    def _geometry(self) -> dict[str, list[int]]:
        padding = self._each("before") + self._each("after")
        return {
            "strides": self._each("stride"),
            "dilation": self._each("dilation"),
            "padding": padding,
        }

    def forward(self, data: Expr, kernel: Expr) -> Expr:
        return self._call("", data, kernel, "IO", **self._geometry())

    def of_data(self, g: Expr, kernel: Expr) -> Expr:
        margins = [
            x.reach - 1 - getattr(x, side) for side in ("before", "after") for x in self.window
        ]
        if set(self._each("stride")) != {1} or min(margins) < 0:
            unread = [(x.before + x.extent + x.after - x.reach) % x.stride for x in self.window]
            return self._call(
                "_transpose", g, kernel, "OI", output_padding=unread, **self._geometry()
            )
        # Without strides it is a plain convolution, for which there are the best kernels.
        count, sizes, groups = len(self.window), self._each("size"), self.groups
        for axis in (axis for axis, size in enumerate(sizes) if size > 1):
            kernel = op.reverse(kernel, axis=axis)
        kernel = reshape(kernel, [*sizes, self.inputs // groups, groups, self.outputs // groups])
        kernel = transpose(kernel, [*range(count), count + 2, count + 1, count])
        kernel = reshape(kernel, [*sizes, self.outputs // groups, self.inputs])
        return self._call("", g, kernel, "IO", dilation=self._each("dilation"), padding=margins)

    def of_kernel(self, g: Expr, data: Expr) -> Expr:
        """The batch and the channels swap their parts, and `g` serves as the kernel."""
        count, extents, groups = len(self.window), self._each("extent"), self.groups
        inner, space = self.inputs // groups, range(1, count + 1)
        # Whatever no window reads is cropped, so that the result has the kernel's size.
        ends = [(x.positions - 1) * x.stride + x.reach - x.before - x.extent for x in self.window]
        data = reshape(data, [self.batch, *extents, groups, inner])
        data = transpose(data, [count + 2, *space, count + 1, 0])
        data = reshape(data, [inner, *extents, groups * self.batch])
        found = self._call(
            "",
            data,
            transpose(g, [*space, 0, count + 1]),
            "IO",
            strides=self._each("dilation"),
            dilation=self._each("stride"),
            padding=self._each("before") + [max(end, 0) for end in ends],
        )
        if min(ends) < 0:
            found = op.strided_slice(found, begin=[0] * count, end=self._each("size"), axes=space)
        return transpose(found, [*space, 0, count + 1])


def _describe(z: Call, data: Expr, data_layout: str, outputs: int) -> _Convolution:
    attrs, space = z.attrs, spatial_axes(len(z.attrs.strides))
    extents = Layout.parse(data_layout).extents(shape(data))
    sizes = Layout.parse(attrs.kernel_layout).extents(shape(z.args[1]))
    window = window_axes([extents[x] for x in space], [sizes[x] for x in space], attrs)
    dtype = z.checked_type.dtype
    return _Convolution(window, extents["N"], extents["C"], outputs, attrs.groups, dtype)


@gradient("nn.conv1d", "nn.conv2d", "nn.conv3d")
def convolution(z: Call, g: Expr, x: Expr, w: Expr) -> list[Expr]:
    attrs, out_layout = z.attrs, z.attrs.out_layout or z.attrs.data_layout
    plain = _describe(z, x, attrs.data_layout, Layout.parse(out_layout).extents(shape(z))["C"])
    has_multiplier = has_multiplier_axis(attrs, shape(w))
    images, kernels = f"N{plain.space}C", plain.space + ("OI" if has_multiplier else "IO")
    g, kernel = relayout(g, out_layout, images), relayout(w, attrs.kernel_layout, kernels)
    of_kernel = plain.of_kernel(g, relayout(x, attrs.data_layout, images))
    if has_multiplier:
        kernel = op.reshape(kernel, newshape=[0, 0, 1, -1])
        of_kernel = op.reshape(of_kernel, newshape=[0, 0, attrs.groups, -1])
    of_data = plain.of_data(g, kernel)
    return [
        converted(relayout(of_data, images, attrs.data_layout), z, x),
        converted(relayout(of_kernel, kernels, attrs.kernel_layout), z, w),
    ]


@gradient("nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose")
def transposed_convolution(z: Call, g: Expr, x: Expr, w: Expr) -> list[Expr]:
    """The op is the gradient of a plain convolution that goes the other way."""
    attrs, out_layout = z.attrs, z.attrs.out_layout or z.attrs.data_layout
    plain = _describe(z, z, out_layout, Layout.parse(attrs.kernel_layout).extents(shape(w))["I"])
    images, kernels = f"N{plain.space}C", plain.space + "OI"
    g, data = relayout(g, out_layout, images), relayout(x, attrs.data_layout, images)
    of_data = plain.forward(g, relayout(w, attrs.kernel_layout, kernels))
    # With an output padding of a whole stride, that convolution has more positions than the data.
    extents = Layout.parse(attrs.data_layout).extents(shape(x))
    wanted, space = [extents[axis] for axis in plain.space], range(1, len(plain.space) + 1)
    if any(surplus := [a.positions - b for a, b in zip(plain.window, wanted, strict=True)]):
        of_data = op.strided_slice(of_data, begin=[0] * len(wanted), end=wanted, axes=space)
        widths = [(0, 0), *((0, each) for each in surplus), (0, 0)]
        data = op.nn.pad(data, number(0, x), pad_width=widths)
    return [
        converted(relayout(of_data, images, attrs.data_layout), z, x),
        converted(relayout(plain.of_kernel(data, g), kernels, attrs.kernel_layout), z, w),
    ]
