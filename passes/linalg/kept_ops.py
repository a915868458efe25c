"""Carries other dialects' ops through `relay-to-linalg`, which lowers what is in their regions.

Where such an op takes or gives a tuple or an unsigned tensor, it meets the lowered values through
`builtin.unrealized_conversion_cast`.
"""

from collections.abc import Callable, Iterable, Sequence

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import Spec
from baton.ir.dialect.types import from_type, to_type
from baton.ir.native import native
from baton.passes.codegen.emit.scope import inside
from baton.passes.host.rewriter import Rewriter
from baton.passes.linalg.registry import Lowered
from baton.passes.linalg.signature import flat_types, lowered_types, regroup, relay_spec, to_values
from baton.support.recursion import depth_first

# Ops of these dialects only pass values on, so their tensors may lose their signs.
_CONTROL = ("cf.", "scf.", "tensor.parallel_insert_slice")
_CAST = "builtin.unrealized_conversion_cast"


def in_dominance_order(region: ir.Region) -> list[ir.Block]:
    """The region's blocks, each after those that dominate it. Unreachable ones come last."""
    blocks = list(region.blocks)
    if len(blocks) < 2:
        return blocks
    reached = _reverse_postorder(blocks[:1])
    return [*reached, *(block for block in _reverse_postorder(blocks) if block not in reached)]


def _reverse_postorder(roots: Sequence[ir.Block]) -> list[ir.Block]:
    return list(depth_first(roots, lambda block: list(native.last_op(block).successors)))[::-1]


class KeptOps:
    """`tensors` has what each tensor has become. `emit` lowers any op at the insertion point."""

    def __init__(
        self,
        rewriter: Rewriter,
        tensors: dict[ir.Value, Lowered],
        emit: Callable[[ir.Operation], None],
    ) -> None:
        self._rewriter, self._tensors, self._emit = rewriter, tensors, emit
        self._specs: dict[ir.Value, Spec] = {}

    def lower(self, op: ir.Operation) -> None:
        """Moves `op` to the insertion point."""
        is_control = op.name.startswith(_CONTROL)
        if op.name == "func.constant":
            sides = list(op.result.type.inputs), list(op.result.type.results)
            if any(flat_types(types) != types for types in sides):
                raise UnsupportedError("a function value cannot have tuples or unsigned tensors")
        native.set_operands(op, [self._joined(each, is_control) for each in op.operands])
        ir.InsertionPoint.current.insert(op.detach_from_parent())
        for region in op.regions:
            self.lower_blocks(in_dominance_order(region), is_control)
        self._split(op.results, is_control)

    def lower_blocks(self, blocks: Sequence[ir.Block], is_control: bool = True) -> None:
        """Lowers the ops of these blocks where they are."""
        for block in blocks:
            ops = native.ops_of(self._rewriter.take_ops(block))
            with inside(block, isolated=not is_control):
                self._split(block.arguments, is_control or block != block.region.blocks[0])
                for op in ops:
                    self._emit(op)

    def replace(self, value: ir.Value, new: ir.Value) -> None:
        """Binds an argument, or a call's result, whose type relay ops cannot take."""
        value.replace_all_uses_with(new)

    def as_it_was(self, value: ir.Value) -> ir.Value:
        return value

    def _joined(self, value: ir.Value, is_control: bool) -> ir.Value:
        """What a kept op takes in place of `value`."""
        if value not in self._tensors:
            return value
        spec = self._specs.get(value) or from_type(value.type)
        flat = to_values((self._tensors[value],), (spec,))
        if not isinstance(spec, tuple) and (is_control or flat[0].type == to_type(spec)):
            return flat[0]
        return ir.Operation.create(_CAST, [to_type(spec)], flat).result

    def _split(self, values: Iterable[ir.Value], is_control: bool) -> None:
        """Makes what a kept op gives available to lowerings."""
        for value in values:
            if (spec := relay_spec(value.type)) is None:
                continue
            self._specs[value], types, flat = spec, lowered_types(spec), [value]
            if is_control and not isinstance(spec, tuple):
                value.set_type(*types)
            elif types != [value.type]:
                flat = list(ir.Operation.create(_CAST, types, flat).results)
            (self._tensors[value],) = regroup((spec,), flat)
