"""Runs a kernel as its own transform-dialect schedule says, in place of a template.

Upstream passes do the work, in a context apart: the schedule, bufferization, and the lowering to
the LLVM dialect. Each outermost `scf.forall` becomes a launch whose jobs are its iterations, and
what lies between two of them becomes a launch of one job.
"""

import itertools
import math
from collections.abc import Sequence
from functools import partial

from mlir import ir
from mlir.dialects import arith, linalg
from mlir.dialects.transform import interpreter

from baton.errors import CompileError, UnsupportedError
from baton.ir.dialect import users
from baton.ir.dialect.types import element_dtype
from baton.ir.module import describe_failure, functions, parse_module
from baton.ir.native import native
from baton.passes.codegen.cpu.bool_vectors import store_bools_as_bytes
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.vector_obstacles import obstacles
from baton.passes.codegen.emit import Idx, delinearize, number
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.scope import inside, integer_attribute, perform
from baton.passes.codegen.kernels.calls import CalledKernel
from baton.passes.codegen.kernels.generated_module import PART_OF, GeneratedModule
from baton.passes.codegen.kernels.stages import Array
from baton.passes.codegen.kernels.statements import Position
from baton.passes.host.manager import run_pipeline
from baton.passes.linalg.kernels import HANDLE, SCHEDULE, schedule_text

_TO_BUFFERS = (
    "canonicalize",
    "cse",
    # Keeps a vectorised tile's sums in registers.
    "loop-invariant-subset-hoisting",
    "canonicalize",
    "empty-tensor-to-alloc-tensor",
    "one-shot-bufferize{bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map}",
    "cse",
    "canonicalize",
    "buffer-results-to-out-params{hoist-static-allocs}",
)
_SUM_WHOLE_VECTORS = "func.func(lower-vector-multi-reduction{lowering-strategy=inner-parallel})"
_TO_LOOPS = (
    "scf-forall-to-for",
    "convert-linalg-to-loops",
    "func.func(lower-vector-multi-reduction{lowering-strategy=inner-reduction},lower-vector-mask)",
)
_TO_LLVM = (
    "expand-strided-metadata",
    "lower-affine",
    "canonicalize",
    "convert-scf-to-cf",
    "convert-vector-to-llvm",
    "convert-math-to-llvm",
    "convert-func-to-llvm{use-bare-ptr-memref-call-conv}",
    "finalize-memref-to-llvm",
    "convert-arith-to-llvm",
    "convert-cf-to-llvm",
    "convert-ub-to-llvm",
    "reconcile-unrealized-casts",
)

# These patterns have no pass.
_SIMPLER_TRANSFERS = (
    '%function = transform.structured.match ops{["func.func"]} in %root',
    f"  : ({HANDLE}) -> {HANDLE}",
    "transform.apply_patterns to %function {",
    "  transform.apply_patterns.vector.transfer_permutation_patterns",
    "  transform.apply_patterns.vector.cast_away_vector_leading_one_dim",
    f"}} : {HANDLE}",
)

# Marks a loop with the factor by which to unroll it, or with 0 if it is to stay.
_UNROLL = "baton.unroll"

_NEUTRAL = {"#vector.kind<maximumf>": -math.inf, "#vector.kind<minimumf>": math.inf}


def schedule_of(called: CalledKernel) -> str | None:
    ops = (op for op in called.function.entry_block if SCHEDULE in op.attributes)
    return next((op.attributes[SCHEDULE].value for op in ops), None)


def scheduled_launches(
    generated: GeneratedModule, called: CalledKernel, workspace: CpuWorkspace, schedule: str
) -> list[CpuLaunch]:
    module = parse_module(called.function.operation.get_asm(use_local_scope=True))
    with module.context, ir.Location.unknown():
        _inline_region(module)
        _apply(module, schedule)
        run_pipeline(module, ",".join(_TO_BUFFERS))
        _apply(module, schedule_text(_SIMPLER_TRANSFERS))
        (function,) = functions(module)
        kernel = workspace.kernel
        operands = [each for each in kernel.parameters if isinstance(each, Array)]
        arrays = [*operands, *kernel.results, *_take_buffers(function, workspace)]
        _allow_contraction(function)
        _unmask_extremes(function)
        jobs = _split_into_launches(function, called.name)
        run_pipeline(module, "canonicalize")
        if all(map(_has_more_sums_than_terms, _named(module, "vector.multi_reduction"))):
            run_pipeline(module, _SUM_WHOLE_VECTORS)
        run_pipeline(module, ",".join(_TO_LOOPS))
        _lower_transfers(module)
        run_pipeline(module, "fold-memref-alias-ops")
        # A view may have hidden a last axis of extent 1, and a transfer is now along another.
        _lower_transfers(module)
        run_pipeline(module, ",".join(_TO_LLVM))
        store_bools_as_bytes(module)
    _check_lowered(module)

    lowered = ir.Module.parse(str(module))
    for op in list(lowered.body):
        op.attributes[PART_OF] = ir.StringAttr.get(called.name)
        generated.module.regions[0].blocks[0].append(op)
    work = sum(array.typical_bytes for array in arrays)
    return [
        CpuLaunch("scheduled", count, work / count, partial(_call, name, arrays))
        for name, count in jobs.items()
    ]


