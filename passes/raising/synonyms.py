"""Replaces ops of the index and bufferization dialects by the plainer ones that mean the same."""

from mlir import ir
from mlir.dialects import arith, func

from baton.ir.native import native
from baton.passes.codegen.emit.scope import before, create
from baton.passes.graph.matching import is_tensor
from baton.passes.host.rewriter import Rewriter, located

_ARITH = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{
        name + sign: f"{name}{sign}i"
        for name in ("div", "rem", "ceildiv", "max", "min", "shr")
        for sign in "su"
    },
    "floordivs": "floordivsi",
    "casts": "index_cast",
    "castu": "index_castui",
    "constant": "constant",
    "bool.constant": "constant",
}


def replace_synonyms(rewriter: Rewriter, function: func.FuncOp) -> None:
    for prefix in ("index.", "bufferization."):
        for op in native.find_ops(function.operation, prefix, []):
            with before(op), located(op.location):
                if (value := _synonym(op)) is not None:
                    rewriter.replace(op, value)


def _synonym(op: ir.Operation) -> ir.Value | None:
    dialect, _, name = op.name.partition(".")
    attributes = {each.name: each.attr for each in op.attributes}
    if dialect == "index" and name in _ARITH:
        return create(f"arith.{_ARITH[name]}", op.result.type, *op.operands, **attributes)
    if op.name == "index.cmp":
        predicate = str(attributes["pred"]).split()[-1].removesuffix(">")
        return arith.cmpi(arith.CmpIPredicate[predicate], *op.operands)
    if name == "materialize_in_destination" and is_tensor(op.operands[1]):
        return op.operands[0]
    if name == "alloc_tensor":
        extents, has_copy, _ = attributes["operandSegmentSizes"]
        given = list(op.operands)
        return given[0] if has_copy else create("tensor.empty", op.result.type, *given[:extents])
    return None
