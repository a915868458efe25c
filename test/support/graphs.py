"""Reads the structure of a program, for tests of the graph passes."""

from collections import Counter

from mlir import ir

from baton.ir.dialect import Node, constant_value, producer
from baton.ir.module import entry_function
from baton.ir.native import native
from support.programs import assert_passes_keep_result, trace


def after(pipeline, body, *arrays):
    """The traced `body` after these passes, which must keep its result."""
    return assert_passes_keep_result(pipeline, *trace(body, *arrays))


def nodes(module, *names):
    """The relay ops outside fused groups."""
    found = map(Node, native.find_ops(module.operation, "relay.", ["relay.fused"]))
    return [node for node in found if not names or node.name in names]


def counts(module):
    return Counter(node.name for node in nodes(module))


def groups(module):
    """The names of the ops in each fused group."""
    bodies = (native.find_ops(each.op, "relay.", []) for each in nodes(module, "fused"))
    return [" ".join(Node(op).name for op in body[:-1]) for body in bodies]


def formula(module):
    """The results as nested calls, with the attributes that are not at their defaults."""
    *_, terminator = entry_function(module).entry_block
    return ", ".join(map(_formula, terminator.operands))


def _formula(value):
    if not (node := producer(value)):
        return f"x{ir.BlockArgument(value).arg_number}"
    if (data := constant_value(value)) is not None:
        return f"const{list(data.shape)}" if data.ndim else f"{data:g}"
    parts = list(map(_formula, node.operands))
    for name, stated in vars(node.attrs).items():
        stated = list(stated) if isinstance(stated, tuple) else stated
        if stated != node.schema.attributes[name].default:
            parts.append(f"{name}={stated}")
    return f"{node.name}({', '.join(parts)})"