def _call(
    name: str, arrays: Sequence[Array], thread: CpuThread, _origin: Position, job: Idx
) -> None:
    operands = [*(thread.pointers[array].value for array in arrays), number(job).value]
    perform("llvm.call", *operands, callee=ir.FlatSymbolRefAttr.get(name))


def _inline_region(module: ir.Module) -> None:
    (function,) = functions(module)
    # Only a public function's arguments are left alone by every pass.
    del function.attributes["sym_visibility"]
    (region,) = (op for op in function.entry_block if SCHEDULE in op.attributes)
    *body, terminator = list(region.regions[0].blocks[0])
    for op in body:
        op.move_before(region)
    for result, value in zip(region.results, terminator.operands, strict=True):
        result.replace_all_uses_with(value)
    region.erase()


def _apply(module: ir.Module, schedule: str) -> None:
    script = parse_module(schedule, module.context)
    table = ir.SymbolTable(script.operation)
    if "__transform_main" not in table:
        raise CompileError("a schedule must have a sequence named @__transform_main")
    try:
        interpreter.apply_named_sequence(module, table["__transform_main"], script)
        module.operation.verify()
    except ValueError as error:
        raise CompileError(f"the schedule failed: {_explain(module, schedule, error)}") from None
    except ir.MLIRError as error:
        raise CompileError(f"the schedule failed: {describe_failure(error)}") from None


def _explain(module: ir.Module, schedule: str, error: ValueError) -> str:
    """The transform interpreter's report, or the cause if it says only that vectorising failed."""
    report = " ".join(str(error).split())
    for op in native.find_ops(module.operation, "linalg.generic", []):
        is_refused = f"{op.location}: Attempted to vectorize" in report
        if is_refused and (causes := list(obstacles(op, schedule))):
            results = ", ".join(str(result.type) for result in op.results)
            return f"cannot vectorise the stage that gives {results}: {'; '.join(causes)}"
    return report[:400]


def _named(root: ir.OpView | ir.Module, name: str) -> list[ir.Operation]:
    return native.find_ops(root.operation, name, [], [name])


def _has_more_sums_than_terms(reduction: ir.Operation) -> bool:
    source, result = reduction.operands[0].type, reduction.result.type
    sums = math.prod(result.shape) if isinstance(result, ir.VectorType) else 1
    return sums * sums >= math.prod(source.shape) and reduction.parent.name != "vector.mask"


def _add_argument(function: ir.OpView, type_: ir.Type) -> ir.Value:
    signature = ir.FunctionType.get([*function.type.inputs, type_], [])
    function.attributes["function_type"] = ir.TypeAttr.get(signature)
    return function.entry_block.add_argument(type_, ir.Location.current)


def _take_buffers(function: ir.OpView, workspace: CpuWorkspace) -> list[Array]:
    """Makes each allocation an argument, in the kernel's working memory, and each copy a loop."""
    arrays = []
    for op in _named(function, "memref.alloc"):
        type_ = op.result.type
        if not type_.has_static_shape:
            raise UnsupportedError("the schedule needs a buffer whose size is not fixed")
        array = Array(tuple(type_.shape), element_dtype(type_.element_type))
        arrays.append(workspace.reserve(array, is_private=op.parent.name != "func.func"))
        op.result.replace_all_uses_with(_add_argument(function, type_))
        op.erase()
    # A strided copy would be lowered to a call of a library that an artifact does not have.
    for op in _named(function, "memref.copy"):
        with ir.InsertionPoint(op):
            linalg.copy(op.operands[0], outs=[op.operands[1]])
        op.erase()
    return arrays


