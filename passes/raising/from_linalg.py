"""Raises linalg and the tensor dialect to relay ops, which graph passes can then optimise and fuse.

An op is raised only if relay ops mean just the same. Any other stays, to be compiled on its own.
So, as a rule, do Baton's kernels, which are grouped already. Named ops are generalized first, so
that one rule finds every product, convolution or pool, whatever it is called. Extents that an op
needs to be equal become guards.
"""

import operator
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from mlir import ir
from mlir.dialects import func

from baton.errors import ModelError, UnsupportedError
from baton.ir.dialect import Node
from baton.ir.dialect.node import PREFIX
from baton.ir.extents import Analysis, analysing
from baton.ir.index import Idx, linearize, offset_of, proves, symbols_of
from baton.ir.native import native
from baton.ir.sizes import Sizes
from baton.passes.codegen.emit import number
from baton.passes.codegen.emit.addressing import extent_value, index_value
from baton.passes.codegen.emit.scope import before, create
from baton.passes.graph.matching import is_tensor
from baton.passes.graph.name_sizes import entry_sizes, is_called
from baton.passes.host.manager import run_pipeline
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter, located
from baton.passes.linalg.kernels import KERNEL, SCHEDULE
from baton.passes.linalg.kernels_to_scf import kernels_from_scf
from baton.passes.linalg.procedure import PROCEDURE
from baton.passes.linalg.signature import relay_spec
from baton.passes.linalg.to_linalg import DIALECTS
from baton.passes.linalg.upstream.constants import constant_of
from baton.passes.linalg.upstream.indices import formula_of, is_wide
from baton.passes.linalg.upstream.scope import is_scalar
from baton.passes.linalg.upstream.structured import STRUCTURED, Structured
from baton.passes.raising.branches import stretching_copy
from baton.passes.raising.generic import raise_generic
from baton.passes.raising.ports import box_ports, needs_boxing, update_signature
from baton.passes.raising.synonyms import replace_synonyms
from baton.passes.raising.tensors import TENSOR_RULES, numbers
from baton.passes.raising.values import NoRelayFormError, Values, insist, repeated

_PURE = ("affine.", "arith.", "builtin.unrealized", "linalg.", "math.", "tensor.")
_UPSTREAM = (*_PURE, "baton.", "bufferization.", "cf.", "index.", "scf.")
_RANK_CHANGES = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.extract_slice")
_WITH_BLOCKS_TO_RAISE = ("scf.", "relay.if", "relay.while")

# A relay op's builder refuses what the op cannot take.
_REFUSALS = (NoRelayFormError, ModelError, UnsupportedError)


