"""Replaces an op by an earlier one with the same name, attributes and operands.

Attributes with a dialect's prefix, such as `my.device`, count too.
Operands are the same if they are one value, equal scalar constants, or literal tuples of such.
Stateful ops, calls of functions and Relay's ops without operands never merge, and neither do ops
whose operands are swapped. An op is reused only where it is in scope, so never from the other
branch. It takes on the locations of those that it replaces.
"""

from collections import defaultdict
from collections.abc import Hashable

from mlir import ir

from baton.ir.dialect import Node, constant_value, producer
from baton.ir.native import native
from baton.passes.graph.matching import GENERATORS, is_call
from baton.passes.graph.scopes import enclosing_blocks
from baton.passes.host.callbacks import find_callback
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def can_merge(node: Node) -> bool:
    if node.name in ("tuple_get_item", *GENERATORS):
        return True
    is_operator = is_call(node) or node.name == "custom"
    return is_operator and not node.schema.stateful and bool(node.operands)


def _prefixed_attributes(node: Node) -> Hashable:
    stored = (node.op.attributes[i] for i in range(len(node.op.attributes)))
    return tuple((each.name, each.attr) for each in stored if "." in each.name)


def _field_key(value: ir.Value) -> Hashable:
    if (constant := producer(value, "constant")) and value.type.rank == 0:
        data = constant_value(value)
        assert data is not None
        return data.dtype, data.tobytes(), _prefixed_attributes(constant)
    return value


def _operand_key(value: ir.Value) -> Hashable:
    if literal := producer(value, "tuple"):
        return "tuple", _prefixed_attributes(literal), *map(_field_key, literal.operands)
    return _field_key(value)


def merging_key(node: Node) -> Hashable:
    # repr tells 0.0 from -0.0. An absent attribute reads as its default.
    attributes = repr(vars(node.attrs)), _prefixed_attributes(node)
    is_item = node.name == "tuple_get_item"
    operands = node.operands if is_item else map(_operand_key, node.operands)
    return node.name, attributes, node.result.type, *operands


@register_pass("relay-cse", statistics={"merged": "Ops replaced by an earlier one"})
def cse(rewriter: Rewriter, *, fskip: str | None = None) -> None:
    """Merge the ops that compute the same thing.

    An op for which the callback `fskip` is true is neither replaced nor reused.
    """
    should_skip = find_callback(fskip)
    known: dict[ir.Block, dict[Hashable, Node]] = defaultdict(dict)
    locations: dict[Node, list[ir.Location]] = defaultdict(list)
    for node in filter(can_merge, rewriter.nodes()):
        if should_skip(node):
            continue
        key = merging_key(node)
        scopes = [known[block] for block in enclosing_blocks(node.op)]
        found = (scope[key] for scope in scopes if key in scope)
        if earlier := next(filter(rewriter.is_live, found), None):
            locations[earlier].append(node.op.location)
            rewriter.replace(node, earlier.result)
            rewriter.count("merged")
        else:
            scopes[0][key] = node
    # Once for each op that stays, since the context keeps every location that is ever made.
    for node, merged in locations.items():
        native.set_location(node.op, ir.Location.fused([node.op.location, *merged]))
