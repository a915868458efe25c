"""Marks where a quantized graph is to store its values in the input dtype.

A chain is a convolution with the constant adds, relus, clips and maximum pools after it. It is
closed, by `stop_fusion(cast_hint(...))`, before anything else reads it.
"""

from dataclasses import dataclass
from typing import Any

from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.quantize.simulated.config import QConfig
from baton.passes.quantize.simulated.forward import Forward, apply, called_on, each_entry


@dataclass(frozen=True)
class _Chain:
    end: Expr


class _Partitioner(Forward[_Chain]):
    def __init__(self, dtype: str) -> None:
        super().__init__()
        self._dtype = dtype

    def settle(self, held: _Chain) -> Expr:
        hint = apply("annotation.cast_hint", held.end, dtype=self._dtype)
        return apply("annotation.stop_fusion", hint)

    def visit(self, call: Call, args: list[Any]) -> Expr | _Chain | None:
        name, are_open = call.op.name, [isinstance(arg, _Chain) for arg in args]
        if name == "nn.global_avg_pool2d" and not are_open[0]:
            return called_on(call, [self.plain(_Chain(args[0]))])
        continues = name in ("nn.relu", "clip", "nn.max_pool2d") or (
            name == "add" and self.is_constant(call.args[1]) and not are_open[-1]
        )
        if continues and are_open[0]:
            return _Chain(called_on(call, [args[0].end, *args[1:]]))
        starts = {"nn.conv2d": True, "add": all(are_open), "multiply": any(are_open)}.get(name)
        return _Chain(called_on(call, list(map(self.plain, args)))) if starts else None


@register_expr_pass("relay-quantize-partition")
def partition(module: IRModule, *, dtype_input: str = "int8") -> IRModule:
    """Close each convolution's chain of ops with a cast hint and a barrier to fusion."""
    dtype = QConfig(dtype_input=dtype_input).dtype_input
    return each_entry(module, lambda function: _Partitioner(dtype).run(function))
