"""Lowers the relay dialect to linalg on tensors.

Each op becomes one or more stages: a `linalg.generic`, a `tensor.pad` or a `baton.procedure`. The
stages of one op, or of one fused group, stay together in a `baton.kernel`, which a back end
compiles as a whole. Tuples are flattened, in signatures too, and integers lose their sign.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.decompositions import find_composites
from baton.ir.dialect import Node, Spec
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.types import flatten, from_type, map_leaves
from baton.ir.index import Index
from baton.ir.meaning.sized import formula_attributes, with_numbers
from baton.ir.module import functions
from baton.ir.native import native
from baton.ir.sizes import Sizes
from baton.ir.target import HOST, Target
from baton.passes.codegen.emit.scope import inside, perform, with_regions
from baton.passes.host.callbacks import find_callback
from baton.passes.host.manager import run_pipeline
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter, located
from baton.passes.linalg.compute import compute, convert
from baton.passes.linalg.kept_ops import KeptOps, in_dominance_order
from baton.passes.linalg.kernels import as_one_kernel, unused_stages
from baton.passes.linalg.registry import LOWERINGS, OVERRIDES, Lowered
from baton.passes.linalg.signature import (
    flat_types,
    flatten_signature,
    is_flat,
    lowered_types,
    regroup,
    relay_spec,
    to_values,
    with_sizes,
)
from baton.passes.linalg.tensor import IRTensor, static_shape
from baton.passes.linalg.twins import Twins
from baton.passes.linalg.upstream.lowering import Tensors, UpstreamLowering
from baton.passes.linalg.upstream.scope import is_scalar

DIALECTS = ("arith", "bufferization", "cf", "func", "linalg", "math", "memref", "scf", "tensor")

_STRUCTURAL = ("fused", "if", "while", "coerce", "yield")
_STAGELESS = ("constant", "tuple", "tuple_get_item", "sized.name")
_FEWEST_FILLED = 1024


class _FunctionLowering:
    def __init__(
        self, rewriter: Rewriter, target: Target, implementations: str | None, upstream: bool
    ) -> None:
        self.rewriter, self.implementations = rewriter, find_callback(implementations)
        # A user's lowerings are asked about every op.
        self.twins = None if implementations else Twins()
        self.target, self.lowerings = target, LOWERINGS | OVERRIDES[target.kind]
        self.values: dict[ir.Value, Lowered] = {}
        self.others: UpstreamLowering | KeptOps = (
            UpstreamLowering(self.values, self.lower_ops, self._as_tidy_kernel)
            if upstream
            else KeptOps(rewriter, self.values, self._emit)
        )
        self.is_in_kernel = False
        self.sizes = Sizes([])

    def lower_function(self, function: func.FuncOp) -> None:
        self.sizes = Sizes.of(function) or self.sizes
        others = in_dominance_order(function.body)[1:]
        if others and not isinstance(self.others, KeptOps):
            raise UnsupportedError("a function must have one block; run relay-from-linalg first")
        old = self.rewriter.take_body(function.body)
        flatten_signature(function)
        new = ir.Block.create_at_start(function.body, function.type.inputs)
        with inside(new, isolated=True):
            own = self._receive(list(old.arguments), new.arguments)
            self.values.update(zip(own, with_sizes(tuple(own.values()), self.sizes), strict=True))
            self._emit(self.lower_ops(old))
            if isinstance(self.others, KeptOps):
                self.others.lower_blocks(others)

    def lower_ops(self, block: ir.Block) -> ir.Operation:
        """Lower the block's ops at the insertion point, and give its terminator."""
        *body, terminator = native.ops_of(block)
        for op in body:
            self._emit(op)
        return terminator

    def lower_block(self, block: ir.Block, arguments: Sequence[Lowered]) -> tuple[Lowered, ...]:
        """Lower a block of a relay op, and give its terminator's operands."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        return self._operands(self.lower_ops(block))

    def _emit(self, op: ir.Operation) -> None:
        with located(op.location):
            if op.name in ("func.call", "func.return"):
                self._lower_call(op)
            elif node := Node.of(op):
                self.values[node.result] = self._lower(node)
            else:
                self.others.lower(op)

    def _operands(self, op: ir.Operation) -> tuple[Lowered, ...]:
        return tuple(self.values[operand] for operand in op.operands)

    def _lower(self, node: Node) -> Lowered:
        op, operands, spec = node.op, self._operands(node.op), from_type(node.result.type)
        if node.name == "if":
            return self._lower_if(op, spec, *flatten(operands))
        if node.name == "while":
            return self._lower_while(op, spec, *operands)
        if node.name == "coerce":
            return regroup((spec,), to_values(operands, (spec,)))[0]
        # A GPU's kernels of several stages need fixed extents.
        is_apart = node.name in _STAGELESS or (self.target.kind == "cuda" and not _is_static(op))
        if self.is_in_kernel or is_apart:
            return self._lower_operator(node, spec, operands)
        lower = partial(self._as_kernel, lambda: self._lower_operator(node, spec, operands))
        return self.twins.lower(op, operands, lower) if self.twins else lower()

    def _as_kernel(self, lower: Callable[[], Lowered]) -> Lowered:
        self.is_in_kernel = True
        result = as_one_kernel(lower)
        self.is_in_kernel = False
        return result

    def _as_tidy_kernel(self, op: ir.Operation, lower: Callable[[], Tensors]) -> Tensors:
        """As `_as_kernel`, without the stages that stood only for an op's initial values."""

        def tidily() -> Lowered:
            result = lower()
            for unused in unused_stages(ir.InsertionPoint.current.block, result):
                self.rewriter.erase(unused)
            return result

        if self.is_in_kernel or (self.target.kind == "cuda" and not _is_static(op)):
            return lower()
        return tuple(flatten(self._as_kernel(tidily)))

    def _lower_operator(self, node: Node, spec: Spec, operands: Sequence[Lowered]) -> Lowered:
        if node.name == "fused":
            return self.lower_block(node.op.regions[0].blocks[0], operands)[0]
        if node.name == "sized.name":
            self.sizes.values[node.attrs.size] = flatten(tuple(operands))[0].shape[node.attrs.axis]
        if formula_attributes(node):
            node.attrs = SimpleNamespace(**with_numbers(node, self.sizes.values))
        if self.sizes.guards:
            operands = _with_equal_extents(operands, self.sizes)
        constants = [isinstance(each, IRTensor) and each.is_constant for each in operands]
        try:
            lower = self.implementations(node, constants, self.target) or self.lowerings[node.name]
            return _conform(lower(node, *operands), spec)
        except UnsupportedError as error:
            raise UnsupportedError(f"{node.op.name}: {error}") from None

    def _lower_call(self, op: ir.Operation) -> None:
        """Copies a call or a return, with its operands and its results flattened."""
        operands = []
        for value in op.operands:
            if (spec := relay_spec(value.type)) is None:
                operands.append(self.others.as_it_was(value))
            else:
                operands += to_values((self.values[value],), (spec,))
        attributes = {each.name: each.attr for each in op.attributes}
        copy = ir.Operation.create(op.name, flat_types(op.results.types), operands, attributes)
        self.values.update(self._receive(list(op.results), copy.results))

    def _receive(
        self, values: Sequence[ir.Value], flat: Iterable[ir.Value]
    ) -> dict[ir.Value, Lowered]:
        """The tensors and tuples among `values`, made of `flat`. Others are replaced by theirs."""
        remaining, found = iter(flat), {}
        for value in values:
            if (spec := relay_spec(value.type)) is None:
                self.others.replace(value, next(remaining))
            else:
                (found[value],) = regroup((spec,), remaining)
        return found

    def _lower_if(self, op: ir.Operation, spec: Spec, condition: IRTensor) -> Lowered:
        branch, blocks = with_regions("scf.if", lowered_types(spec), [condition[()].value], [], [])
        for region, block in zip(op.regions, blocks, strict=True):
            with inside(block):
                perform("scf.yield", *to_values(self.lower_block(region.blocks[0], ()), (spec,)))
        return regroup((spec,), branch.results)[0]

    def _lower_while(self, op: ir.Operation, spec: Spec, initial: Lowered) -> Lowered:
        types, start = lowered_types(spec), to_values((map_leaves(_filled_in, initial),), (spec,))
        loop, (before, after) = with_regions("scf.while", types, start, types, types)
        test, step = (region.blocks[0] for region in op.regions)
        with inside(before):
            (holds,) = flatten(self.lower_block(test, regroup((spec,), before.arguments)))
            perform("scf.condition", holds[()].value, *before.arguments)
        with inside(after):
            following = self.lower_block(step, regroup((spec,), after.arguments))
            perform("scf.yield", *to_values(following, (spec,)))
        return regroup((spec,), loop.results)[0]


