"""Replaces QNN's ops by their decompositions, and leaves all other composite ops.

Its options decide how to requantize where an op does not say. Constant scales become integer
multipliers at once. A fused group that holds a QNN op is taken apart first.
"""

from dataclasses import dataclass
from types import SimpleNamespace

from mlir import ir

from baton.errors import OptionError
from baton.ir.composing.tensor import Tensor, unpack
from baton.ir.decompositions import DECOMPOSITIONS
from baton.ir.decompositions.qnn import UNDECIDED
from baton.ir.dialect import Node, constant_value, producer
from baton.ir.dialect.node import PREFIX
from baton.ir.native import native
from baton.passes.graph.matching import QNN_OPS, is_tensor, with_type
from baton.passes.graph.scopes import inline_block
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter

_CHOICES = {"rounding": ("UPWARD", "TONEAREST"), "compute_dtype": ("int64", "float32", "float64")}


@dataclass(frozen=True)
class Arithmetic:
    """How to requantize."""

    rounding: str = "UPWARD"
    compute_dtype: str = "int64"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _operand(value: ir.Value) -> Tensor | tuple[Tensor, ...]:
    """Scales and zero points, which are at most vectors, come with their data if it is known."""

    def tensor(each: ir.Value) -> Tensor:
        data = constant_value(each)
        return Tensor(each if data is None or data.ndim > 1 else data)

    if is_tensor(value):
        return tensor(value)
    literal = producer(value, "tuple")
    return tuple(map(tensor, literal.operands) if literal else unpack(value))


def _decided(node: Node, arithmetic: Arithmetic) -> SimpleNamespace:
    stated = {name: value for name, value in vars(node.attrs).items() if value != UNDECIDED}
    return SimpleNamespace(**vars(arithmetic) | stated)


def _of_constants(rewriter: Rewriter) -> list[Node]:
    """The QNN ops whose operands are computed from constants alone."""
    known: dict[ir.Value, Node] = {}
    for node in rewriter.nodes():
        is_pure = node.schema.operator and not node.schema.stateful
        if node.name == "constant" or (is_pure and all(x in known for x in node.operands)):
            known[node.result] = node
    return [node for node in known.values() if node.name in QNN_OPS]


def _ungrouped(rewriter: Rewriter) -> list[Node]:
    """All QNN ops, once they are out of their fused groups."""
    for group in rewriter.nodes("fused"):
        if native.find_ops(group.op, PREFIX + "qnn.", []):
            inline_block(rewriter, group, group.op.regions[0].blocks[0], *group.operands)
    return list(rewriter.nodes(*QNN_OPS))


@register_pass("relay-qnn-canonicalize-ops")
def canonicalize_ops(
    rewriter: Rewriter,
    *,
    rounding: str = "UPWARD",
    compute_dtype: str = "int64",
    constants_only: bool = False,
) -> None:
    """Spell QNN's ops in ordinary ones.

    `rounding` and `compute-dtype` apply wherever an op leaves them open. With `constants-only`,
    just the ops that `relay-fold-constant` could then evaluate are rewritten.
    """
    arithmetic = Arithmetic(rounding, compute_dtype)
    nodes = _of_constants(rewriter) if constants_only else _ungrouped(rewriter)
    for node in filter(rewriter.is_live, nodes):
        with rewriter.at(node):
            operands = map(_operand, node.operands)
            result = DECOMPOSITIONS[node.name](_decided(node, arithmetic), *operands)
            rewriter.replace(node, with_type(result.value, node.result.type))
