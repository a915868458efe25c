"""Replaces each `baton.kernel` and `baton.procedure` with an `scf.execute_region`.

The result of `relay-to-linalg` then has only upstream's ops, so any MLIR tool can read and lower
it. Baton still compiles that form, which is also what earlier releases wrote, but `canonicalize`
inlines such regions, and so undoes their fusion. Blobs of bools become dense constants.
"""

from mlir import ir

from baton.ir.dialect import read_elements
from baton.ir.native import native
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.linalg.kernels import KERNEL, SCHEDULE
from baton.passes.linalg.procedure import PROCEDURE

_REGION = "scf.execute_region"
_REGION_SCHEDULE = "baton.schedule"


@register_pass("relay-kernels-to-scf", dialects=["scf"])
def kernels_to_scf(rewriter: Rewriter) -> None:
    """Replace kernels and procedures with upstream's `scf.execute_region`."""
    for op in native.find_ops(rewriter.root, PROCEDURE, []):
        _move_body(rewriter, op.operation, _REGION, {PROCEDURE: ir.UnitAttr.get()})
    for op in native.find_ops(rewriter.root, KERNEL, []):
        schedule = {_REGION_SCHEDULE: op.attributes[SCHEDULE]} if SCHEDULE in op.attributes else {}
        _move_body(rewriter, op.operation, _REGION, schedule)
    _inline_bool_blobs(rewriter.root)


def kernels_from_scf(rewriter: Rewriter) -> None:
    """The inverse of the pass. A region that is not marked as a procedure is a kernel."""
    for op in native.find_ops(rewriter.root, _REGION, [_REGION, KERNEL, PROCEDURE]):
        gives_tensors = all(isinstance(each, ir.RankedTensorType) for each in op.results.types)
        if len(op.regions[0].blocks) == 1 and gives_tensors:
            old = op.attributes
            schedule = {SCHEDULE: old[_REGION_SCHEDULE]} if _REGION_SCHEDULE in old else {}
            _move_body(rewriter, op.operation, PROCEDURE if PROCEDURE in old else KERNEL, schedule)


def _inline_bool_blobs(root: ir.Operation) -> None:
    """Makes constants of `i1` dense, since upstream cannot translate a blob of them to LLVM IR."""
    for op in native.find_ops(root, "arith.constant", []):
        elements = op.attributes["value"]
        if not ir.DenseResourceElementsAttr.isinstance(elements):
            continue
        if elements.type.element_type == ir.IntegerType.get_signless(1):
            op.attributes["value"] = native.create_dense(elements.type, read_elements(elements))


def _move_body(
    rewriter: Rewriter, op: ir.Operation, name: str, attributes: dict[str, ir.Attribute]
) -> None:
    """Replaces `op` with an op called `name` that has the same body."""
    block = op.regions[0].blocks[0]
    terminator = native.last_op(block)
    with rewriter.at(op):
        new = ir.Operation.create(name, [x.type for x in op.results], [], attributes, regions=1)
        with ir.InsertionPoint(terminator):
            dialect = name.partition(".")[0]
            ir.Operation.create(f"{dialect}.yield", [], list(terminator.operands))
    rewriter.erase(terminator)
    block.append_to(new.regions[0])
    rewriter.replace(op, *new.results)
