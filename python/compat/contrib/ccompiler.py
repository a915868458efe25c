"""`relay.ext.ccompiler`, the example of a code generator.

TVM's writes C. This one has Baton compile the function by itself, so it needs no C compiler.
"""

from baton.driver import compile
from baton.errors import UnsupportedError
from baton.expr.module import IRModule
from baton.expr.nodes import Function, Var
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order
from baton.expr.variables import instantiate
from baton.passes.host.callbacks import register_callback
from baton.runtime.module import Module
from baton.target import Target

OPERATORS = ("add", "subtract", "multiply")


@register_callback("relay.ext.ccompiler")
def generate(function: Function) -> Module:
    if others := set(map(operator_name, post_order(function))) - {None, *OPERATORS}:
        listed = ", ".join(sorted(map(str, others)))
        raise UnsupportedError(f"it has only {', '.join(OPERATORS)}, and not {listed}")
    # A model takes its inputs by name, and the function's own names may repeat.
    params = [Var(f"x{i}", each.checked_type) for i, each in enumerate(function.params)]
    module = IRModule.from_expr(Function(params, instantiate(function, params)))
    current = Target.current()
    target = current.compiler_text if current and current.kind.name == "llvm" else "llvm"
    return Module(compile(module, target=target))
