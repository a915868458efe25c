"""Gives a name to each open extent of the entry function, so that extents become formulas.

What the ops need of the inputs' extents becomes guards, unless they are in a branch or a loop. An
op whose shape is computed from `shape_of` becomes a sized op. An entry that is called from within
the module stays as it is.
"""

import itertools
import math
from collections.abc import Hashable

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.errors import ModelError, UnsupportedError
from baton.ir.dialect import DYNAMIC, Node, ops, spec_of
from baton.ir.dialect.types import is_float
from baton.ir.extents import Analysis, analysing, broadcast_to, extents_of, has_formulas, reshape
from baton.ir.geometry import fill_in, stated_extents
from baton.ir.index import Idx, Symbol, ceil_div, greatest, proves, substitute, symbols_of
from baton.ir.module import axis_names, entry_function, input_names, referenced_function
from baton.ir.native import native
from baton.ir.sizes import HINTS, SIZES, Sizes, name_axes
from baton.passes.graph.cse import can_merge, merging_key
from baton.passes.graph.matching import is_tensor, with_type
from baton.passes.graph.shape_values import ShapeValues
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.linalg.signature import named_leaves, relay_spec


def is_called(root: ir.Operation, function: func.FuncOp) -> bool:
    uses = (op for name in ("func.call", "func.constant") for op in native.find_ops(root, name, []))
    return any(referenced_function(op.operation) == function.name.value for op in uses)


def _named_axes(function: func.FuncOp) -> Sizes:
    leaves = named_leaves(input_names(function), function.type.inputs)
    given = axis_names(function)
    shapes = []
    for owner, spec in leaves:
        names = dict(enumerate(given.get(owner, ())))
        shapes.append([names.get(i) if n == DYNAMIC else n for i, n in enumerate(spec.shape)])
    inputs = name_axes(shapes, [owner for owner, _ in leaves]).inputs
    if HINTS not in function.attributes:
        return Sizes(inputs)
    # The driver leaves the user's hints here, under the names that the axes get now.
    return Sizes(inputs, {name.value: hint.value for name, hint in function.attributes[HINTS]})


def entry_sizes(root: ir.Operation) -> tuple[func.FuncOp, Sizes] | None:
    """The entry function, with the sizes that it has or is to have. None if it can have none."""
    try:
        function = entry_function(root)
        sizes = Sizes.of(function) or _named_axes(function)
    except (ModelError, UnsupportedError):
        return None  # There is no one entry, or it takes more than tensors.
    takes_scalars = None in map(relay_spec, function.type.inputs)
    is_fit = len(function.body.blocks) == 1 and not takes_scalars and not is_called(root, function)
    return (function, sizes) if is_fit else None


def _to_shape(node: Node, values: ShapeValues, sizes: Sizes) -> list[Idx | None]:
    """The extents that a `dyn` op is known to give."""
    data, vector = node.operands
    given = values.of(vector) if spec_of(vector).is_static else [None] * node.spec.rank
    shape = [x if n == DYNAMIC else n for n, x in zip(stated_extents(node), given, strict=True)]
    shape = [x if x is not None and proves(0, x) else None for x in shape]
    stated = [x for x in shape if x is not None]
    is_inferred = node.name == "dyn.reshape" and -1 in given and len(stated) + 1 == len(shape)
    # Beside an extent of 0, a -1 is an error.
    if is_inferred and has_formulas(data) and sizes.require_at_most(1, math.prod(stated)):
        entries = [-1 if x is None else sizes.simplify(x) for x in shape]
        return [*fill_in(entries, math.prod(extents_of(data)))]
    return shape


def _range(node: Node, values: ShapeValues) -> ir.Value | None:
    if is_float(node.spec.dtype):
        return None
    start, stop, step = (values.of(operand)[0] for operand in node.operands)
    if start is None or stop is None or not isinstance(step, int) or step == 0:
        return None
    length = greatest(ceil_div((stop - start) * int(np.sign(step)), abs(step)), 0)
    if isinstance(length, int):
        return None
    result = ops.sized.range(shape=[length])
    if step != 1:
        result = ops.multiply(result, ops.constant(step, np.int64))
    if start != 0:
        result = ops.add(result, ops.sized.values(values=[start], shape=[]))
    return result if node.spec.dtype == np.int64 else ops.cast(result, dtype=node.spec.dtype.name)


