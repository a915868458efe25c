"""Ops whose attributes may be formulas. A meaning gets them as numbers, from `with_numbers`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from baton.errors import InputError
from baton.ir.dialect import Node
from baton.ir.index import Idx
from baton.ir.meaning.registry import at_node, meaning
from baton.ir.sizes import read_entries


def formula_attributes(node: Node) -> list[str]:
    """The names of the op's attributes that have a formula among their entries."""
    names = (name for name, each in node.schema.attributes.items() if each.kind == "formulas")
    return [name for name in names if any(isinstance(x, str) for x in getattr(node.attrs, name))]


def with_numbers(node: Node, values: Mapping[str, Idx]) -> dict[str, Any]:
    """The op's attributes, for these values of the sizes."""
    attrs = vars(node.attrs)
    return attrs | {name: read_entries(attrs[name], values) for name in formula_attributes(node)}


def _misfit(node: Node, data: np.ndarray) -> InputError:
    found, wanted = list(data.shape), list(node.attrs.shape)
    return InputError(at_node(node, f"data of shape {found} does not fit {wanted}"))


@meaning("sized.reshape", "sized.broadcast_to")
def to_shape(node: Node, data: np.ndarray) -> np.ndarray:
    try:
        convert = np.reshape if node.name == "sized.reshape" else np.broadcast_to
        return convert(data, node.attrs.shape)
    except ValueError:
        raise _misfit(node, data) from None


@meaning("sized.slice")
def take_box(node: Node, data: np.ndarray) -> np.ndarray:
    axes = zip(node.attrs.begin, node.attrs.shape, node.attrs.strides, strict=True)
    positions = [begin + stride * np.arange(length) for begin, length, stride in axes]
    if any(((x < 0) | (x >= n)).any() for x, n in zip(positions, data.shape, strict=True)):
        raise _misfit(node, data)
    return data[np.ix_(*positions)]


@meaning("sized.range")
def count(node: Node) -> np.ndarray:
    return np.arange(math.prod(node.attrs.shape)).reshape(node.attrs.shape)


@meaning("sized.values")
def values(node: Node) -> np.ndarray:
    return np.array(node.attrs.values, np.int64).reshape(node.attrs.shape)


@meaning("sized.name")
def named(node: Node, data: np.ndarray) -> np.ndarray:
    return data
