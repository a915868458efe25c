"""Groups stages into `baton.kernel` ops."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from mlir import ir

from baton.ir.dialect.types import flatten, map_leaves
from baton.ir.native import native
from baton.passes.codegen.emit.scope import inside, perform, with_regions
from baton.passes.linalg.procedure import PROCEDURE
from baton.passes.linalg.registry import Lowered

KERNEL = "baton.kernel"

SCHEDULE = "schedule"
"""The attribute of a kernel that brings its own schedule: a transform module, as text."""

UPSTREAM_ADVICE = "run relay-from-linalg and relay-to-linalg{upstream=true} first"
"""How any linalg gets the form of stages."""

HANDLE = "!transform.any_op"

_ALONE = (KERNEL, PROCEDURE, "func.call", "scf.if", "scf.while", "tensor.cast")
_SOURCES = ("linalg.fill", "tensor.empty", "tensor.from_elements", "tensor.reshape")


def schedule_text(lines: Iterable[str]) -> str:
    """A transform module with these lines as its body. `%root` is a handle to the kernel."""
    body = "".join(f"    {line}\n" for line in (*lines, "transform.yield"))
    return (
        "module attributes {transform.with_named_sequence} {\n"
        f"  transform.named_sequence @__transform_main(%root: {HANDLE} {{transform.readonly}}) {{\n"
        f"{body}  }}\n}}\n"
    )


def is_stage(op: ir.Operation) -> bool:
    return op.name in ("linalg.generic", "tensor.pad", PROCEDURE)


def as_one_kernel(lower: Callable[[], Lowered], schedule: str | None = None) -> Lowered:
    """Puts the stages that `lower` emits in a `baton.kernel`, if there are several.

    They are left ungrouped if one is a procedure or a kernel with a schedule, since those are
    always compiled alone.
    """
    draft, (block,) = with_regions(KERNEL, [], [], [])
    with inside(block):
        result = lower()
    ops = [op.operation for op in block]

    stages = [op for op in ops if is_stage(op)]
    on_sizes = [op for op in ops if not _gives_tensor(op)]
    cannot_join = any(op.name in _ALONE and _gives_tensor(op) for op in ops)
    # The plan works out sizes, and checks them, before it calls the kernel.
    results = {result for op in ops if _gives_tensor(op) for result in op.results}
    cannot_join |= any(not results.isdisjoint(op.operands) for op in on_sizes)
    moved = set(on_sizes if any(op.name != "arith.constant" for op in on_sizes) else ())
    is_loose = not schedule and (len(stages) < 2 or cannot_join)
    for op in ops:
        if is_loose or _is_table(op) or op in moved:
            op.move_before(draft)
    if not is_loose:
        result = _seal(block, result, schedule)
    draft.erase()
    return result


def unused_stages(block: ir.Block, result: Lowered) -> Iterator[ir.Operation]:
    """The block's stages that `result` does not need, and what only they do. Each is to be erased
    before the next is asked for."""
    kept = {tensor.value for tensor in flatten(result)}
    for op in reversed(native.ops_of(block)):
        is_used = any(each in kept or native.is_used(each) for each in op.results)
        if not is_used and (is_stage(op) or op.name in _SOURCES):
            yield op


def _gives_tensor(op: ir.Operation) -> bool:
    return any(isinstance(result.type, ir.RankedTensorType) for result in op.results)


def _is_table(op: ir.Operation) -> bool:
    return op.name == "arith.constant" and isinstance(op.result.type, ir.RankedTensorType)


def _seal(block: ir.Block, result: Lowered, schedule: str | None) -> Lowered:
    defined = {value for op in block for value in op.results}
    escaping = list(dict.fromkeys(t.value for t in flatten(result) if t.value in defined))
    with inside(block):
        perform("baton.yield", *escaping)
    kernel = ir.Operation.create(KERNEL, [v.type for v in escaping], regions=1)
    block.append_to(kernel.regions[0])
    if schedule:
        kernel.attributes[SCHEDULE] = ir.StringAttr.get(schedule)
    outer = dict(zip(escaping, kernel.results, strict=True))
    return map_leaves(lambda x: replace(x, value=outer.get(x.value, x.value)), result)
