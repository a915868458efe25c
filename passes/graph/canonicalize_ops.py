"""Spells `nn.bias_add` as a broadcasting `add`, which more of the other passes can see through."""

from baton.ir.dialect import ops
from baton.passes.graph.matching import align, with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


@register_pass("relay-canonicalize-ops")
def canonicalize_ops(rewriter: Rewriter) -> None:
    """Turn each bias_add into an add."""
    for node in rewriter.nodes("nn.bias_add"):
        data, bias = node.operands
        with rewriter.at(node):
            total = ops.add(data, align(bias, node.spec.rank, node.attrs.axis))
            rewriter.replace(node, with_type(total, node.result.type))
