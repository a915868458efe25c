"""Makes each kernel a private function on tensors. Equal kernels become one function.

A kernel is a single stage, or a `baton.kernel` of several. The caller keeps only calls, reshapes,
branches, loops and arithmetic on sizes, and later becomes the plan. A call's first operands are the
kernel's sizes. Its last are the dynamic extents of its results, so that the plan can allocate them.
"""

import hashlib
from collections.abc import Hashable

from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, shape_of
from baton.ir.index import Idx
from baton.ir.module import functions
from baton.ir.native import native
from baton.ir.sizes import Sizes
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.scope import before, create, inside
from baton.passes.codegen.kernels.kernel_sizes import KERNEL_SIZES, CallSizes
from baton.passes.codegen.kernels.records import Record, set_record
from baton.passes.codegen.kernels.shapes import INDEX_ARITHMETIC, Shapes, defining_op, is_tensor
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.linalg.kernels import KERNEL, UPSTREAM_ADVICE, is_stage
from baton.passes.linalg.kernels_to_scf import kernels_from_scf

_CHEAP = ("tensor.empty", "linalg.fill", "tensor.from_elements")
_PURE = (
    *_CHEAP,
    "arith.constant",
    "tensor.reshape",
    "tensor.cast",
    "tensor.dim",
    *INDEX_ARITHMETIC,
)


def kernel_functions(root: ir.Operation) -> dict[str, func.FuncOp]:
    """The outlined kernels, by name. Each is marked by the attribute `baton.kernel`."""
    return {each.name.value: each for each in functions(root) if KERNEL in each.attributes}


def _is_copied(value: ir.Value) -> bool:
    """Whether the op that defines `value` is cloned into the kernel, not passed to it."""
    if defining_op(value, "arith.constant"):
        return not is_tensor(value)
    return defining_op(value, *_CHEAP) is not None


def _gather_inputs(op: ir.Operation, copied: list[ir.Value], passed: list[ir.Value]) -> None:
    for value in native.structure_of([op])[1]:
        if value in copied or value in passed:
            continue
        if _is_copied(value):
            _gather_inputs(value.owner.operation, copied, passed)
            copied.append(value)
        else:
            passed.append(value)


class _Outliner:
    def __init__(self, rewriter: Rewriter) -> None:
        self.rewriter = rewriter
        self.names = set(kernel_functions(rewriter.root))
        self._measured: dict[Hashable, ir.Value] = {}
        self._by_structure: dict[Hashable, str] = {}

    def outline_function(self, function: func.FuncOp) -> None:
        body, self._measured = function.entry_block, {}
        shapes = Shapes(body, Sizes.of(function))
        with ir.InsertionPoint.at_block_begin(body):
            self._start = create("builtin.unrealized_conversion_cast", ir.IndexType.get()).owner
        self.outline_block(body, shapes)
        self._start.erase()

    def _size(self, formula: Idx, shapes: Shapes) -> ir.Value:
        """Emits a size. If the inputs' extents decide it, that is once, at the function's start."""
        if not shapes.sizes.is_measured(formula):
            return index_value(formula)
        with before(self._start, self._measured):
            return index_value(formula)

    def outline_block(self, block: ir.Block, shapes: Shapes) -> None:
        # In reverse, so that erasing a dead kernel also exposes the ops that only it used.
        for op in reversed(native.ops_of(block)):
            is_used = any(map(native.is_used, op.results))
            is_kernel = op.name == KERNEL or is_stage(op)
            if not is_used and (op.name in _PURE or is_kernel):
                self.rewriter.erase(op)
            elif is_kernel:
                with self.rewriter.at(op):
                    self._outline(op, shapes)
            elif op.name.startswith("linalg."):
                with self.rewriter.at(op):
                    raise UnsupportedError(f"{op.name} cannot be compiled; {UPSTREAM_ADVICE}")
            else:
                for region in op.regions:
                    for inner in region.blocks:
                        self.outline_block(inner, shapes)

    def _outline(self, op: ir.Operation, shapes: Shapes) -> None:
        copied: list[ir.Value] = []
        passed: list[ir.Value] = []
        _gather_inputs(op, copied, passed)
        sizes = CallSizes(shapes, passed)
        extents = [
            self._size(extent, shapes)
            for result in op.results
            for extent, typed in zip(shapes.of(result), shape_of(result), strict=True)
            if typed == DYNAMIC
        ]
        operands = [*(self._size(x, shapes) for x in sizes.values), *passed, *extents]
        # A back end may rearrange constant operands, so which they are is part of the content.
        constants = [defining_op(operand, "arith.constant") is not None for operand in operands]
        structure, _ = native.structure_of([*(value.owner for value in copied), op])
        record = sizes.describe()
        if (key := (structure, repr(record), *constants)) not in self._by_structure:
            function = self._define(op, copied, passed, operands, record)
            self._by_structure[key] = self._name(function, constants)
        types = [result.type for result in op.results]
        self.rewriter.replace(op, *func.CallOp(types, self._by_structure[key], operands).results)

    def _define(
        self,
        op: ir.Operation,
        copied: list[ir.Value],
        passed: list[ir.Value],
        operands: list[ir.Value],
        sizes: Record | None,
    ) -> func.FuncOp:
        with ir.InsertionPoint(self.rewriter.root.regions[0].blocks[0]):
            signature = [x.type for x in operands], [x.type for x in op.results]
            function = func.FuncOp("kernel", signature, visibility="private")
        function.attributes[KERNEL] = ir.UnitAttr.get()
        if sizes:
            set_record(function, KERNEL_SIZES, sizes)
        with inside(block := function.add_entry_block(), isolated=True):
            copies = [value.owner.operation.clone().result for value in copied]
            body = op.clone().operation
            func.ReturnOp(list(body.results))
        parameters = list(block.arguments)[len(sizes["sizes"]) if sizes else 0 :]
        for old, new in zip((*copied, *passed), (*copies, *parameters), strict=False):
            native.replace_uses_in(old, new, function.operation)
        return function

    def _name(self, function: func.FuncOp, constants: list[bool]) -> str:
        """Names a kernel by a hash of its content. A duplicate is erased, and shares the name."""
        text = function.operation.get_asm(use_local_scope=True, assume_verified=True)
        content = f"{text}{constants}"
        name = "kernel_" + hashlib.sha256(content.encode()).hexdigest()[:16]
        if name in self.names:
            self.rewriter.erase(function)
        else:
            self.names.add(name)
            function.attributes["sym_name"] = ir.StringAttr.get(name)
        return name


def require_module(rewriter: Rewriter) -> None:
    if rewriter.root.name != "builtin.module":
        raise UnsupportedError("this pass adds functions, so it must run on a module")


@register_pass("relay-outline-kernels", dialects=["arith", "func", "tensor"])
def outline_kernels(rewriter: Rewriter) -> None:
    """Make each kernel of linalg stages a function, and equal kernels one function."""
    require_module(rewriter)
    kernels_from_scf(rewriter)
    outliner = _Outliner(rewriter)
    for function in functions(rewriter.root):
        if len(function.body.blocks) > 1 or function.operation.parent != rewriter.root:
            with rewriter.at(function):
                raise UnsupportedError("a function must have one block, and be in the top module")
        if KERNEL not in function.attributes:
            outliner.outline_function(function)
