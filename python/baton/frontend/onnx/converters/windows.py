"""Convolutions and pools."""

import math
from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.converters.reduction import lp_norm, lp_power, lp_root
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.arrays import along, cast, merge_axes, reshape
from baton.ir.composing.checks import non_negative
from baton.ir.composing.loops import Iteration, loop
from baton.ir.composing.tensor import Tensor, apply, constant
from baton.ir.dialect import DYNAMIC
from baton.ir.dialect.types import is_float
from baton.ir.window import WindowAxis, window_axes
from baton.support.limits import check_table

AUTO_PAD = {"auto_pad": ("NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER")}

_MOST_TAPS_AT_ONCE = 9


def read_window(
    call: Call, extents: Sequence[int], sizes: Sequence[int], pads_same: bool = True
) -> list[WindowAxis]:
    """The window that the node's attributes describe, with `auto_pad` worked out.

    Without `pads_same`, the padding of the modes `SAME_*` is left to the caller.
    """
    rank, attrs = len(extents), call.attrs
    if not rank:
        raise ModelError("its data needs a batch axis, a channel axis and at least one more")
    strides, dilations = (attrs.get(name) or [1] * rank for name in ("strides", "dilations"))
    pads = attrs.get("pads") or [0] * 2 * rank
    if not len(sizes) == len(strides) == len(dilations) == len(pads) / 2 == rank:
        raise ModelError(f"its kernel, strides, dilations and pads must all be for {rank} axes")
    if min(*sizes, *strides, *dilations, 1) < 1:
        raise ModelError("its kernel, strides and dilations must be positive")
    is_ceil = bool(attrs.get("ceil_mode"))
    given = SimpleNamespace(strides=strides, dilation=dilations, padding=pads, ceil_mode=is_ceil)
    window = window_axes(extents, sizes, given)
    if attrs.get("auto_pad") == "VALID":
        return [replace(axis, before=0, after=0) for axis in window]
    if attrs.get("auto_pad", "").startswith("SAME") and pads_same:
        return [_pad_same(call, axis) for axis in window]
    return window


def _pad_same(call: Call, axis: WindowAxis) -> WindowAxis:
    if axis.extent != DYNAMIC:
        return _pad_by(call, axis, max(0, axis.reach - (axis.extent % axis.stride or axis.stride)))
    if _is_padding_open(call, axis):
        raise UnsupportedError("auto_pad with strides, on a size that is known only at run time")
    # No window reaches what a shorter padding would leave out at the end.
    return _pad_by(call, axis, axis.reach - 1)


def _is_padding_open(call: Call, axis: WindowAxis) -> bool:
    """Whether `auto_pad` puts an amount in front that is known only at run time."""
    if axis.extent != DYNAMIC or not call.attrs["auto_pad"].startswith("SAME"):
        return False
    least, most = max(0, axis.reach - axis.stride), axis.reach - 1
    return _pad_by(call, axis, least).before != _pad_by(call, axis, most).before


def padded_window(
    call: Call, x: Tensor, sizes: Sequence[int], fill: float = 0
) -> tuple[Tensor, list[WindowAxis]]:
    """The data and its window. Padding that no attribute can hold is added to the data."""
    window = read_window(call, x.spec.shape[2:], sizes, pads_same=False)
    for i, axis in enumerate(window):
        if _is_padding_open(call, axis):
            last = arrays.as_tensor(x.extent(2 + i)) - 1
            total = arrays.maximum(axis.reach - 1 - last % axis.stride, 0)
            before = (total + int(call.attrs["auto_pad"] == "SAME_LOWER")) // 2
            x = arrays.pad_axis(x, 2 + i, before, total - before, fill)
            window[i] = replace(axis, before=0, after=0, ceil_mode=False)
        elif call.attrs["auto_pad"].startswith("SAME"):
            window[i] = _pad_same(call, axis)
    return x, window


def _pad_by(call: Call, axis: WindowAxis, total: int) -> WindowAxis:
    before = total // 2 if call.attrs["auto_pad"] == "SAME_UPPER" else total - total // 2
    return replace(axis, before=before, after=total - before, ceil_mode=False)


def window_attributes(window: Sequence[WindowAxis]) -> dict[str, Any]:
    if not 1 <= len(window) <= 3:
        raise UnsupportedError(f"{len(window)} spatial axes")
    return _geometry(window)


def _geometry(window: Sequence[WindowAxis]) -> dict[str, Any]:
    return {
        "strides": [axis.stride for axis in window],
        "dilation": [axis.dilation for axis in window],
        "padding": [axis.before for axis in window] + [axis.after for axis in window],
    }


def add_bias(x: Tensor, bias: Tensor | None) -> Tensor:
    # A plain add, unlike nn.bias_add, lets a layout pass through.
    return x if bias is None else x + cast(along(bias, 1, x.rank), x.dtype)


def _convolve(name: str, x: Tensor, weight: Tensor, bias: Tensor | None, **attrs: Any) -> Tensor:
    if bias is not None and bias.dtype != x.dtype:
        raise ModelError(f"its bias is {bias.dtype}, but its data is {x.dtype}")
    sums = apply(name, x, weight, out_dtype="" if bias is None else arrays.unrounded(x), **attrs)
    return cast(add_bias(sums, bias), x.dtype)