class _Raising:
    """Raises the ops of one function, in order."""

    def __init__(self, rewriter: Rewriter, function: func.FuncOp, analysis: Analysis) -> None:
        self._rewriter, self._analysis, self._sizes = rewriter, analysis, analysis.sizes
        self._values = Values(analysis.sizes)
        self.has_raised_linalg = False
        if self._sizes.inputs and all(map(is_tensor, function.arguments)):
            for argument, shape in zip(function.arguments, self._sizes.inputs, strict=True):
                for axis, name in enumerate(shape):
                    if isinstance(name, str):
                        self._sizes.symbols[name].emit = partial(extent_value, argument, axis)

    def raise_ops(self, ops: Iterable[ir.Operation]) -> None:
        for op in ops:
            with before(op), located(op.location), suppress(*_REFUSALS):
                self._raise(op)

    def _raise(self, op: ir.Operation) -> None:
        values = self._values
        if op.name == "scf.if":
            with suppress(*_REFUSALS):
                return self._remove_branch(op)
        if op.name == KERNEL and _has_reshaped_product(op):
            self._inline(op.regions[0], op)
        elif op.name.startswith(_WITH_BLOCKS_TO_RAISE):
            self._raise_regions(op)
        elif op.name == "cf.assert" and values.index(op.operands[0]) == 1:
            self._rewriter.erase(op)
        elif op.name == "tensor.dim":
            shape, axis = values.shape(op.operands[0]), values.index(op.operands[1])
            insist(axis in range(len(shape)))
            self._measure(op, shape[offset_of(axis)])
        elif op.name == "tensor.extract" and is_wide(op.result):
            tensor, *index = op.operands
            position, sides = numbers(list(values.indices(index))), numbers(values.shape(tensor))
            insist(all(map(operator.lt, position, sides)))
            self._measure(op, values.element(tensor, offset_of(linearize(position, sides))))
        elif len(op.results) == 1 and is_scalar(op.result):
            insist(all(map(is_scalar, op.operands)))
            if (formula := formula_of(op, values.formula)) is not None:
                values.formulas[op.result] = formula
        elif op.name in STRUCTURED:
            self._note_shapes(op, list(op.operands)[len(op.operands) - len(op.results) :])
            self._replace(op, raise_generic(values, op))
            self.has_raised_linalg = True
        elif op.name in TENSOR_RULES and is_tensor(op.results[0]):
            if op.name in ("tensor.insert_slice", "linalg.softmax"):
                with suppress(NoRelayFormError):
                    self._note_shapes(op, [op.operands[1]])
            self._replace(op, [TENSOR_RULES[op.name](values, op)])
        return None

    def _raise_regions(self, op: ir.Operation) -> None:
        # What a branch or a loop needs is no condition on the runs that do not enter it.
        may_guard, self._sizes.may_guard = self._sizes.may_guard, False
        for block in (block for region in op.regions for block in region):
            self.raise_ops(native.ops_of(block))
        self._sizes.may_guard = may_guard

    def _note_shapes(self, op: ir.Operation, destinations: Sequence[ir.Value]) -> None:
        """Notes the shapes of the op's results, so that later ops can be raised if it stays."""
        for result, destination in zip(op.results, destinations, strict=True):
            self._values.shapes[result] = self._values.shape(destination)

    def _measure(self, op: ir.Operation, formula: Idx) -> None:
        """Replaces an integer result by `formula`, computed from the inputs' extents.

        The tensor that the op read can then be fused.
        """
        self._values.formulas[op.result] = formula
        if all(symbol.emit for symbol in symbols_of(formula)):
            is_index = isinstance(op.result.type, ir.IndexType)
            measured = index_value(formula) if is_index else number(formula).value
            self._values.formulas[measured] = formula
            self._rewriter.replace(op, measured)

    def _remove_branch(self, op: ir.Operation) -> None:
        values = self._values
        with suppress(NoRelayFormError):
            insist((condition := values.index(op.operands[0])) in (0, 1))
            return self._inline(op.regions[0 if condition == 1 else 1], op)
        copy = stretching_copy(values, op)
        body = native.ops_of(op.regions[0].blocks[0])
        self._hoist(body[: body.index(copy.op)], op)
        data, shape = values.tensor(copy.op.operands[0]), values.shape(copy.op.operands[1])
        insist(all(map(proves, values.shape(data), shape)))
        self._replace(op, [repeated(data, shape)])
        return self._rewriter.erase(op)

    def _inline(self, region: ir.Region, op: ir.Operation) -> None:
        """Replaces `op` by what is in one of its regions."""
        ops = native.ops_of(region.blocks[0]) if len(region.blocks) else []
        self._hoist(ops[:-1], op)
        self._rewriter.replace(op, *(ops[-1].operands if ops else ()))

    def _hoist(self, ops: Sequence[ir.Operation], holder: ir.Operation) -> None:
        for op in ops:
            op.move_before(holder)
        self.raise_ops(ops)

    def _replace(self, op: ir.Operation, raised: Sequence[ir.Value | None]) -> None:
        """Redirects the uses of the op's results. The op is erased later, if it is then unused."""
        for result, new in zip(op.results, raised, strict=True):
            if new is None:
                continue
            self._values.shapes.pop(result, None)
            self._values.stand_ins[result] = new
            if relay_spec(result.type) is None:
                continue
            if new.type != result.type:
                self._values.stand_ins[cast := create("tensor.cast", result.type, new)] = new
                new = cast
            # An op that stays must still see that it starts from a constant.
            is_constant = constant_of(result) is not None
            for use in list(result.uses):
                if not is_constant or use.owner.operation.name.startswith((PREFIX, "func.")):
                    use.owner.operands[use.operand_number] = new


