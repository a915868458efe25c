"""Norms. Those over several axes merge them into one, so that they get the same kernels."""

from collections.abc import Sequence
from typing import Any

from baton.errors import ModelError
from baton.ir.composing import arrays
from baton.ir.composing.checks import checked_shape
from baton.ir.composing.tensor import Extent, Tensor, apply, apply_for_all, size_of
from baton.relax.operators import Ints, operator


def _with_shape(factor: Tensor, extents: Sequence[Extent]) -> Tensor:
    """`factor`, checked by a guard or by the run for having these extents."""
    if factor.rank != len(extents):
        raise ModelError(f"a scale or a shift must have rank {len(extents)}, not {factor.rank}")
    return checked_shape(factor, extents)


def _restored(moved: Tensor, order: Sequence[int], like: Tensor) -> Tensor:
    """Undoes a transpose of `like` by `order`, and any merging of axes after it."""
    moved = arrays.reshape(moved, [like.extent(axis) for axis in order])
    return arrays.transpose(moved, [order.index(axis) for axis in range(like.rank)])


def _along(name: str, data: Tensor, factors: Sequence[Tensor], axes: Ints, **attrs: Any) -> Tensor:
    axes = arrays.normal_axes(axes, data.rank)
    factors = [_with_shape(each, [data.extent(axis) for axis in axes]) for each in factors]
    if len(axes) == 1:
        return apply(name, data, *factors, axis=axes[0] - data.rank, **attrs)
    order = [*(axis for axis in range(data.rank) if axis not in axes), *axes]
    rows = arrays.merge_axes(arrays.transpose(data, order), data.rank - len(axes))
    vectors = (arrays.merge_axes(each, 0) for each in factors)
    return _restored(apply(name, rows, *vectors, **attrs), order, data)


@operator("nn.layer_norm")
def layer_norm(
    data: Tensor,
    gamma: Tensor,
    beta: Tensor,
    axes: Ints,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
) -> Tensor:
    attrs = {"epsilon": epsilon, "center": center, "scale": scale}
    return _along("nn.layer_norm", data, [gamma, beta], axes, **attrs)


@operator("nn.rms_norm")
def rms_norm(data: Tensor, weight: Tensor, axes: Ints = (-1,), epsilon: float = 1e-5) -> Tensor:
    return _along("nn.rms_norm", data, [weight], axes, epsilon=epsilon)


@operator("nn.group_norm")
def group_norm(
    data: Tensor,
    gamma: Tensor,
    beta: Tensor,
    num_groups: int,
    channel_axis: int,
    axes: Ints,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
) -> Tensor:
    """Normalises each group of channels together with `axes`."""
    channels, *axes = arrays.normal_axes([channel_axis, *axes], data.rank)
    others = [axis for axis in range(data.rank) if axis not in (channels, *axes)]
    attrs = {"num_groups": num_groups, "epsilon": epsilon, "center": center, "scale": scale}
    if others == [0]:
        return apply("nn.group_norm", data, gamma, beta, axis=channels, **attrs)
    order, groups = [*others, channels, *axes], (others, [channels], axes)
    shape = [size_of([data.extent(axis) for axis in group]) for group in groups]
    merged = arrays.reshape(arrays.transpose(data, order), shape)
    return _restored(apply("nn.group_norm", merged, gamma, beta, **attrs), order, data)


@operator("nn.batch_norm")
def batch_norm(
    data: Tensor,
    gamma: Tensor,
    beta: Tensor,
    moving_mean: Tensor,
    moving_var: Tensor,
    axis: int,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
    momentum: float = 0.1,
) -> list[Tensor]:
    """Uses the batch's own statistics, and also gives the updated moving ones.

    DecomposeOpsForInference makes it use the moving ones instead.
    """
    axis, wide = arrays.normal_axis(axis, data.rank), arrays.widen(data)
    gamma, beta, moving_mean, moving_var = (
        _with_shape(each, [data.extent(axis)]) for each in (gamma, beta, moving_mean, moving_var)
    )
    others = [each for each in range(data.rank) if each != axis]
    mean = arrays.reduce("mean", wide, others)
    centred = wide - arrays.along(mean, axis, data.rank)
    variance = arrays.reduce("mean", centred * centred, others)
    attrs = {"axis": axis, "epsilon": epsilon, "center": center, "scale": scale}
    vectors = arrays.widen(gamma), arrays.widen(beta), mean, variance
    result, *_ = apply_for_all("nn.batch_norm", wide, *vectors, **attrs)
    updated = (
        arrays.cast(arrays.widen(old) * (1 - momentum) + new * momentum, old.dtype)
        for old, new in ((moving_mean, mean), (moving_var, variance))
    )
    return [arrays.cast(result, data.dtype), *updated]
