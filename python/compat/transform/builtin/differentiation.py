"""Gradients, and the passes that go with them."""

from baton.errors import OptionError
from baton.expr.module import IRModule
from baton.expr.nodes import Expr, Function
from baton.passes.gradient.first_order import first_order_gradient, first_order_gradients
from baton.passes.gradient.higher_order import higher_order_gradient
from baton.passes.language.functions import typed_function
from baton.passes.language.lazy_gradient_init import lazy_gradient_init
from baton.transform.builtin.table import built_in, expr_pass
from baton.transform.passes import ExprFunctionPass, Pass, PassInfo

__all__ = ["FirstOrderGradient", "LazyGradientInit", "gradient"]


def gradient(expr: Expr, mod: IRModule | None = None, mode: str = "higher_order") -> Function:
    """`fn (X...) -> R` as an untyped `fn (X...) -> (R, (X...))`: its result, and its gradients.

    `higher_order` takes the whole language, and adds to `mod` what the result calls. For a tuple
    it differentiates the first tensor. `first_order` takes straight-line code, gives lets without
    refs, and for a tuple differentiates the sum of all tensors.
    """
    if mode == "higher_order":
        return higher_order_gradient(typed_function(expr, mod, "gradient"), mod)
    if mode != "first_order":
        raise OptionError(f"the mode must be first_order or higher_order, not {mode!r}")
    if mod is not None:
        raise OptionError("a first-order gradient takes no module; see FirstOrderGradient")
    return first_order_gradient(typed_function(expr, None, "gradient"))


@built_in
def FirstOrderGradient() -> Pass:
    """Replace each global function by its first-order gradient."""
    return expr_pass(PassInfo(0, "FirstOrderGradient"), first_order_gradients)


@built_in
def LazyGradientInit() -> Pass:
    """Build tensors of zeros and of ones only where their elements are needed."""
    return expr_pass(PassInfo(2, "LazyGradientInit"), lazy_gradient_init, ExprFunctionPass)
