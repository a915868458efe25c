"""Undoes `relay-fuse`: each group's ops take its place."""

from baton.ir.module import COMPILER_ATTRIBUTE
from baton.passes.graph.scopes import inline_group
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


@register_pass("relay-defuse-ops")
def defuse_ops(rewriter: Rewriter) -> None:
    """Replace each fused group by the ops in it, unless it belongs to another compiler."""
    # A group may hold other groups, which come into view only once it is gone.
    while groups := [
        x for x in rewriter.nodes("fused") if COMPILER_ATTRIBUTE not in x.op.attributes
    ]:
        for group in filter(rewriter.is_live, groups):
            inline_group(rewriter, group)
