"""Replaces QNN's ops by their decompositions, and leaves all other composite ops.

Its options decide how to requantize where an op does not say. Constant scales become integer
multipliers at once. A fused group that holds a QNN op is taken apart first.
"""

from dataclasses import dataclass

from mlir import ir

from baton.errors import OptionError
from baton.ir.dialect import Node
from baton.passes.graph.decompose import decompose_where
from baton.passes.graph.matching import QNN_OPS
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


def _of_constants(rewriter: Rewriter) -> set[Node]:
    """The ops whose operands are computed from constants alone."""
    known: dict[ir.Value, Node] = {}
    for node in rewriter.nodes():
        is_pure = node.schema.operator and not node.schema.stateful
        if node.name == "constant" or (is_pure and all(x in known for x in node.operands)):
            known[node.result] = node
    return set(known.values())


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
    wanted = _of_constants(rewriter) if constants_only else None
    decompose_where(
        rewriter,
        lambda node: node.name in QNN_OPS and (wanted is None or node in wanted),
        **vars(arithmetic),
    )
