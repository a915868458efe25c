"""NumPy's vocabulary on `Tensor`s. Each function emits nothing where it can."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from baton.errors import ModelError
from baton.ir.composing.tensor import (
    Extent,
    Tensor,
    apply,
    constant,
    current_sizes,
    emit,
    size_of,
    to_extent,
    to_formulas,
)
from baton.ir.dialect import DYNAMIC
from baton.ir.dialect.types import accumulator_dtype, element_type, is_float
from baton.ir.geometry import fill_in
from baton.ir.index import Idx, ceil_div, greatest, proves
from baton.ir.meaning.elementwise import convert
from baton.support.limits import MOST_FOLDED_ELEMENTS, check_items, check_shape


def normal_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ModelError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def normal_axes(axes: Sequence[int], rank: int) -> list[int]:
    result = [normal_axis(axis, rank) for axis in axes]
    if len(set(result)) != len(result):
        raise ModelError(f"the axes {list(axes)} name one axis twice")
    return result


def static_extents(extents: Sequence[Extent]) -> list[int]:
    return [DYNAMIC if isinstance(extent, Tensor) else int(extent) for extent in extents]


def to_vector(extents: Sequence[Extent]) -> Tensor:
    """Extents as an int64 vector, of which all that is known stays so."""
    known = [found[0] if (found := to_formulas(extent)) else None for extent in extents]
    if None not in known:
        return Tensor(np.array(known, object), np.dtype(np.int64))
    vector = concatenate([reshape(as_tensor(extent), [1]) for extent in extents], 0)
    vector.formulas = np.array(known, object)
    return vector


def to_extents(vector: Tensor) -> list[Extent]:
    """The elements of an integer vector or scalar: numbers where they are known."""
    if vector.array is not None:
        return [*vector.ints("a shape")]
    check_items(vector.spec.size, "elements in a shape")
    if vector.is_folded and vector.formulas is not None and vector.dtype == np.int64:
        simplify = current_sizes().simplify
        return [to_extent(simplify(each)) for each in vector.formulas.flat]
    vector = cast(reshape(vector, [size_of(vector.shape)]), np.int64)
    elements = [take(vector, position, 0) for position in range(vector.shape[0])]
    return [each if each.array is None else int(each.array) for each in elements]


def scalar(x: Tensor) -> Tensor:
    """A tensor of one element, at rank 0."""
    return reshape(x, [])


def as_tensor(value: Tensor | ArrayLike, dtype: DTypeLike = np.int64) -> Tensor:
    return cast(value, dtype) if isinstance(value, Tensor) else constant(value, dtype)


def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    dtype = np.dtype(dtype)
    if x.dtype == dtype:
        return x
    element_type(dtype)
    if x.array is not None and x.dtype.kind == "V" and x.dtype.itemsize == 1:
        # A weight in a narrow type, such as float8 or int4, that the dialect lacks.
        return Tensor(convert(x.array.astype(np.float32), dtype))
    return apply("cast", x, dtype=dtype.name)


def widen(x: Tensor) -> Tensor:
    return cast(x, accumulator_dtype(x.dtype))


def unrounded(x: Tensor) -> str:
    """The `out_dtype` for a product of `x` that is scaled or added to before it is rounded."""
    wide = accumulator_dtype(x.dtype)
    return "" if wide == x.dtype else wide.name


def as_float(x: Tensor) -> Tensor:
    return x if is_float(x.dtype) else cast(x, np.float64)


def full(extents: Sequence[Extent], fill: ArrayLike, dtype: DTypeLike) -> Tensor:
    return broadcast_to(constant(fill, dtype), extents)


def arange(count: Extent, dtype: DTypeLike = np.int64) -> Tensor:
    if isinstance(count, int) and count <= MOST_FOLDED_ELEMENTS:
        return cast(constant(np.arange(count)), dtype)
    if isinstance(count, int):
        check_shape([count])
    elif known := to_formulas(count):
        return cast(emit("sized.range", shape=[greatest(known[0], 0)])[0], dtype)
    return cast(emit("arange", constant(0), as_tensor(count), constant(1))[0], dtype)


def count_steps(start: Idx, stop: Idx, step: int) -> Idx:
    """The length of `range(start, stop, step)`."""
    return ceil_div(greatest((stop - start) * (1 if step > 0 else -1), 0), abs(step))


def _as_shape(x: Tensor, extents: Sequence[Extent]) -> list[Idx] | None:
    """The extents as formulas, if they are, and either they or those of `x` are not all numbers."""
    old, new = to_formulas(*x.extents), to_formulas(*extents)
    if old is None or new is None or (x.spec.is_static and _numbers(extents) == [*extents]):
        return None
    sizes = current_sizes()
    if not all(isinstance(n, int) or sizes.require_at_most(0, n) for n in new):
        return None
    if -1 in new and not sizes.require_at_most(1, math.prod(n for n in new if n != -1)):
        return None
    if -1 in new:
        sizes.equate_namesakes(math.prod(old), math.prod(n for n in new if n != -1))
    return fill_in([*map(sizes.simplify, new)], sizes.simplify(math.prod(old)))


def reshape(x: Tensor, extents: Sequence[Extent]) -> Tensor:
    """One extent may be -1, for whatever is left."""
    if (formulas := _as_shape(x, extents)) is not None:
        is_same = formulas == to_formulas(*x.extents)
        return x if is_same else emit("sized.reshape", x, shape=formulas)[0]
    shape = static_extents(extents)
    if shape.count(DYNAMIC) > 1 or (
        DYNAMIC in shape and 0 in shape and -1 not in _numbers(extents)
    ):
        if -1 in _numbers(extents):
            rest = size_of([each for each in extents if _numbers([each]) != [-1]])
            # Beside an extent of 0, nothing is left.
            left = as_tensor(size_of(x.extents)) / maximum(as_tensor(rest), 1)
            extents = [left if _numbers([each]) == [-1] else each for each in extents]
        return apply("dyn.reshape", x, to_vector(extents), extents=shape)
    if tuple(shape) == x.spec.shape:
        return x
    return apply("reshape", x, newshape=shape, allowzero=0 in shape)


def _numbers(extents: Sequence[Extent]) -> list[int]:
    return [extent for extent in extents if not isinstance(extent, Tensor)]


def merge_axes(x: Tensor, start: int, stop: int | None = None) -> Tensor:
    """The axes from `start` up to `stop` as one."""
    extents = x.extents
    rest = [] if stop is None else extents[stop:]
    return reshape(x, [*extents[:start], size_of(extents[start:stop]), *rest])


def unsqueeze(x: Tensor, *axes: int) -> Tensor:
    """Insert axes of extent 1, at these positions of the result."""
    axes = tuple(sorted(normal_axes(axes, x.rank + len(axes))))
    if x.spec.is_static:
        return reshape(x, np.expand_dims(np.broadcast_to(0, x.shape), axes).shape)
    for axis in axes:
        x = apply("expand_dims", x, axis=axis)
    return x


def squeeze(x: Tensor, *axes: int) -> Tensor:
    return apply("squeeze", x, axis=normal_axes(axes, x.rank)) if axes else x


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    """A vector shaped to broadcast along `axis` of a tensor of this rank."""
    return unsqueeze(vector, *range(1, rank - normal_axis(axis, rank)))


def broadcast_to(x: Tensor, extents: Sequence[Extent]) -> Tensor:
    if min(_numbers(extents), default=0) >= 0 and (formulas := _as_shape(x, extents)) is not None:
        is_same = formulas == to_formulas(*x.extents)
        return x if is_same else emit("sized.broadcast_to", x, shape=formulas)[0]
    shape = static_extents(extents)
    if len(_numbers(extents)) < len(extents):
        return apply("dyn.broadcast_to", x, to_vector(extents), extents=shape)
    if min(shape, default=0) < 0:
        raise ModelError(f"the shape {shape} has a negative extent")
    check_shape(tuple(shape))
    return x if x.spec.shape == tuple(shape) else apply("broadcast_to", x, shape=shape)


def broadcast_extents(*shapes: Sequence[Extent]) -> list[Extent]:
    result: list[Extent] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            joint = result[axis]
            if isinstance(joint, Tensor) and isinstance(extent, Tensor):
                pair = to_formulas(joint, extent)
                if pair and current_sizes().is_named(formula := current_sizes().broadcast(*pair)):
                    result[axis] = to_extent(formula)
                else:
                    result[axis] = where(equal(joint, 1), extent, joint)
            elif _numbers([joint]) == [1] or _numbers([extent]) not in ([], [1]):
                result[axis] = extent
    return result


def transpose(x: Tensor, axes: Sequence[int]) -> Tensor:
    return x if list(axes) == list(range(x.rank)) else apply("transpose", x, axes=axes)


def move_axis(x: Tensor, source: int, destination: int) -> Tensor:
    axes = list(range(x.rank))
    axes.insert(normal_axis(destination, x.rank), axes.pop(normal_axis(source, x.rank)))
    return transpose(x, axes)


def concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    # PyTorch lets an empty vector join anything.
    filled = [each for each in tensors if each.spec.shape != (0,)] or tensors[:1]
    axis = normal_axis(axis, filled[0].rank)
    filled = [each for each in filled if each.spec.shape[axis : axis + 1] != (0,)] or filled[:1]
    return filled[0] if len(filled) == 1 else apply("concatenate", filled, axis=axis)


def stack(tensors: Sequence[Tensor], axis: int) -> Tensor:
    return concatenate([unsqueeze(each, axis) for each in tensors], axis)


def narrow(x: Tensor, axis: int, start: int, stop: int, step: int = 1) -> Tensor:
    """The elements at `range(start, stop, step)` along `axis`, all of which exist."""
    axis = normal_axis(axis, x.rank)
    positions = range(start, stop, step)
    if positions == range(x.spec.shape[axis]) and x.spec.shape[axis] != DYNAMIC:
        return x
    if len(positions) <= 1:
        start, stop, step = (start, start + 1, 1) if positions else (0, 0, 1)
    elif step < 0:
        return flip(narrow(x, axis, positions[-1], start + 1, -step), axis)
    return apply("strided_slice", x, begin=[start], end=[stop], strides=[step], axes=[axis])


def section(x: Tensor, axis: int, start: Extent, length: Extent, step: int = 1) -> Tensor:
    """`length` elements along `axis`, from `start` on. They must all exist."""
    axis = normal_axis(axis, x.rank)
    if isinstance(start, int) and isinstance(length, int) and x.spec.shape[axis] != DYNAMIC:
        return narrow(x, axis, start, start + length * step, step)
    shape, known = to_formulas(*x.extents), to_formulas(start, length)
    if shape is None or known is None:
        return take(x, as_tensor(start) + arange(length) * step, axis)
    if (*known, step) == (0, shape[axis], 1):
        return x
    begin: list[Idx] = [0] * x.rank
    begin[axis], shape[axis] = known
    strides = [step if each == axis else 1 for each in range(x.rank)]
    return emit("sized.slice", x, begin=begin, shape=shape, strides=strides)[0]


def flip(x: Tensor, axis: int) -> Tensor:
    return apply("reverse", x, axis=axis)


def unstack(x: Tensor, axis: int) -> list[Tensor]:
    check_items(x.known_extent(axis), "slices to take one by one")
    return [take(x, position, axis) for position in range(x.known_extent(axis))]


def take(x: Tensor, indices: Tensor | ArrayLike, axis: int) -> Tensor:
    """A negative index counts from the end, and one that is out of range is an error."""
    indices = indices if isinstance(indices, Tensor) else constant(indices, np.int64)
    axis = normal_axis(axis, x.rank)
    extent, known = x.spec.shape[axis], indices.array
    if (position := _position_on_open_axis(x, indices, axis)) is not None:
        extents = x.extents
        shape = [*extents[:axis], *indices.shape, *extents[axis + 1 :]]
        return reshape(section(x, axis, to_extent(position), 1), shape)
    if known is None or extent == DYNAMIC or not 0 < known.size <= MOST_FOLDED_ELEMENTS:
        return apply("take", x, indices, axis=axis, mode="error")
    if not -extent <= known.min() <= known.max() < extent:
        # It may never run, in a branch, so it is an error of the run.
        return emit("take", x, indices, axis=axis, mode="error")[0]
    positions = known.astype(np.int64).reshape(-1) % extent
    steps = np.unique(np.diff(positions))
    if x.array is None and x.formulas is None and len(steps) <= 1 and 0 not in steps:
        step = int(steps[0]) if len(steps) else 1
        sliced = narrow(x, axis, int(positions[0]), int(positions[-1]) + np.sign(step), step)
        extents = x.extents
        return reshape(sliced, [*extents[:axis], *known.shape, *extents[axis + 1 :]])
    return apply("take", x, constant(positions.reshape(known.shape)), axis=axis, mode="clip")


def _position_on_open_axis(x: Tensor, index: Tensor, axis: int) -> Idx | None:
    """Where a single known index points on an open axis, if a guard can keep that in range."""
    if x.spec.shape[axis] != DYNAMIC or not index.is_folded or index.spec.size != 1:
        return None
    if not (known := to_formulas(index, x.extent(axis))) or not to_formulas(*x.extents):
        return None
    (position, extent), sizes = known, current_sizes()
    if isinstance(position, int) and position < 0:
        position += extent
    fits = sizes.require_at_most(0, position) and sizes.require_at_most(position + 1, extent)
    return position if fits else None


def pad(
    x: Tensor, widths: Sequence[tuple[int, int]], fill: Tensor | float = 0, mode: str = "constant"
) -> Tensor:
    """`widths` has the amounts before and after each of the last axes."""
    if not any(before or after for before, after in widths):
        return x
    widths = [(0, 0)] * (x.rank - len(widths)) + list(widths)
    return apply("nn.pad", x, as_tensor(fill, x.dtype), pad_width=widths, pad_mode=mode)


def pad_axis(
    x: Tensor,
    axis: int,
    before: Extent,
    after: Extent,
    fill: Tensor | float = 0,
    mode: str = "constant",
) -> Tensor:
    """As `pad`, for amounts that are known only at run time. A negative one crops."""
    extents, amounts = x.extents, to_formulas(before, after)
    if mode == "constant" and amounts and all(proves(0, amount) for amount in amounts):
        shapes = ([*extents[:axis], n, *extents[axis + 1 :]] for n in (before, after))
        first, last = (broadcast_to(as_tensor(fill, x.dtype), shape) for shape in shapes)
        return concatenate([first, x, last], axis)
    extent, before, after = map(as_tensor, (extents[axis], before, after))
    sources = arange(to_extents(extent + before + after)[0]) - before
    if mode == "constant":
        x = pad(x, [(0, int(each == axis)) for each in range(x.rank)], fill)
        return take(x, where((sources >= 0) & (sources < extent), sources, extent), axis)
    # The other modes repeat what is left after cropping.
    start = maximum(-before, 0)
    count, sources = extent - start + minimum(after, 0), sources - start
    if mode == "reflect":
        period = maximum(2 * count - 2, 1)
        sources = minimum(sources % period, period - sources % period)
    else:
        sources = sources % maximum(count, 1) if mode == "wrap" else clip(sources, 0, count - 1)
    return take(x, sources + start, axis)


def where(condition: Tensor, x: Tensor | float, y: Tensor | float) -> Tensor:
    return apply("where", condition, x, y)


def equal(a: Tensor, b: Tensor | float) -> Tensor:
    return apply("equal", a, b)


def maximum(a: Tensor, b: Tensor | float) -> Tensor:
    return apply("maximum", a, b)


def minimum(a: Tensor, b: Tensor | float) -> Tensor:
    return apply("minimum", a, b)


def clip(x: Tensor, low: Tensor | float, high: Tensor | float) -> Tensor:
    return minimum(maximum(x, low), high)


def reduce(name: str, x: Tensor, axes: Sequence[int], keepdims: bool = False) -> Tensor:
    """The relay reduction `name`. No axes means no reduction."""
    return apply(name, x, axis=normal_axes(axes, x.rank), keepdims=keepdims) if axes else x


def nonzero(flags: Tensor) -> Tensor:
    """The positions at which a vector is true."""
    return cast(squeeze(apply("argwhere", flags), 1), np.int64)


def matmul(a: Tensor, b: Tensor, out_dtype: str = "") -> Tensor:
    if b.rank == 1:
        return squeeze(matmul(a, unsqueeze(b, 1), out_dtype), -1)
    if b.rank == 2:
        return apply("nn.matmul", a, b, out_dtype=out_dtype)
    if a.rank == 1:
        return squeeze(matmul(unsqueeze(a, 0), b, out_dtype), -2)
    if min(a.rank, b.rank) == 0:
        raise ModelError("a matrix product cannot take a scalar")
    if a.spec.is_static and b.spec.is_static:
        np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    batch = broadcast_extents(a.extents[:-2], b.extents[:-2])
    if set(b.spec.shape[:-2]) == {1}:
        product = matmul(a, squeeze(b, *range(b.rank - 2)), out_dtype)
    else:
        a, b = (_as_batch(each, batch) for each in (a, b))
        product = apply("nn.batch_matmul", a, b, transpose_b=False, out_dtype=out_dtype)
    return reshape(product, [*batch, *product.extents[-2:]])


def _as_batch(x: Tensor, batch: Sequence[Extent]) -> Tensor:
    """Rank 3, with a first extent of 1 or the size of `batch`."""
    if set(x.spec.shape[:-2]) - {1}:
        x = broadcast_to(x, [*batch, *x.extents[-2:]])
    return merge_axes(x, 0, -2)