def _fixed_space(x: Tensor) -> list[int]:
    return [x.known_extent(axis) for axis in range(2, x.rank)]


@converter("Conv", choices=AUTO_PAD)
def conv(call: Call, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    x, window = padded_window(call, x, _fixed_space(weight))
    attrs = window_attributes(window)
    return _convolve(f"nn.conv{len(window)}d", x, weight, bias, groups=call.attrs["group"], **attrs)


@converter("ConvTranspose", choices=AUTO_PAD)
def conv_transpose(call: Call, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    is_same = call.attrs["auto_pad"].startswith("SAME")
    wanted = call.attrs.get("output_shape")
    space = _fixed_space(x) if wanted else x.spec.shape[2:]
    window = read_window(call, space, _fixed_space(weight), pads_same=False)
    extra = call.attrs.get("output_padding") or [0] * len(window)
    for i, axis in enumerate(window if wanted or is_same else ()):
        total = axis.reach + extra[i] - axis.stride
        if wanted:
            total += axis.stride * axis.extent - wanted[i - len(window)]
        window[i] = _pad_by(call, axis, total) if total >= 0 else replace(axis, before=0, after=0)
        extra = [*extra[:i], extra[i] + max(-total, 0), *extra[i + 1 :]]
    attrs = window_attributes(window) | {"groups": call.attrs["group"], "output_padding": extra}
    return _convolve(f"nn.conv{len(window)}d_transpose", x, weight, bias, **attrs)


def _pool_window(call: Call, x: Tensor) -> list[WindowAxis]:
    return read_window(call, x.spec.shape[2:], call.attrs["kernel_shape"])


def _pool_positions(axis: WindowAxis) -> int:
    """ONNX drops a last window that would start in the padding."""
    starts_outside = (axis.positions - 1) * axis.stride >= axis.before + axis.extent
    return axis.positions - (axis.ceil_mode and starts_outside)


def _pool(kind: str, x: Tensor, window: list[WindowAxis], **attrs: Any) -> Tensor:
    attrs |= window_attributes(window) | {"pool_size": [axis.size for axis in window]}
    is_ceil = any(axis.ceil_mode for axis in window)
    result = apply(f"nn.{kind}_pool{len(window)}d", x, ceil_mode=is_ceil, **attrs)
    for position, axis in enumerate(window if is_ceil else (), 2):
        if axis.extent != DYNAMIC:
            result = arrays.narrow(result, position, 0, _pool_positions(axis))
        elif axis.after + axis.stride > axis.reach:
            count = result.extent(position)
            outside = (count - 1) * axis.stride + 1 - axis.before - x.extent(position)
            kept = count - arrays.clip(arrays.as_tensor(outside), 0, 1)
            result = arrays.section(result, position, 0, kept)
    return result


def window_table(window: Sequence[WindowAxis]) -> tuple[np.ndarray, np.ndarray]:
    """For each position and tap, the flat index that it reads, and whether that is in the data."""
    positions = [_pool_positions(axis) for axis in window]
    sizes = [axis.size for axis in window]
    check_table((*positions, *sizes))
    grid = np.indices((*positions, *sizes), sparse=True)
    flat, inside = np.array(0), np.array(True)
    for axis, position, tap in zip(window, grid, grid[len(window) :], strict=False):
        coordinate = position * axis.stride + tap * axis.dilation - axis.before
        flat = flat * axis.extent + coordinate
        inside = inside & (coordinate >= 0) & (coordinate < axis.extent)
    shape = (*positions, math.prod(sizes))
    return flat.reshape(shape), inside.reshape(shape)


@converter("MaxPool", choices=AUTO_PAD)
def max_pool(call: Call, x: Tensor) -> tuple[Tensor, ...]:
    if call.wants(1):
        window = _pool_window(call, x)
        return _pool("max", x, window), _max_indices(call, x, window)
    lowest = -math.inf if is_float(x.dtype) else np.iinfo(x.dtype).min
    return (_pool("max", *padded_window(call, x, call.attrs["kernel_shape"], lowest)),)


def _max_indices(call: Call, x: Tensor, window: list[WindowAxis]) -> Tensor:
    batch, channels, *space = x.shape
    is_small = math.prod(axis.size for axis in window) <= _MOST_TAPS_AT_ONCE
    found = (_search_at_once if is_small else _search_tap_by_tap)(call, x, window)
    planes = arrays.reshape(arrays.arange(batch * channels), [batch, channels, *[1] * len(space)])
    return found + planes * math.prod(space)


def _search_tap_by_tap(call: Call, x: Tensor, window: list[WindowAxis]) -> Tensor:
    """Where in its plane each maximum lies. The first one wins, and NaN is the greatest."""
    space, sizes = x.shape[2:], [axis.size for axis in window]

    def step(number: Tensor, state: Sequence[Tensor]) -> Iteration:
        (best, found), values, place, inside = state, x, constant(0), constant(True)
        for i, axis in enumerate(window):
            tap = number // math.prod(sizes[i + 1 :]) % axis.size
            starts = arrays.arange(_pool_positions(axis)) * axis.stride - axis.before
            at = starts + tap * axis.dilation
            values = apply("take", values, at, axis=2 + i, mode="clip")
            at = along(at, 2 + i, x.rank)
            inside &= (at >= 0) & (at < axis.extent)
            place += at * math.prod(
                space[:i] if call.attrs.get("storage_order") else space[i + 1 :]
            )
        wins = inside & ((found < 0) | (arrays.equal(best, best) & ~(values <= best)))
        following = arrays.where(wins, values, best), arrays.where(wins, place, found)
        return Iteration(constant(True), following, [])

    shape = [*x.shape[:2], *map(_pool_positions, window)]
    start = arrays.full(shape, 0, x.dtype), arrays.full(shape, -1, np.int64)
    return arrays.maximum(loop(step, start, math.prod(sizes))[1], 0)


def _search_at_once(call: Call, x: Tensor, window: list[WindowAxis]) -> Tensor:
    """As `_search_tap_by_tap`, in one kernel that stores every tap of every window."""
    space = x.shape[2:]
    table, inside = window_table(window)
    # A tap in the padding repeats the window's first real tap, so it cannot change the winner.
    first = np.take_along_axis(table, inside.argmax(-1, keepdims=True), -1)
    table = np.where(inside, table, np.where(inside.any(-1, keepdims=True), first, 0))
    taps = arrays.take(merge_axes(x, 2), table, 2)
    winners = cast(apply("argmax", taps, axis=[-1], keepdims=True), np.int64)
    if call.attrs.get("storage_order"):
        table = np.ravel_multi_index(np.unravel_index(table, space), space, order="F")
    found = apply("gather", arrays.broadcast_to(constant(table), taps.shape), winners, axis=-1)
    return arrays.squeeze(found, -1)


@converter("AveragePool", choices=AUTO_PAD)
def average_pool(call: Call, x: Tensor) -> Tensor:
    with_padding = call.attrs.get("count_include_pad", False)
    sizes = call.attrs["kernel_shape"]
    padded, window = padded_window(call, x, sizes)
    means = _pool("avg", padded, window, count_include_pad=with_padding)
    if padded is x or with_padding:
        return means
    # The padding that is now in the data has been counted, so each mean is too small.
    ones = arrays.full([1, 1, *x.extents[2:]], 1, x.dtype)
    return means / _pool("avg", *padded_window(call, ones, sizes), count_include_pad=False)


@converter("LpPool", choices=AUTO_PAD, widen=True)
def lp_pool(call: Call, x: Tensor) -> Tensor:
    # With all padding spelled out, every window has as many taps, so a mean gives the sum.
    window = []
    for axis in read_window(call, _fixed_space(x), call.attrs["kernel_shape"]):
        end = (_pool_positions(axis) - 1) * axis.stride + axis.reach
        window.append(replace(axis, after=max(0, end - axis.before - axis.extent), ceil_mode=False))
    means = _pool("avg", lp_power(x, call.attrs["p"]), window, count_include_pad=True)
    return lp_root(means * math.prod(axis.size for axis in window), call.attrs["p"])


@converter("GlobalAveragePool", "GlobalMaxPool")
def global_pool(call: Call, x: Tensor) -> Tensor:
    is_max = call.op == "GlobalMaxPool"
    if x.rank == 4:
        return apply("nn.global_max_pool2d" if is_max else "nn.global_avg_pool2d", x)
    return arrays.reduce("max" if is_max else "mean", x, range(2, x.rank), keepdims=True)


@converter("GlobalLpPool", widen=True)
def global_lp_pool(call: Call, x: Tensor) -> Tensor:
    return lp_norm(x, call.attrs["p"], range(2, x.rank), keep=True)


@converter("MaxUnpool", static=("output_shape",))
def max_unpool(
    call: Call, x: Tensor, indices: Tensor, output_shape: Tensor | None = None
) -> Tensor:
    window = read_window(call, _fixed_space(x), call.attrs["kernel_shape"])
    space = [(w.extent - 1) * w.stride + w.size - w.before - w.after for w in window]
    shape = [*x.shape[:2], *space] if output_shape is None else output_shape.ints("a shape")
    zeros = arrays.full([math.prod(shape)], 0, x.dtype)
    return reshape(
        apply("scatter_elements", zeros, non_negative(merge_axes(indices, 0)), merge_axes(x, 0)),
        shape,
    )


@converter("Col2Im", static=("image_shape", "block_shape"), widen=True)
def col2im(call: Call, x: Tensor, image_shape: Tensor, block_shape: Tensor) -> Tensor:
    image, block = image_shape.ints("an image shape"), block_shape.ints("a block shape")
    window, taps = read_window(call, image, block), math.prod(block)
    columns = reshape(x, [x.extent(0), x.known_extent(1) // taps, taps, x.extent(2)])
    attrs = _geometry(window) | {"output_size": image, "kernel_size": block}
    return apply("nn.col2im", columns, **attrs)
