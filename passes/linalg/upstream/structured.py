"""A view of a `linalg.generic` or a `linalg.map`: its loops, and the dataflow in its body."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlir import ir

from baton.ir.dialect import shape_of
from baton.ir.index import Idx
from baton.ir.native import native
from baton.passes.linalg.tensor import Extents, Position
from baton.passes.linalg.upstream.indices import apply_map

STRUCTURED = ("linalg.generic", "linalg.map")

SUMS = ("arith.addf", "arith.addi", "math.fma")
_PRODUCTS = ("arith.mulf", "arith.muli")


@dataclass(frozen=True)
class Update:
    """How a result accumulates: by the op `name`, which also takes one term or two factors."""

    name: str
    terms: tuple[ir.Value, ...]


class Structured:
    """Operands are numbered as the op has them: the inputs, and then the outputs."""

    def __init__(self, op: ir.Operation) -> None:
        self.op, self.operands = op, native.operands_of(op)
        self.first_output = len(self.operands) - len(op.results)
        self.outputs = self.operands[self.first_output :]
        self.block = op.regions[0].blocks[0]
        self.arguments = list(self.block.arguments)
        *self.body, terminator = native.ops_of(self.block)
        self.yielded = native.operands_of(terminator)
        if op.name == "linalg.map":
            identity = ir.AffineMap.get_identity(len(shape_of(op.result)))
            self.maps = [identity] * len(self.operands)
        else:
            self.maps = [each.value for each in op.attributes["indexing_maps"]]

    def index_of(self, operand: int, loops: Sequence[Idx]) -> Position:
        """Where the operand is read in the iteration `loops`."""
        return apply_map(self.maps[operand], loops)

    def loops_of(self, operand: int) -> list[int | None]:
        """For each of the operand's axes, the loop that alone runs along it, if there is one."""
        return [
            ir.AffineDimExpr(each).position if ir.AffineDimExpr.isinstance(each) else None
            for each in self.maps[operand].results
        ]

    def loop_extents(
        self, shapes: Sequence[Extents], equate: Callable[[Idx, Idx], object]
    ) -> list[Idx]:
        """The loops' extents, from the operands' shapes. `equate` gets those that must agree."""
        found: list[list[Idx]] = [[] for _ in range(self.maps[-1].n_dims)]
        for operand, shape in enumerate(shapes):
            for loop, extent in zip(self.loops_of(operand), shape, strict=True):
                if loop is not None and extent not in found[loop]:
                    found[loop].append(extent)
        extents = [min(each, key=lambda extent: not isinstance(extent, int)) for each in found]
        for extent, others in zip(extents, found, strict=True):
            for other in others:
                if other != extent:
                    equate(extent, other)
        return extents

    def output_loops(self, result: int, shape: Extents) -> list[int | None] | None:
        """As `loops_of`, provided that the loops write each element once, as in a transpose."""
        loops = self.loops_of(self.first_output + result)
        named = [loop for loop in loops if loop is not None]
        fits = all(loop is not None or n == 1 for loop, n in zip(loops, shape, strict=True))
        results = zip(loops, self.maps[self.first_output + result].results, strict=True)
        fits &= all(x is not None or ir.AffineConstantExpr.isinstance(y) for x, y in results)
        return loops if fits and len(set(named)) == len(named) else None

    def needs(self, *values: ir.Value) -> tuple[list[int], list[ir.Operation]]:
        """The operands and the body's ops from which these values are computed."""
        needed, ops = set(values), []
        for op in reversed(self.body):
            if not needed.isdisjoint(op.results):
                ops.append(op)
                needed.update(native.structure_of([op])[1])
        return [n for n, argument in enumerate(self.arguments) if argument in needed], ops[::-1]

    def update_of(self, result: int) -> Update | None:
        """The op that yields the result, if it takes the accumulator and terms that read none."""
        op = native.defining_op(self.yielded[result], "")
        if op not in self.body or len(op.regions):
            return None
        accumulator = self.arguments[self.first_output + result]
        terms = tuple(each for each in op.operands if each != accumulator)
        reads_state = any(operand >= self.first_output for operand in self.needs(*terms)[0])
        if reads_state or len(terms) != len(op.operands) - 1:
            return None
        if op.name == "math.fma":
            return Update(op.name, terms) if op.operands[2] == accumulator else None
        if len(terms) != 1:
            return None
        product = native.defining_op(terms[0], "")
        is_product = op.name in SUMS and product in self.body and product.name in _PRODUCTS
        return Update(op.name, tuple(product.operands) if is_product else terms)
