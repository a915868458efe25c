"""Constants and tuples. A tuple exists only while lowering, as a Python tuple of tensors."""

from baton.ir.dialect import Node, read_elements
from baton.passes.codegen.emit.scope import create
from baton.passes.linalg.registry import Lowered, lowering
from baton.passes.linalg.tensor import IRTensor, table


@lowering("constant")
def constant(node: Node) -> IRTensor:
    elements = node.attrs.value
    data = read_elements(elements)
    if data.dtype.kind == "u":
        return table(data)
    value = create("arith.constant", elements.type, value=elements)
    return IRTensor(value, data.shape, data.dtype, data)


@lowering("tuple")
def make_tuple(node: Node, *fields: Lowered) -> Lowered:
    return fields


@lowering("tuple_get_item")
def tuple_get_item(node: Node, fields: tuple[Lowered, ...]) -> Lowered:
    return fields[node.attrs.index]