def _allow_contraction(function: ir.OpView) -> None:
    """Lets LLVM form FMAs. Upstream vectorises only separate multiplies and adds."""
    for op in (*_named(function, "arith.mulf"), *_named(function, "arith.addf")):
        op.attributes["fastmath"] = ir.Attribute.parse("#arith.fastmath<contract>")


def _unmask_extremes(function: ir.OpView) -> None:
    """Fills the masked lanes of a maximum or a minimum with infinity, and drops the mask.

    MLIR 19 would fill them with a finite number, which for a maximum is nearly 0.
    """
    for op in _named(function, "vector.multi_reduction"):
        masked, neutral = op.parent, _NEUTRAL.get(str(op.attributes["kind"]))
        if masked.name != "vector.mask" or neutral is None:
            continue
        source = op.operands[0]
        element = ir.FloatAttr.get(source.type.element_type, neutral)
        with ir.InsertionPoint(masked):
            filling = arith.constant(
                source.type, ir.DenseElementsAttr.get_splat(source.type, element)
            )
            op.operands[0] = arith.select(masked.operands[0], source, filling)
        op.move_before(masked)
        masked.result.replace_all_uses_with(op.result)
        masked.erase()


def _actions(function: ir.OpView) -> list[list[ir.Operation]]:
    """The top-level ops that may write memory, grouped into a list for each launch."""
    *ops, _ = (op.operation for op in function.entry_block)
    acting = [op for op in ops if len(op.regions) or not len(op.results)]
    runs = itertools.groupby(acting, lambda op: id(op) if op.name == "scf.forall" else 0)
    return [list(run) for _, run in runs]


def _split_into_launches(function: ir.OpView, stem: str) -> dict[str, int]:
    """Replaces the function by one for each launch, and gives their names and numbers of jobs."""
    _add_argument(function, ir.IndexType.get())
    jobs = {}
    for launch in range(len(_actions(function))):
        copy = function.operation.clone(ir.InsertionPoint(function)).operation.opview
        name = f"{stem}_part{launch}"
        copy.attributes["sym_name"] = ir.StringAttr.get(name)
        actions = _actions(copy)
        own = actions.pop(launch)[0]
        for op in reversed([op for run in actions for op in run]):
            if not any(map(users, op.results)):
                op.erase()
        jobs[name] = _run_one_job(own, copy.arguments[-1]) if own.name == "scf.forall" else 1
    function.erase()
    return jobs


def _run_one_job(forall: ir.Operation, job: ir.Value) -> int:
    starts, stops, steps = (
        list(forall.attributes[f"static{part}"]) for part in ("LowerBound", "UpperBound", "Step")
    )
    if len(forall.operands):
        raise UnsupportedError("an outermost parallel loop must have fixed bounds")
    ranges = list(map(range, starts, stops, steps))
    count, block = math.prod(map(len, ranges)), forall.regions[0].blocks[0]
    with inside(block, isolated=True), ir.InsertionPoint(forall):
        index = delinearize(as_index(job, 0, count - 1), [len(each) for each in ranges])
        for argument, each, along in zip(block.arguments, ranges, index, strict=True):
            argument.replace_all_uses_with(index_value(each.start + along * each.step))
    for op in list(block)[:-1]:
        op.move_before(forall)
    forall.erase()
    return count


def _lower_transfers(module: ir.Module) -> None:
    """Lowers vector transfers, and unrolls the loops over lanes that strided ones become."""
    for loop in _named(module, "scf.for"):
        loop.attributes[_UNROLL] = integer_attribute(0)
    run_pipeline(module, "convert-vector-to-scf{full-unroll}")
    counts = set()
    for loop in _named(module, "scf.for"):
        if _UNROLL not in loop.attributes:
            loop.attributes[_UNROLL] = integer_attribute(
                loop.operands[1].owner.attributes["value"].value
            )
            counts.add(loop.attributes[_UNROLL].value)
    steps = (
        f"%loops{n} = transform.structured.match attributes {{{_UNROLL} = {n}}} in %root "
        f": ({HANDLE}) -> {HANDLE}\ntransform.loop.unroll %loops{n} {{factor = {n}}} : {HANDLE}"
        for n in sorted(counts)
    )
    _apply(module, schedule_text(steps))


def _check_lowered(module: ir.Module) -> None:
    names = {op.operation.name for op in native.find_ops(module.operation, "", [])}
    if left := sorted(name for name in names if not name.startswith("llvm.")):
        raise UnsupportedError(f"the schedule leaves ops that cannot be lowered: {', '.join(left)}")
