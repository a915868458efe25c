"""Makes vector loads and stores of bools use a byte for each, as their arrays do.

Upstream lowers them to accesses of `vector<Nxi1>`, which LLVM packs into bits.
"""

from mlir import ir

from baton.ir.native import native


def store_bools_as_bytes(module: ir.Module) -> None:
    """Rewrites the vector loads and stores of bools in a module of the LLVM dialect."""
    for op in [each.operation for each in native.find_ops(module.operation, "llvm.", [])]:
        if op.name in ("llvm.store", "llvm.intr.masked.store") and _are_bools(op.operands[0]):
            _widen_operand(op, 0)
        elif op.name in ("llvm.load", "llvm.intr.masked.load") and _are_bools(op.result):
            # After the address and the mask comes what the masked lanes give.
            if len(op.operands) == 3:
                _widen_operand(op, 2)
            with ir.InsertionPoint(op):
                attributes = {each.name: each.attr for each in op.attributes}
                wide = ir.Operation.create(op.name, [_bytes(op.result)], [*op.operands], attributes)
                narrow = ir.Operation.create("llvm.trunc", [op.result.type], [wide.result])
            op.result.replace_all_uses_with(narrow.result)
            op.erase()


def _are_bools(value: ir.Value) -> bool:
    return isinstance(value.type, ir.VectorType) and str(value.type.element_type) == "i1"


def _bytes(like: ir.Value) -> ir.Type:
    return ir.VectorType.get(like.type.shape, ir.IntegerType.get_signless(8))


def _widen_operand(op: ir.Operation, position: int) -> None:
    bools = op.operands[position]
    with ir.InsertionPoint(op):
        op.operands[position] = ir.Operation.create("llvm.zext", [_bytes(bools)], [bools]).result
