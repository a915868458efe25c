"""Ops that join tensors, or take parts of one."""

import numpy as np

from baton.errors import InputError
from baton.ir.dialect import Node
from baton.ir.geometry import axis_slices, split_ranges, take_axes
from baton.ir.meaning.indexing import checked_positions
from baton.ir.meaning.registry import Value, at_node, meaning


@meaning("concatenate", "stack")
def join(node: Node, fields: tuple[np.ndarray, ...]) -> np.ndarray:
    return getattr(np, node.name)(fields, node.attrs.axis)


@meaning("append")
def append(node: Node, data: np.ndarray, rows: np.ndarray, *starts: np.ndarray) -> np.ndarray:
    axis = node.attrs.axis % data.ndim
    if not starts or not rows.size:
        return np.concatenate([data, rows], axis)
    if np.any((starts[0] < 0) | (starts[0] > data.shape[axis])):
        raise InputError(at_node(node, "a start is out of range"))
    result = np.concatenate([data, np.zeros_like(rows)], axis)
    places = starts[0].astype(np.intp) + np.indices(rows.shape, sparse=True)[axis]
    np.put_along_axis(result, np.broadcast_to(places, rows.shape), rows, axis)
    return result


@meaning("split")
def split(node: Node, data: np.ndarray) -> Value:
    cuts = [part.start for part in split_ranges(node)[1:]]
    return tuple(np.split(data, cuts, node.attrs.axis))


@meaning("strided_slice")
def strided_slice(node: Node, data: np.ndarray) -> np.ndarray:
    slices = axis_slices(data.ndim, node.attrs)
    return data[*(part for part, _ in slices)][*(slice(limit) for _, limit in slices)]


def _positions(node: Node, indices: np.ndarray, extent: int) -> np.ndarray:
    """`indices`, brought into range as the op's mode says."""
    indices = indices.astype(f"{indices.dtype.kind}8")
    if node.attrs.mode in ("clip", "fast"):
        return np.clip(indices, 0, max(extent - 1, 0)).astype(np.intp)
    if node.attrs.mode == "error":
        return checked_positions(node, indices, extent)
    return (indices % extent).astype(np.intp)


@meaning("take")
def take(node: Node, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
    batch, axis = take_axes(node)
    result = np.empty(node.spec.shape, data.dtype)
    if not result.size:
        return result
    data = data.reshape(-1) if node.attrs.axis is None else data
    positions = _positions(node, indices, data.shape[axis])
    for sample in np.ndindex(data.shape[:batch]):
        result[sample] = np.take(data[sample], positions[sample], axis - batch)
    return result
