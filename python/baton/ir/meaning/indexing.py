"""Gathers and scatters."""

import numpy as np

from baton.errors import InputError
from baton.ir.dialect import Node
from baton.ir.dialect.types import is_float
from baton.ir.meaning.reduction import summable
from baton.ir.meaning.registry import at_node, meaning

type Positions = tuple[np.ndarray, ...]

_COMBINATIONS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def checked_positions(node: Node, indices: np.ndarray, extent: int) -> np.ndarray:
    """`indices` counted from the front. One that is out of range is an error."""
    indices = indices.astype(f"{indices.dtype.kind}8")
    outside = (indices < -extent) | (indices >= extent)
    if outside.any():
        index = indices[outside].flat[0]
        raise InputError(
            at_node(node, f"the index {index} is out of range for an extent of {extent}")
        )
    return (indices % extent).astype(np.intp)


def _element_positions(node: Node, data: np.ndarray, indices: np.ndarray) -> Positions:
    positions: list[np.ndarray] = list(np.indices(indices.shape, sparse=True))
    positions[node.attrs.axis] = checked_positions(node, indices, data.shape[node.attrs.axis])
    return tuple(positions)


def _slice_positions(node: Node, data: np.ndarray, indices: np.ndarray, batch: int) -> Positions:
    """Positions in `data[None]`; the new axis gives a result its shape if nothing else does."""
    samples = np.indices(indices.shape[1:], sparse=True)[:batch]
    pairs = zip(indices, data.shape[batch:], strict=False)
    coordinates = [checked_positions(node, np.asarray(each), extent) for each, extent in pairs]
    return np.zeros(indices.shape[1:], np.intp), *samples, *coordinates


def _scatter(data: np.ndarray, positions: Positions, updates: np.ndarray, how: str) -> np.ndarray:
    result = summable(data).copy() if how == "add" and is_float(data.dtype) else data.copy()
    if how == "update":
        result[positions] = updates
    else:
        _COMBINATIONS[how].at(result, positions, updates.astype(result.dtype))
    return result


@meaning("gather")
def gather(node: Node, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return data[_element_positions(node, data, indices)]


@meaning("gather_nd")
def gather_nd(node: Node, data: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return data[None][_slice_positions(node, data, indices, node.attrs.batch_dims)]


@meaning("scatter_elements")
def scatter_elements(
    node: Node, data: np.ndarray, indices: np.ndarray, updates: np.ndarray
) -> np.ndarray:
    return _scatter(data, _element_positions(node, data, indices), updates, node.attrs.reduction)


@meaning("scatter_nd")
def scatter_nd(
    node: Node, data: np.ndarray, indices: np.ndarray, updates: np.ndarray
) -> np.ndarray:
    positions = _slice_positions(node, data, indices, batch=0)
    return _scatter(data[None], positions, updates, node.attrs.mode)[0]
