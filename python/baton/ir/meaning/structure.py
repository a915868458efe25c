"""Constants and tuples."""

import numpy as np

from baton.ir.dialect import Node, read_elements
from baton.ir.meaning.registry import Value, meaning


@meaning("constant")
def constant(node: Node) -> np.ndarray:
    return read_elements(node.attrs.value)


@meaning("tuple")
def make_tuple(node: Node, *fields: Value) -> Value:
    return fields


@meaning("tuple_get_item")
def tuple_get_item(node: Node, fields: tuple[Value, ...]) -> Value:
    return fields[node.attrs.index]
