"""One rewrite, `power(x, 2)` to `multiply(x, x)`, written as a pass in both of the two ways."""

from baton import relay
from baton.ir.dialect import constant_value, ops
from baton.passes import Rewriter, register_pass


@register_pass("square-on-ops")
def square_on_ops(rewriter: Rewriter) -> None:
    """Spell a square as a product."""
    for node in rewriter.nodes("power"):
        base, exponent = node.operands
        known = constant_value(exponent)
        # An exponent of a higher rank may broadcast the base, which a product would not.
        if known is not None and known.shape == () and known == 2:
            with rewriter.at(node):
                rewriter.replace(node, ops.multiply(base, base))


class Square(relay.ExprMutator):
    def visit_call(self, call: relay.Call) -> relay.Expr:
        call = super().visit_call(call)
        if call.op == relay.op.get("power"):
            base, exponent = call.args
            is_scalar = isinstance(exponent, relay.Constant) and exponent.data.shape == ()
            if is_scalar and exponent.data.numpy() == 2:
                return base * base
        return call


@relay.transform.function_pass(opt_level=1, name="square-on-exprs")
def square_on_exprs(func: relay.Function, mod: object, ctx: object) -> relay.Function:
    """Spell a square as a product."""
    return Square().visit(func)
