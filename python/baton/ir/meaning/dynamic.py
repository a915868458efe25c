"""Ops whose result's size depends on their operands' values."""

import math

import numpy as np

from baton.errors import InputError
from baton.ir.dialect import DYNAMIC, Node
from baton.ir.dialect.types import is_float
from baton.ir.geometry import stated_extents
from baton.ir.meaning.registry import at_node, meaning, widened


@meaning("argwhere")
def argwhere(node: Node, condition: np.ndarray) -> np.ndarray:
    return np.argwhere(widened(condition))


def arange_length(start: np.ndarray, stop: np.ndarray, step: np.ndarray) -> int:
    if is_float(start.dtype):
        with np.errstate(all="ignore"):
            count = np.ceil((float(stop) - float(start)) / np.float64(step))
    else:
        count = -((int(start) - int(stop)) // int(step)) if step else 0
    return max(int(count), 0) if math.isfinite(count) else 0


@meaning("arange")
def arange(node: Node, start: np.ndarray, stop: np.ndarray, step: np.ndarray) -> np.ndarray:
    start, stop, step = map(widened, (start, stop, step))
    return start + np.arange(arange_length(start, stop, step)).astype(start.dtype) * step


@meaning("dyn.reshape", "dyn.broadcast_to")
def to_shape(node: Node, data: np.ndarray, shape: np.ndarray) -> np.ndarray:
    pairs = zip(stated_extents(node), shape.tolist(), strict=True)
    extents = [given if known == DYNAMIC else known for known, given in pairs]
    try:
        if min(extents, default=0) >= -1:
            is_reshape = node.name == "dyn.reshape"
            return data.reshape(extents) if is_reshape else np.broadcast_to(data, extents)
    except ValueError:
        pass
    raise InputError(at_node(node, f"data of shape {list(data.shape)} does not fit {extents}"))
