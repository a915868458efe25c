"""Calls the code generator, `relay.ext.NAME`, that a user has registered for a `Compiler`."""

from mlir import ir

from baton.expr.equality import structural_equal
from baton.expr.from_dialect import ExprReader
from baton.expr.nodes import Call, Function, Var, typed
from baton.expr.type_conversion import type_from_dialect
from baton.offload import CompiledRegion, Region
from baton.offload.registry import GENERATED
from baton.passes.host.callbacks import CALLBACKS


def has_generator(compiler: str) -> bool:
    return f"{GENERATED}.{compiler}" in CALLBACKS


class Generators:
    """Good for one run of one pass, in which it generates each function once."""

    def __init__(self) -> None:
        self._done: dict[tuple[str, str], list[tuple[Function, CompiledRegion]]] = {}

    def compile(self, compiler: str, region: Region, holder: ir.Operation) -> CompiledRegion:
        """`holder` is a function or a group, which no longer has the attribute `Compiler`."""
        # It brings in the runtime, which few passes need.
        from baton.offload.generated import package

        function = _as_function(holder).with_attr("global_symbol", region.name)
        # The dialect has a copy of an inline function for each of its calls.
        namesakes = self._done.setdefault((compiler, region.name), [])
        for earlier, compiled in namesakes:
            if structural_equal(earlier, function):
                return compiled
        name = f"{GENERATED}.{compiler}"
        namesakes.append((function, package(name, region, CALLBACKS[name](function))))
        return namesakes[-1][1]


def _as_function(holder: ir.Operation) -> Function:
    reader = ExprReader({})
    if holder.name == "func.func":
        return reader.read_global(holder.opview)
    for operand in holder.operands:
        type_ = type_from_dialect(operand.type)
        reader.exprs[operand] = typed(Var("operand", type_), type_)
    reader.read_op(holder)
    call = reader.exprs[holder.result]
    assert isinstance(call, Call)
    return call.op
