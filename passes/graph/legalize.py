"""Lets a hook spell operators in terms of others.

`hook(node)` builds the replacement and returns its value, or returns None to keep the op. Both of
Baton's back ends take every operator, so there are no built-in rules.
"""

from baton.passes.graph.matching import checked_replacement, erasing_leftovers, is_call
from baton.passes.host.callbacks import find_callback
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


@register_pass("relay-legalize")
def legalize(rewriter: Rewriter, *, hook: str | None = None) -> None:
    """Replace each operator by what the callback `hook` builds for it."""
    replacement_for = find_callback(hook)
    with erasing_leftovers(rewriter):
        for node in (x for x in rewriter.nodes() if is_call(x) or x.name == "custom"):
            with rewriter.at(node):
                value = replacement_for(node)
                if value is not None and value != node.result:
                    rewriter.replace(node, checked_replacement(node, value))