def _with_equal_extents(operands: Sequence[Lowered], sizes: Sizes) -> tuple[Lowered, ...]:
    """Gives one formula to extents that only a guard makes equal, as `2 * (h // 2)` and `h`."""
    tensors = flatten(tuple(operands))
    known = list(dict.fromkeys(n for x in tensors for n in x.shape if isinstance(n, Index)))
    first = {extent: next(n for n in known if sizes.are_equal(n, extent)) for extent in known}

    def rename(part: IRTensor) -> IRTensor:
        shape = tuple(first[n] if isinstance(n, Index) else n for n in part.shape)
        return part if shape == part.shape else replace(part, shape=shape)

    return map_leaves(rename, tuple(operands))


def _filled_in(state: IRTensor) -> IRTensor:
    """A fill stage in place of a large splat, so that the artifact does not store that."""
    if state.splat is None or math.prod(static_shape(*state.shape)) < _FEWEST_FILLED:
        return state
    return compute(state.shape, state.dtype, state.__getitem__)


def _is_static(op: ir.Operation) -> bool:
    inner = native.find_ops(op, "", []) if len(op.regions) else []
    values = [*op.operands, *(result for each in (op, *inner) for result in each.results)]
    specs = (from_type(value.type) for value in values if not is_scalar(value))
    return all(leaf.is_static for spec in specs for leaf in flatten(spec))


