"""Ops that rearrange, join, cut or pad tensors."""

import itertools
from collections.abc import Sequence

from baton.errors import ModelError
from baton.frontend.onnx.branches import branch
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.values import Value
from baton.ir.composing import arrays
from baton.ir.composing.arrays import narrow, normal_axes, normal_axis, reshape, to_extents
from baton.ir.composing.checks import checked
from baton.ir.composing.liveness import must_run
from baton.ir.composing.tensor import (
    Extent,
    Tensor,
    apply,
    current_sizes,
    size_of,
    to_extent,
    to_formulas,
)
from baton.ir.decompositions.blocks import depth_to_space, space_to_depth
from baton.ir.decompositions.expansion import tile
from baton.ir.geometry import FAR


@converter("Identity")
def identity(call: Call, x: Value) -> Value:
    return x


@converter("Reshape", static=("shape",))
def convert_reshape(call: Call, x: Tensor, shape: Tensor) -> Tensor:
    extents = to_extents(shape)
    known = [each for each in extents if isinstance(each, int)]
    if min(known, default=0) < -1 or known.count(-1) > 1:
        raise ModelError(f"cannot reshape {x.spec} to {known}")
    for axis, extent in enumerate(extents[: x.rank] if not call.attrs.get("allowzero") else ()):
        if isinstance(extent, Tensor) and not _stands_for_itself(extent, x.extent(axis)):
            is_copied = arrays.equal(extent, 0)
            extents[axis] = arrays.where(is_copied, x.extent(axis), extent)
        elif isinstance(extent, int) and extent == 0:
            extents[axis] = x.extent(axis)
    computed = [axis for axis, extent in enumerate(extents) if isinstance(extent, Tensor)]
    if len(computed) != 1 or -1 in known or to_formulas(*extents, *x.extents):
        return reshape(x, extents)
    # `reshape` trusts a single open extent to be whatever is left, but a model's may be wrong.
    if not x.spec.is_static:
        static = arrays.static_extents(extents)
        return apply("dyn.reshape", x, arrays.to_vector(extents), extents=static)
    result, wanted = reshape(x, extents), arrays.as_tensor(extents[computed[0]])
    fits = arrays.equal(wanted, result.extent(computed[0])) | arrays.equal(wanted, -1)
    must_run(checked(fits, fits, "whose shape would change the number of elements"))
    return result


def _stands_for_itself(extent: Tensor, copied: Extent) -> bool:
    """Whether a computed entry of Reshape's shape means the same even if it is 0, or is never 0."""
    pair, sizes = to_formulas(extent, copied), current_sizes()
    return pair is not None and (sizes.are_equal(*pair) or sizes.require_at_most(1, pair[0]))


@converter("Flatten")
def flatten(call: Call, x: Tensor) -> Tensor:
    axis, extents = call.attrs["axis"], x.extents
    axis = axis if axis == x.rank else normal_axis(axis, x.rank)
    return reshape(x, [size_of(extents[:axis]), size_of(extents[axis:])])


@converter("Squeeze", static=("axes",))
def squeeze(call: Call, x: Tensor, axes: Tensor | None = None) -> Value:
    if axes is not None and axes.shape != (0,):
        return arrays.squeeze(x, *axes.ints("axes"))
    if to_formulas(*x.extents) is not None:
        return reshape(x, [extent for extent in x.shape if extent != 1])
    return _without_ones(x, [], x.extents)


def _without_ones(x: Tensor, kept: list[Extent], rest: list[Extent]) -> Value:
    """A branch for each extent that may or may not be 1."""
    if not rest:
        return reshape(x, kept)
    [result] = branch(
        arrays.equal(arrays.as_tensor(rest[0]), 1),
        lambda: [_without_ones(x, kept, rest[1:])],
        lambda: [_without_ones(x, [*kept, rest[0]], rest[1:])],
    )
    return result


@converter("Unsqueeze", static=("axes",))
def unsqueeze(call: Call, x: Tensor, axes: Tensor) -> Tensor:
    return arrays.unsqueeze(x, *axes.ints("axes"))


@converter("Transpose")
def transpose(call: Call, x: Tensor) -> Tensor:
    return arrays.transpose(x, call.attrs.get("perm", range(x.rank)[::-1]))


@converter("Expand", static=("shape",))
def expand(call: Call, x: Tensor, shape: Tensor) -> Tensor:
    joint = arrays.broadcast_extents(x.extents, wanted := to_extents(shape))
    for extents in zip(reversed(wanted), reversed(joint), strict=False):
        # The broadcast checks only the data's own extents.
        if (pair := to_formulas(*extents)) and not current_sizes().are_equal(*pair):
            current_sizes().require_equal((pair[0] - 1) * (pair[0] - pair[1]), 0)
    return arrays.broadcast_to(x, joint)


@converter("Tile", since=6, static=("repeats",))
def convert_tile(call: Call, x: Tensor, repeats: Tensor) -> Tensor:
    return tile(x, to_extents(repeats))


@converter("Concat")
def concat(call: Call, *tensors: Tensor) -> Tensor:
    return arrays.concatenate(tensors, call.attrs.get("axis", 1))


def cut(x: Tensor, axis: int, lengths: Sequence[Extent]) -> list[Tensor]:
    extent = x.extent(normal_axis(axis, x.rank))
    numbers = [length for length in lengths if isinstance(length, int)]
    is_fixed = isinstance(extent, int) and len(numbers) == len(lengths)
    if min(numbers, default=0) < 0 or (is_fixed and extent != sum(numbers)):
        raise ModelError(f"cannot cut an extent of {x.spec.shape[axis]} into {numbers}")
    if not is_fixed:
        _require_cover(extent, lengths)
    return _sections(x, axis, lengths)


