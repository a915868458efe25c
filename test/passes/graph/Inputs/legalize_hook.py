from baton.ir.dialect import ops
from baton.passes.host.callbacks import register_callback


@register_callback("without-subtract")
def without_subtract(node):
    if node.name != "subtract":
        return None
    left, right = node.operands
    return ops.add(left, ops.negative(right))
