"""Evaluates an op at compile time, unless that would build or read too large a constant."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from baton.errors import InputError, ModelError
from baton.ir.dialect import Node
from baton.ir.dialect.types import flatten, from_type
from baton.ir.meaning.dynamic import arange_length
from baton.ir.meaning.elementwise import ZeroDivisorError
from baton.ir.meaning.registry import Value, evaluate, scratch_node
from baton.ir.meaning.sized import formula_attributes
from baton.support.limits import MOST_FOLDED_ELEMENTS, MOST_GROWN_ELEMENTS, check_shape

# Their meanings are views, so they cost nothing however large the tensor.
_FILLS = {"full", "full_like", "ones", "ones_like", "zeros", "zeros_like"}
_BROADCASTS = {"broadcast_to", "broadcast_to_like", "dyn.broadcast_to", "sized.broadcast_to"}
_MOVES = {"expand_dims", "reverse", "squeeze", "strided_slice", "transpose", "tuple_get_item"}
_VIEWS = _FILLS | _BROADCASTS | _MOVES


def compact(array: np.ndarray) -> np.ndarray:
    """The array with extent 1 on the axes along which it is broadcast."""
    if not array.size or all(array.strides):
        return array
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]


def room_for(operands: Sequence[Value]) -> int:
    """How many elements a constant that is worked out from these may have."""
    sizes = [compact(leaf).size for leaf in flatten(tuple(operands))]
    return min(MOST_FOLDED_ELEMENTS + sum(sizes), max([MOST_GROWN_ELEMENTS, *sizes]))


def fold(node: Node, operands: Sequence[Value]) -> Value | None:
    """As `evaluate`, but it gives None before it would allocate too much or divide by zero."""
    values = (*node.operands, node.result)
    if all(leaf.is_static for value in values for leaf in flatten(from_type(value.type))):
        return _fold_typed(node, operands)
    try:
        with node.op.context, node.op.location:
            return fold_by_name(node.name, vars(node.attrs), operands)
    except ModelError as error:
        raise InputError(str(error)) from None


def fold_by_name(name: str, attrs: Mapping[str, Any], operands: Sequence[Value]) -> Value | None:
    """As `fold`, for an operator that is in no module. It needs a current context and location."""
    with scratch_node(name, attrs, operands) as node:
        for result in flatten(from_type(node.result.type)):
            check_shape(result.shape)
        return _fold_typed(node, operands)


def _fold_typed(node: Node, operands: Sequence[Value]) -> Value | None:
    leaves = flatten(tuple(operands))
    if formula_attributes(node):
        return None
    if not _is_view(node, leaves):
        results = flatten(from_type(node.result.type))
        size = arange_length(*leaves) if node.name == "arange" else sum(x.size for x in results)
        if max([size, *(leaf.size for leaf in leaves)]) > room_for(operands):
            return None
    try:
        return evaluate(node, operands)
    except MemoryError:
        return None
    except ZeroDivisorError:
        return None  # It may be in a branch that never runs, so it is an error of the run.


def _is_view(node: Node, operands: Sequence[np.ndarray]) -> bool:
    if node.name != "reshape":
        return node.name in _VIEWS
    # NumPy copies where a reshape merges a broadcast axis with another.
    data = operands[0]
    long_axes = [[n for n in shape if n != 1] for shape in (data.shape, node.spec.shape)]
    return not any(data.strides) or long_axes[0] == long_axes[1]
