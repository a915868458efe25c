"""A user's passes, for flags.mlir and statistics.mlir."""

from baton.ir.dialect import ops
from baton.passes import register_pass


@register_pass("exp-to-tanh", statistics={"replaced": "Exponentials replaced"})
def exp_to_tanh(rewriter):
    for node in rewriter.nodes("exp"):
        with rewriter.at(node):
            rewriter.replace(node, ops.tanh(*node.operands))
        rewriter.count("replaced")


@register_pass("miscount")
def miscount(rewriter):
    rewriter.count("undeclared")


@register_pass("split-input-file")
def named_as_a_flag(rewriter):
    raise AssertionError("the flag ran the pass")