def _has_reshaped_product(kernel: ir.Operation) -> bool:
    """Whether upstream has dropped axes of a product, by which a template would have known it."""
    if not native.find_ops(kernel, "tensor.", [], _RANK_CHANGES):
        return False
    updates = (Structured(op).update_of(0) for op in native.find_ops(kernel, "linalg.generic", []))
    return any(update and len(update.terms) == 2 for update in updates)


def _is_to_be_raised(function: func.FuncOp) -> bool:
    if any(SCHEDULE in op.attributes for op in native.find_ops(function.operation, KERNEL, [])):
        return False  # Generalizing would change the stages that a user's schedule is written for.
    has_scalars = any(map(needs_boxing, (*function.type.inputs, *function.type.results)))
    return has_scalars or any(native.find_ops(function.operation, x, []) for x in _UPSTREAM)


def _erase_unused(rewriter: Rewriter, function: func.FuncOp) -> None:
    for op in reversed(native.find_ops(function.operation, "", [KERNEL, PROCEDURE, *STRUCTURED])):
        is_pure = node.is_erasable if (node := Node.of(op)) else op.name.startswith(_PURE)
        is_unused = len(op.results) and not any(map(native.is_used, op.results))
        if is_pure and is_unused and rewriter.is_live(op):
            rewriter.erase(op)


def _refine_results(function: func.FuncOp) -> None:
    """Gives the results the fixed extents that a last cast would hide."""
    terminator = native.last_op(function.entry_block)
    for position, value in enumerate(list(terminator.operands)):
        cast = native.defining_op(value, "tensor.cast")
        if cast and cast.operands[0].type.has_static_shape:
            terminator.operands[position] = cast.operands[0]
    update_signature(function)


def _raise_function(rewriter: Rewriter, function: func.FuncOp) -> bool:
    """Raises what it can of a function, and returns whether that included a linalg op."""
    if native.find_ops(function.operation, "cf.", [], ["cf.br", "cf.cond_br", "cf.switch"]):
        run_pipeline(function.operation, "lift-cf-to-scf")
    replace_synonyms(rewriter, function)
    is_entry = not is_called(rewriter.root, function)
    if is_entry:
        box_ports(function)
    run_pipeline(function.operation, "convert-elementwise-to-linalg,linalg-generalize-named-ops")
    entry, sizes = entry_sizes(rewriter.root) or (None, None)
    if not sizes or entry != function:
        sizes = Sizes([])
    # The relay ops that were here already may broadcast any extent.
    sizes.may_guard = sizes.is_general = True
    raising = _Raising(rewriter, function, analysis := Analysis(function, sizes))
    with analysing((function, analysis)):
        raising.raise_ops(native.ops_of(function.entry_block))
    if sizes.symbols:
        sizes.store(function)
    if is_entry:
        _refine_results(function)
    _erase_unused(rewriter, function)
    return raising.has_raised_linalg


@register_pass("relay-from-linalg", dialects=[*DIALECTS, "affine", "ub"])
def from_linalg(rewriter: Rewriter, *, then: str | None = None) -> None:
    """Turn linalg on tensors into relay ops, wherever some mean the same.

    A function's scalar arguments and results become tensors of rank 0, and its blocks become `scf`
    ops. `then` is a pipeline to run on each function in which a linalg op was raised.
    """
    kernels_from_scf(rewriter)
    for function in filter(_is_to_be_raised, rewriter.functions()):
        if _raise_function(rewriter, function) and then:
            run_pipeline(function.operation, then)