class _Naming:
    def __init__(self, rewriter: Rewriter, analysis: Analysis, names_data: bool) -> None:
        self._rewriter, self._analysis, self._sizes = rewriter, analysis, analysis.sizes
        self._values, self._names_data = ShapeValues(analysis.sizes), names_data
        self._renamed: dict[Symbol, Idx] = {}
        self._computed: dict[Hashable, ir.Value] = {}

    def visit(self, node: Node, following: ir.Operation) -> None:
        sized, known = None, None
        with self._rewriter.at(node):
            if node.name in ("dyn.reshape", "dyn.broadcast_to"):
                known = _to_shape(node, self._values, self._sizes)
                sized = self._with_formulas(node, known)
            elif node.name == "arange":
                sized = _range(node, self._values)
            result = node.result if sized is None else sized
            self._analysis.visit(result, checks_static=sized is not None or not node.op.regions)
            if sized is not None:
                self._rewriter.replace(node, with_type(sized, node.result.type))
                return
            self._values.visit(node)
        if self._names_data and is_tensor(result) and not has_formulas(result):
            with ir.InsertionPoint(following), node.op.location:
                self._name(node, known or [None] * node.spec.rank)

    def _with_formulas(self, node: Node, known: list[Idx | None]) -> ir.Value | None:
        if len(shape := [x for x in known if x is not None]) < len(known):
            return None
        try:
            return (reshape if node.name == "dyn.reshape" else broadcast_to)(
                node.operands[0], shape
            )
        except ModelError:
            return None  # It never fits, which stays an error of the run.

    def _name(self, node: Node, known: list[Idx | None]) -> None:
        """Gives the result's users a tensor whose extents have formulas."""
        # Exporters repeat a NonZero for each use of its mask, and the counts should be one size.
        key = merging_key(node) if can_merge(node) else node.result
        if key in self._computed and self._rewriter.is_live(self._computed[key].owner):
            self._rewriter.replace(node, self._computed[key])
            return
        uses = [(use.owner, use.operand_number) for use in node.result.uses]
        value, shape = node.result, []
        for axis, (extent, formula) in enumerate(zip(extents_of(value), known, strict=True)):
            shape.append(substitute(extent, self._renamed) if formula is None else formula)
            if not self._sizes.is_named(shape[-1]):
                names = (f"count{number}" for number in itertools.count())
                name = next(each for each in names if each not in self._sizes.values)
                shape[-1] = self._sizes.declare(name)
                self._renamed |= {x: shape[-1] for x in symbols_of(extent) if x.index == extent}
                value = ops.sized.name(value, axis=axis, size=name)
        if tuple(shape) != extents_of(value):
            value = with_type(reshape(value, shape), node.result.type)
        for user, position in uses:
            user.operands[position] = value
        self._computed[key] = value


@register_pass("relay-name-sizes")
def name_sizes(rewriter: Rewriter, *, data: bool = False, general: bool = False) -> None:
    """Name the entry's open axes, and record what its ops need of them.

    With `data`, extents that depend on data get names too. The order of ops then matters, so no
    pass on Relay's expressions may follow. With `general`, no broadcast makes a guard.
    """
    if not (found := entry_sizes(rewriter.root)):
        return
    function, sizes = found
    body = [op.operation for op in function.entry_block]
    if SIZES in function.attributes or not sizes.symbols:
        with analysing():
            if not data or all(has_formulas(result) for op in body for result in op.results):
                return
    # Whoever named the sizes has decided what may be assumed of them.
    sizes.is_general = general or SIZES in function.attributes
    sizes.may_guard, analysis = True, Analysis(function, sizes)
    naming = _Naming(rewriter, analysis, data)
    with analysing((function, analysis)):
        for op, following in itertools.pairwise(body):
            if (node := Node.of(op)) and rewriter.is_live(node) and len(op.results) == 1:
                naming.visit(node, following)
    if sizes.symbols:
        sizes.store(function)
