"""Moves convolutions to the layout that the target's kernels want: channels last.

The ops after them follow as far as they can, so `relay.layout_transform` appears only where two
layouts meet. The transforms of constant weights are left for `relay-fold-constant`.
"""

from baton.ir.dialect import Node, producer
from baton.ir.layout import spatial_axes
from baton.ir.target import HOST, Target
from baton.passes.graph.layout.call import Call
from baton.passes.graph.layout.engine import change_layouts
from baton.passes.graph.matching import CONVOLUTIONS
from baton.passes.host.callbacks import Callback, find_callback
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _channels_last(node: Node, target: Target, implementations: Callback) -> Call | None:
    if node.name not in CONVOLUTIONS:
        return None
    # A user's template was chosen, and perhaps tuned, for the layout that the call has now.
    constants = [producer(operand, "constant") is not None for operand in node.operands]
    if implementations(node, constants, target):
        return None
    space = spatial_axes(len(node.attrs.strides))
    return Call.of(node, data_layout=f"N{space}C", kernel_layout=f"{space}IO", out_layout="")


@register_pass(
    "relay-alter-layout",
    statistics={
        "altered": "Ops given another layout, or replaced by the hook",
        "transforms": "Layout transforms added",
    },
)
def alter_layout(
    rewriter: Rewriter,
    *,
    target: Target | None = HOST,
    hook: str | None = None,
    implementations: str | None = None,
) -> None:
    """Store tensors as the target's kernels want them.

    The callback `hook` is asked first for each operator, and may answer with a `Call`. With
    `target=none`, only its answers count, and the other ops follow by exactly Relay's rules.
    A call that `implementations` would lower, as in `relay-to-linalg`, keeps its layout.
    """
    ask, offered = find_callback(hook), find_callback(implementations)

    def choose(node: Node) -> Call | None:
        return ask(node) or (_channels_last(node, target, offered) if target else None)

    before = set(rewriter.nodes("layout_transform"))
    rewriter.count("altered", change_layouts(rewriter, choose, extended=target is not None))
    rewriter.count("transforms", len(set(rewriter.nodes("layout_transform")) - before))