def _conform(result: Lowered, spec: Spec) -> Lowered:
    if isinstance(spec, tuple):
        assert isinstance(result, tuple | list)
        return tuple(_conform(field, part) for field, part in zip(result, spec, strict=True))
    assert isinstance(result, IRTensor)
    result = convert(result, spec.dtype)
    if result.shape != spec.shape and spec.is_static:
        return regroup((spec,), to_values((result,), (spec,)))[0]
    return result


def _check_supported(nodes: Sequence[Node]) -> None:
    missing = Counter(
        node.op.name
        for node in nodes
        if node.name not in LOWERINGS and node.name not in _STRUCTURAL
    )
    if missing:
        listed = ", ".join(f"{name} ({count})" for name, count in sorted(missing.items()))
        raise UnsupportedError(f"these ops cannot be compiled: {listed}")


@register_pass("relay-to-linalg", dialects=DIALECTS)
def to_linalg(
    rewriter: Rewriter,
    *,
    target: Target = HOST,
    implementations: str | None = None,
    upstream: bool = False,
) -> None:
    """Lower the relay dialect, fused or not, to linalg on tensors.

    Composite ops are decomposed first. Other dialects' ops stay, and the relay ops in their
    regions are lowered. With `upstream`, they are lowered too, to the forms that Baton's back ends
    compile.

    The callback `implementations(node, constants, target)` may answer with a lowering to use in
    place of Baton's. `constants` says which operands are constant.
    """
    if find_composites(rewriter.root):
        run_pipeline(rewriter.root, "relay-decompose")
    _check_supported([Node(op) for op in native.find_ops(rewriter.root, PREFIX, [])])
    for function in functions(rewriter.root):
        if upstream or native.find_ops(function.operation, PREFIX, []) or not is_flat(function):
            with located(function.location):
                _FunctionLowering(rewriter, target, implementations, upstream).lower_function(
                    function
                )
    for op in native.find_ops(rewriter.root, PREFIX, ["func.func"]):
        with located(op.location):
            raise UnsupportedError(f"{op.name} can be lowered only inside a func.func")
    for op in native.find_ops(rewriter.root, "func.func", ["func.func"]):
        if op.opview.is_external and not is_flat(op.opview):
            flatten_signature(op.opview)
