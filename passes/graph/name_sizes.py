"""Gives a name to each open axis of the entry function, so that extents become formulas.

What the ops need of those extents becomes guards, unless they are in a branch or a loop. An op
whose shape is computed from `shape_of` becomes a sized op. An entry that has its sizes already, or
that is called from within the module, stays as it is.
"""

import math

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.errors import ModelError, UnsupportedError
from baton.ir.dialect import DYNAMIC, Node, ops
from baton.ir.extents import Analysis, analysing, broadcast_to, extents_of, has_formulas, reshape
from baton.ir.geometry import fill_in
from baton.ir.index import Idx, ceil_div, greatest, proves
from baton.ir.module import axis_names, entry_function, input_names
from baton.ir.native import native
from baton.ir.sizes import HINTS, SIZES, Sizes, name_axes
from baton.passes.graph.matching import with_type
from baton.passes.graph.shape_values import ShapeValues
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.linalg.signature import named_leaves

_REFERENCES = {"func.call": "callee", "func.constant": "value"}


def _is_called(root: ir.Operation, function: func.FuncOp) -> bool:
    return any(
        op.attributes[key].value == function.name.value
        for name, key in _REFERENCES.items()
        for op in native.find_ops(root, name, [])
        if op.operation.name == name
    )


def _named_axes(function: func.FuncOp) -> Sizes:
    leaves, given = (
        list(named_leaves(input_names(function), function.type.inputs)),
        axis_names(function),
    )
    shapes = []
    for owner, spec in leaves:
        names = dict(enumerate(given.get(owner, ())))
        shapes.append([names.get(i) if n == DYNAMIC else n for i, n in enumerate(spec.shape)])
    inputs = name_axes(shapes, [owner for owner, _ in leaves]).inputs
    if HINTS not in function.attributes:
        return Sizes(inputs)
    # The driver leaves the user's hints here, under the names that the axes get now.
    return Sizes(inputs, {name.value: hint.value for name, hint in function.attributes[HINTS]})


def _to_shape(node: Node, values: ShapeValues, sizes: Sizes) -> ir.Value | None:
    data, vector = node.operands
    if (given := values.of(vector)) is None:
        return None
    shape = [x if n == DYNAMIC else n for n, x in zip(node.attrs.extents, given, strict=True)]
    stated = [extent for extent in shape if extent != -1]
    if not all(proves(0, extent) for extent in stated):
        return None
    if len(stated) < len(shape):
        if node.name != "dyn.reshape" or len(stated) + 1 < len(shape) or not has_formulas(data):
            return None
        # Beside an extent of 0, a -1 is an error.
        if not sizes.require_at_most(1, math.prod(stated)):
            return None
        shape = fill_in(list(map(sizes.simplify, shape)), math.prod(extents_of(data)))
    try:
        return (reshape if node.name == "dyn.reshape" else broadcast_to)(data, shape)
    except ModelError:
        return None  # It never fits, which stays an error of the run.


def _range(node: Node, values: ShapeValues) -> ir.Value | None:
    found = [each.item() for each in map(values.of, node.operands) if each is not None]
    if len(found) != 3 or not isinstance(step := found[2], int) or step == 0:
        return None
    start: Idx = found[0]
    length = greatest(ceil_div((found[1] - start) * int(np.sign(step)), abs(step)), 0)
    if isinstance(length, int):
        return None
    result = ops.sized.range(shape=[length])
    if step != 1:
        result = ops.multiply(result, ops.constant(step, np.int64))
    if start != 0:
        result = ops.add(result, ops.sized.values(values=[start], shape=[]))
    return result if node.spec.dtype == np.int64 else ops.cast(result, dtype=node.spec.dtype.name)


def _visit(rewriter: Rewriter, node: Node, analysis: Analysis, values: ShapeValues) -> None:
    sized = None
    if node.name in ("dyn.reshape", "dyn.broadcast_to"):
        sized = _to_shape(node, values, analysis.sizes)
    elif node.name == "arange":
        sized = _range(node, values)
    if sized is None:
        analysis.visit(node.result, checks_static=not len(node.op.regions))
        values.visit(node)
        return
    analysis.visit(sized, checks_static=True)
    rewriter.replace(node, with_type(sized, node.result.type))


@register_pass("relay-name-sizes")
def name_sizes(rewriter: Rewriter) -> None:
    """Name the entry's open axes, and record what its ops need of them."""
    try:
        function = entry_function(rewriter.root)
        sizes = _named_axes(function)
    except (ModelError, UnsupportedError):
        return  # There is no one entry, or it takes more than tensors.
    is_plain = len(function.body.blocks) == 1 and not _is_called(rewriter.root, function)
    if SIZES in function.attributes or not sizes.symbols or not is_plain:
        return
    sizes.may_guard, analysis, values = True, Analysis(function, sizes), ShapeValues()
    with analysing((function, analysis)):
        for node in filter(None, map(Node.of, list(function.entry_block))):
            if rewriter.is_live(node) and len(node.op.results) == 1:
                with rewriter.at(node):
                    _visit(rewriter, node, analysis, values)
    sizes.store(function)
