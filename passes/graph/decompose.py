"""Replaces each composite op, such as `image.resize2d` or `einsum`, by the ops that define it.

A depthwise `nn.conv2d` whose weight has a multiplier axis gets the usual form of weight here too.

A fused group that holds such an op is taken apart first, since the new ops may need several
kernels, or a loop. A function that belongs to another compiler stays as it is. A legalize hook is
the definition of a `relay.custom`, so `relay-legalize-custom` comes first.
"""

from collections.abc import Callable, Mapping
from types import SimpleNamespace

from mlir import ir

from baton.errors import InputError, ModelError
from baton.ir.composing.tensor import Tensor, unpack
from baton.ir.decompositions import decompose, find_composites
from baton.ir.decompositions.qnn import UNDECIDED
from baton.ir.dialect import Node, constant_value, ops, producer
from baton.ir.dialect.node import PREFIX
from baton.ir.extents import analysing
from baton.ir.module import COMPILER_ATTRIBUTE, functions
from baton.ir.native import native
from baton.ir.shape_arithmetic import MOST_FORMULAS
from baton.passes.graph.legalize_custom import legalize_custom
from baton.passes.graph.matching import with_type
from baton.passes.graph.scopes import inline_group
from baton.passes.host.manager import run_pipeline
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _tensor(value: ir.Value) -> Tensor:
    """A constant that may be a shape, a bound or a scale comes with its data."""
    data = constant_value(value)
    is_wanted = data is not None and (data.ndim <= 1 or data.size <= MOST_FORMULAS)
    return Tensor(data if is_wanted else value)


def _operand(value: ir.Value) -> Tensor | tuple[Tensor, ...]:
    if not isinstance(value.type, ir.TupleType):
        return _tensor(value)
    literal = producer(value, "tuple")
    return tuple(map(_tensor, literal.operands) if literal else unpack(value))


def _replace(rewriter: Rewriter, node: Node, choices: Mapping[str, str]) -> None:
    stated = vars(node.attrs)
    decided = {name: x for name, x in choices.items() if stated.get(name, UNDECIDED) == UNDECIDED}
    with rewriter.at(node):
        try:
            operands = list(map(_operand, node.operands))
            result = decompose(node, SimpleNamespace(**stated | decided), operands)
        except (InputError, ModelError) as error:
            raise ModelError(f"{node.op.name}: {error}") from None
        if isinstance(result, tuple):
            value = ops.tuple(*(each.value for each in result))
        else:
            value = result.value
        rewriter.replace(node, with_type(value, node.result.type))


def _ungroup(rewriter: Rewriter, function: ir.Operation, nodes: set[Node]) -> bool:
    """Takes apart the groups that hold any of `nodes`, and says whether there were some."""
    groups = native.find_ops(function, PREFIX, [], [PREFIX + "fused"])
    holders = [group for group in groups if not nodes.isdisjoint(find_composites(group))]
    for op in filter(rewriter.is_live, reversed(holders)):
        inline_group(rewriter, Node(op))
    return bool(holders)


def decompose_where(rewriter: Rewriter, is_wanted: Callable[[Node], bool], **choices: str) -> bool:
    """Decomposes the wanted ops, and says whether that took a fused group apart.

    `choices` stand in for the attributes that an op lacks, or leaves undecided.
    """
    has_ungrouped = False
    for function in (each.operation for each in functions(rewriter.root)):
        nodes = list(filter(is_wanted, find_composites(function)))
        if not nodes or COMPILER_ATTRIBUTE in function.attributes:
            continue
        has_ungrouped |= _ungroup(rewriter, function, set(nodes))
        old = set(native.find_ops(function, PREFIX, []))
        with analysing():
            for node in filter(rewriter.is_live, nodes):
                _replace(rewriter, node, choices)
        # A decomposition may build values that it turns out not to need.
        for op in reversed(native.find_ops(function, PREFIX, [])):
            if op not in old and len(op.results) and rewriter.is_live(op):
                rewriter.erase_if_unused(op.result)
    return has_ungrouped


@register_pass("relay-decompose")
def decompose_composites(rewriter: Rewriter, *, regroup: bool = False) -> None:
    """Replace each composite op, such as `image.resize2d`, by the ops that define it.

    With `regroup`, `relay-fuse` follows if a fused group had to be taken apart.
    """
    legalize_custom(rewriter)
    if decompose_where(rewriter, lambda _: True) and regroup:
        run_pipeline(rewriter.root, "relay-fuse")