def _require_cover(extent: Extent, lengths: Sequence[Extent]) -> None:
    """Guards or checks that no length is negative, and that the lengths add up to the extent."""
    sizes, known = current_sizes(), to_formulas(extent, *lengths)
    is_guarded = known is not None and sizes.require_equal(known[0], sum(known[1:]))
    if not (known and is_guarded and all(sizes.require_at_most(0, n) for n in known[1:])):
        vector = arrays.to_vector(lengths)
        fits = arrays.equal(arrays.reduce("sum", vector, [0]), extent)
        fits &= arrays.reduce("min", vector, [0]) >= 0
        must_run(checked(fits, fits, "whose lengths do not add up to the extent"))


def _sections(x: Tensor, axis: int, lengths: Sequence[Extent]) -> list[Tensor]:
    starts = itertools.accumulate(lengths, initial=0)
    return [arrays.section(x, axis, *pair) for pair in zip(starts, lengths, strict=False)]


@converter("Split", static=("split",))
def convert_split(call: Call, x: Tensor, split: Tensor | None = None) -> tuple[Tensor, ...]:
    axis = normal_axis(call.attrs.get("axis", 0), x.rank)
    if split is not None and split.shape != (0,):
        return tuple(cut(x, axis, to_extents(split)))
    count, extent = len(call.node.outputs), arrays.as_tensor(x.extent(axis))
    part = (extent + (count - 1)) // count
    lengths = [to_extents(arrays.clip(extent - i * part, 0, part))[0] for i in range(count)]
    return tuple(_sections(x, axis, lengths))


@converter("Slice", static=("starts", "ends", "axes", "steps"))
def convert_slice(
    call: Call,
    x: Tensor,
    starts: Tensor,
    ends: Tensor,
    axes: Tensor | None = None,
    steps: Tensor | None = None,
) -> Tensor:
    bounds = list(zip(to_extents(starts), to_extents(ends), strict=True))
    chosen = normal_axes(range(len(bounds)) if axes is None else axes.ints("axes"), x.rank)
    strides = [1] * len(bounds) if steps is None else steps.ints("steps")
    if 0 in strides:
        raise ModelError("a step is 0")
    for axis, (start, end), step in zip(chosen, bounds, strides, strict=True):
        x = _slice_axis(x, axis, start, end, step)
    return x


def _slice_axis(x: Tensor, axis: int, start: Extent, end: Extent, step: int) -> Tensor:
    extent = x.extent(axis)
    if isinstance(extent, Tensor) and isinstance(start, int) and isinstance(end, int) and step > 0:
        return apply("strided_slice", x, begin=[start], end=[end], strides=[step], axes=[axis])
    # Unlike Python, ONNX keeps the start of a falling slice on an element.
    lowest_end, highest = (0, extent) if step > 0 else (-1, extent - 1)
    first, stop = _clamp(start, extent, 0, highest), _clamp(end, extent, lowest_end, highest)
    if isinstance(first, int) and isinstance(stop, int):
        return narrow(x, axis, first, stop, step)
    if known := to_formulas(first, stop):
        length = to_extent(arrays.count_steps(known[0], known[1], step))
        return arrays.section(x, axis, to_extent(known[0]), length, step)
    positions = apply("arange", *map(arrays.as_tensor, (first, stop, step)))
    return arrays.take(x, positions, axis)


def _clamp(bound: Extent, extent: Extent, low: int, high: Extent) -> Extent:
    if isinstance(bound, int) and isinstance(extent, int) and isinstance(high, int):
        return min(max(bound + extent if bound < 0 else bound, low), high)
    if isinstance(bound, int) and abs(bound) >= FAR:
        return high if bound > 0 else low
    bound = arrays.as_tensor(bound)
    return arrays.clip(arrays.where(bound < 0, bound + extent, bound), low, high)


@converter(
    "Pad",
    since=2,
    static=("pads", "axes"),
    choices={"mode": ("constant", "edge", "reflect", "wrap")},
)
def pad(
    call: Call, x: Tensor, pads: Tensor, value: Tensor | None = None, axes: Tensor | None = None
) -> Tensor:
    chosen = normal_axes(range(x.rank) if axes is None else axes.ints("axes"), x.rank)
    amounts = to_extents(pads)
    if len(amounts) != 2 * len(chosen):
        raise ModelError(f"it has {len(amounts)} pads for {len(chosen)} axes")
    widths = [(0, 0)] * x.rank
    fill = 0 if value is None or value.shape == (0,) else arrays.scalar(value)
    for axis, before, after in zip(chosen, amounts, amounts[len(chosen) :], strict=False):
        if isinstance(before, int) and isinstance(after, int):
            widths[axis] = before, after
        else:
            x = arrays.pad_axis(x, axis, before, after, fill, call.attrs["mode"])
    if call.attrs["mode"] == "constant" and min(map(min, widths), default=0) < 0:
        # A crop may reach into what the other end adds.
        x = arrays.pad(x, [(max(before, 0), max(after, 0)) for before, after in widths], fill)
        widths = [(min(before, 0), min(after, 0)) for before, after in widths]
    return arrays.pad(x, widths, fill, call.attrs["mode"])


@converter("DepthToSpace", "SpaceToDepth", choices={"mode": ("DCR", "CRD")})
def move_blocks(call: Call, x: Tensor) -> Tensor:
    move = depth_to_space if call.op == "DepthToSpace" else space_to_depth
    return move(x, call.attrs["blocksize"], call.attrs.get("mode") == "CRD")
