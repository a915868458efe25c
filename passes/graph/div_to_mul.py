"""Turns a division by a float constant into a multiplication by its reciprocal.

That may change a result's last bit. A division stays if any element of the constant is zero, or has
a reciprocal that is not a normal number of its dtype.
"""

from baton.ir.dialect import constant_value, ops
from baton.ir.dialect.types import is_float
from baton.ir.meaning.registry import widened
from baton.passes.graph.magnitudes import Magnitudes
from baton.passes.graph.matching import with_type
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


@register_pass("relay-div-to-mul")
def div_to_mul(rewriter: Rewriter) -> None:
    """Multiply by a float constant's reciprocal, in place of dividing by it."""
    for node in rewriter.nodes("divide"):
        divisor = constant_value(node.operands[1])
        if divisor is None or not is_float(divisor.dtype) or not divisor.all():
            continue
        if Magnitudes.of(divisor).inverse().are_normal(divisor.dtype):
            with rewriter.at(node):
                reciprocal = ops.constant(1 / widened(divisor), divisor.dtype)
                product = ops.multiply(node.operands[0], reciprocal)
                rewriter.replace(node, with_type(product, node.result.type))
