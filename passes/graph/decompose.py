"""Replaces each composite op, such as `image.resize2d` or `einsum`, by the ops that define it.

A fused group that holds one is taken apart first, since those ops may need several kernels, or a
loop. A function that belongs to another compiler stays as it is. A legalize hook is the definition
of a `relay.custom`, so `relay-legalize-custom` comes first.
"""

from mlir import ir

from baton.errors import InputError, ModelError
from baton.ir.composing.tensor import Tensor, unpack
from baton.ir.decompositions import decompose
from baton.ir.dialect import Node, constant_value, ops, producer
from baton.ir.dialect.node import PREFIX
from baton.ir.extents import analysing
from baton.ir.meaning.composite import COMPOSITES
from baton.ir.module import functions
from baton.ir.native import native
from baton.ir.shape_arithmetic import MOST_FORMULAS
from baton.passes.graph.legalize_custom import legalize_custom
from baton.passes.graph.matching import with_type
from baton.passes.graph.scopes import inline_block
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_NAMES = [PREFIX + name for name in COMPOSITES]


def _tensor(value: ir.Value) -> Tensor:
    """A small constant may be a shape or a bound, so the decomposition gets its data."""
    data = constant_value(value)
    return Tensor(value if data is None or data.size > MOST_FORMULAS else data)


def _operand(value: ir.Value) -> Tensor | tuple[Tensor, ...]:
    if not isinstance(value.type, ir.TupleType):
        return _tensor(value)
    literal = producer(value, "tuple")
    return tuple(map(_tensor, literal.operands) if literal else unpack(value))


def _replace(rewriter: Rewriter, node: Node) -> None:
    with rewriter.at(node):
        try:
            result = decompose(node, list(map(_operand, node.operands)))
        except (InputError, ModelError) as error:
            raise ModelError(f"{node.op.name}: {error}") from None
        if isinstance(result, tuple):
            value = ops.tuple(*(each.value for each in result))
        else:
            value = result.value
        rewriter.replace(node, with_type(value, node.result.type))


def _ungroup(rewriter: Rewriter, function: ir.Operation) -> None:
    for op in reversed(native.find_ops(function, PREFIX, [], [PREFIX + "fused"])):
        if rewriter.is_live(op) and native.find_ops(op, PREFIX, [], _NAMES):
            inline_block(rewriter, Node(op), op.regions[0].blocks[0], *op.operands)


def _decompose_function(rewriter: Rewriter, function: ir.Operation) -> None:
    _ungroup(rewriter, function)
    old = set(native.find_ops(function, PREFIX, []))
    with analysing():
        for op in native.find_ops(function, PREFIX, [], _NAMES):
            _replace(rewriter, Node(op))
    # A decomposition may build values that it turns out not to need.
    for op in reversed(native.find_ops(function, PREFIX, [])):
        if op not in old and len(op.results) and rewriter.is_live(op):
            rewriter.erase_if_unused(op.result)


@register_pass("relay-decompose")
def decompose_composites(rewriter: Rewriter) -> None:
    """Replace each composite op, such as `image.resize2d`, by the ops that define it."""
    legalize_custom(rewriter)
    for function in (each.operation for each in functions(rewriter.root)):
        is_foreign = "relay.Compiler" in function.attributes
        if not is_foreign and native.find_ops(function, PREFIX, [], _NAMES):
            _decompose_function(rewriter, function)
