"""Builds a `linalg.generic` from a Python function of its indices."""

from collections.abc import Callable, Sequence

import numpy as np
from mlir import ir
from mlir.dialects import linalg

from baton.ir.index import Counter, Operation, Symbol, offset_of, proves, symbols_of, terms_of
from baton.passes.codegen.emit import Idx, Number, Operand, number
from baton.passes.codegen.emit.scope import (
    create,
    inside,
    integer_attribute,
    number_type,
    perform,
    with_regions,
)
from baton.passes.linalg.tensor import (
    IRTensor,
    Position,
    dynamic_extents,
    operand_reader,
    tensor_type,
)

type Body = Callable[[Position, Position, list[Number]], Sequence[Operand]]


def empty(shape: Sequence[Idx], dtype: np.dtype) -> IRTensor:
    value = create("tensor.empty", tensor_type(shape, dtype), *dynamic_extents(shape))
    return IRTensor(value, tuple(shape), dtype)


def filled(shape: Sequence[Idx], dtype: np.dtype, value: float) -> IRTensor:
    start = empty(shape, dtype)
    return IRTensor(linalg.fill(number(value, dtype).value, outs=[start.value]), start.shape, dtype)


def build_generic(
    outputs: Sequence[IRTensor], extents: Sequence[Idx], body: Body
) -> list[IRTensor]:
    """`body(i, k, accumulators)` gives the outputs at `i`, for each `k` within `extents`."""
    return _Builder(outputs, extents).build(body)


class _Builder:
    """Builds one `linalg.generic`. It emits the body first, whose reads become the operands."""

    def __init__(self, outputs: Sequence[IRTensor], extents: Sequence[Idx]) -> None:
        self.outputs = outputs
        self.rank = outputs[0].rank
        self.extents = [*outputs[0].shape, *extents]
        self.symbols = [self._loop_symbol(*each) for each in enumerate(self.extents)]
        self.inputs: dict[tuple[ir.Value, Position], ir.Value] = {}
        types = [number_type(output.dtype) for output in outputs]
        self.draft, (self.block,) = with_regions("scf.execute_region", [], [], types)

    def _loop_symbol(self, dimension: int, extent: Idx) -> Symbol:
        def emit() -> ir.Value:
            # The op may not be nested in a branch or a loop.
            with ir.InsertionPoint.at_block_begin(self.block):
                return create("linalg.index", ir.IndexType.get(), dim=integer_attribute(dimension))

        return Counter(extent, emit)

    def build(self, body: Body) -> list[IRTensor]:
        self._run(body)
        self._bound_reduction_loops()
        # The accumulators' arguments had to exist from the start, but belong at the end.
        for _ in self.outputs:
            early = self.block.arguments[0]
            early.replace_all_uses_with(self.block.add_argument(early.type, ir.Location.current))
            self.block.erase_argument(0)

        whole = tuple(symbol.index for symbol in self.symbols[: self.rank])
        indices = [index for _, index in self.inputs] + [whole] * len(self.outputs)
        kinds = ["parallel"] * self.rank + ["reduction"] * (len(self.extents) - self.rank)
        op = linalg.GenericOp(
            [output.value.type for output in self.outputs],
            [value for value, _ in self.inputs],
            [output.value for output in self.outputs],
            ir.ArrayAttr.get([ir.AffineMapAttr.get(self._map(index)) for index in indices]),
            ir.ArrayAttr.get([ir.Attribute.parse(f"#linalg.iterator_type<{k}>") for k in kinds]),
        )
        self.block.append_to(op.regions[0])
        self.draft.erase()
        pairs = zip(op.results, self.outputs, strict=True)
        return [IRTensor(result, output.shape, output.dtype) for result, output in pairs]

    def _run(self, body: Body) -> None:
        loops = zip(self.symbols, self.extents, strict=True)
        index = tuple(0 if extent == 1 else symbol.index for symbol, extent in loops)
        token = operand_reader.set(self._read)
        try:
            with inside(self.block):
                pairs = zip(self.block.arguments, self.outputs, strict=True)
                current = [Number(argument, output.dtype) for argument, output in pairs]
                results = body(index[: self.rank], index[self.rank :], current)
                stored = zip(results, self.outputs, strict=True)
                perform("linalg.yield", *(number(x, output.dtype).value for x, output in stored))
        finally:
            operand_reader.reset(token)

    def _read(self, tensor: IRTensor, index: Position) -> ir.Value | None:
        is_unconditional = ir.InsertionPoint.current.block == self.block
        if not is_unconditional or not all(map(self._fits_map, index, tensor.shape)):
            return None
        return self._operand(tensor, index)

    def _operand(self, tensor: IRTensor, index: Position) -> ir.Value:
        key = tensor.value, index
        if key not in self.inputs:
            type_ = number_type(tensor.dtype)
            self.inputs[key] = self.block.add_argument(type_, ir.Location.current)
        return self.inputs[key]

    def _fits_map(self, index: Idx, extent: Idx) -> bool:
        """Whether `index` can go in an indexing map: it must be affine and in range, and a bare
        loop variable must span the whole axis."""
        if not symbols_of(index) <= set(self.symbols) or not _is_affine(index):
            return False
        for symbol, loop_extent in zip(self.symbols, self.extents, strict=True):
            if index == symbol.index:
                return loop_extent == extent
        return 0 not in self.extents and proves(0, index) and proves(index + 1, extent)

    def _bound_reduction_loops(self) -> None:
        """Adds an empty operand to give reduction loops their extents, if no other operand does.
        Linalg infers a loop's extent only from an axis that it indexes alone."""
        bare = {along for _, index in self.inputs for along in index}
        index = tuple(symbol.index for symbol in self.symbols[self.rank :])
        if not bare.issuperset(index):
            self._operand(empty(self.extents[self.rank :], self.outputs[0].dtype), index)

    def _map(self, index: Position) -> ir.AffineMap:
        return ir.AffineMap.get(len(self.symbols), 0, [self._expression(along) for along in index])

    def _expression(self, index: Idx) -> ir.AffineExpr:
        total = ir.AffineConstantExpr.get(0)
        for atom, k in terms_of(index):
            if isinstance(atom, Symbol):
                part = ir.AffineDimExpr.get(self.symbols.index(atom))
            else:
                assert isinstance(atom, Operation)
                divide = ir.AffineExpr.get_floor_div if atom.kind == "//" else ir.AffineExpr.get_mod
                part = divide(self._expression(atom.left), atom.right)
            total = total + part * k
        return total + offset_of(index)


def _is_affine(index: Idx) -> bool:
    return all(
        atom.kind in ("//", "%") and isinstance(atom.right, int) and _is_affine(atom.left)
        for atom, _ in terms_of(index)
        if isinstance(atom, Operation)
    )
