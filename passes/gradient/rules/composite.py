"""Composite ops, whose gradients are those of the ops that they decompose into."""

from mlir import ir

from baton.errors import UnsupportedError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, Tuple, TupleGetItem, typed
from baton.expr.operators import call_operator, operator_name
from baton.expr.traversal import post_order
from baton.expr.types import TupleType
from baton.expr.variables import substitute
from baton.ir.composing.tensor import Tensor
from baton.ir.decompositions import decompose
from baton.ir.dialect import Node, build, ops
from baton.ir.dialect.types import flatten, is_float, to_type
from baton.ir.extents import analysing
from baton.ir.module import ENTRY, building, finish_function, start_function
from baton.passes.gradient.rules.registry import GRADIENT, gradient, shape

# The others decompose into loops, or into shapes that only a run decides.
_STRAIGHT = (
    *("image.resize1d", "image.resize2d", "image.resize3d", "nn.upsampling3d", "image.affine_grid"),
    *("image.grid_sample", "image.crop_and_resize", "nn.deformable_conv2d", "nn.nll_loss"),
    *("nn.depth_to_space", "nn.space_to_depth", "nn.space_to_batch_nd", "nn.batch_to_space_nd"),
    *("nn.lrn", "nn.fast_softmax", "nn.mirror_pad", "nn.dilate", "sliding_window", "meshgrid"),
    *("trilu", "matrix_set_diag", "sequence_mask", "strided_set", "reverse_sequence", "sort"),
    *("einsum", "adv_index", "sparse_to_dense", "slice_like", "contrib_reverse_reshape"),
    "vision.roi_align",
)


def _tensors(value: Expr) -> list[Expr]:
    """A tensor itself, or the fields of a flat tuple, with their types."""
    if not isinstance(type_ := value.checked_type, TupleType):
        return [value]
    return [typed(TupleGetItem(value, i), field) for i, field in enumerate(type_.fields)]


def _decomposed(z: Call, groups: list[list[Expr]]) -> Function:
    """The call's decomposition, as a function of the tensors of its operands."""
    with building() as module, analysing():
        leaves = [x for group in groups for x in group]
        for each in leaves:
            shape(each)
        types = [(f"x{i}", to_type(x.checked_type.spec)) for i, x in enumerate(leaves)]
        function = start_function(ENTRY, types)
        with ir.InsertionPoint(function.entry_block):
            arguments, values, operands = iter(function.arguments), [], []
            for arg, group in zip(z.args, groups, strict=True):
                fields = [next(arguments) for _ in group]
                is_tuple = isinstance(arg.checked_type, TupleType)
                values.append(ops.tuple(*fields) if is_tuple else fields[0])
                operands.append(tuple(map(Tensor, fields)) if is_tuple else Tensor(fields[0]))
            node = Node(build(z.op.schema.name, *values, **dict(z.attrs or {})).owner)
            parts = flatten(decompose(node, node.attrs, operands))
            results = ops.tuple(*(each.value for each in parts))
        finish_function(function, [("", results)])
    converted = IRModule.from_mlir(module)
    if len(converted.functions) > 1 or any(op.regions for op in function.entry_block):
        raise UnsupportedError("with these attributes it runs a loop")
    return converted.typed()[ENTRY]


def _pull_back(function: Function, seeds: list[Expr]) -> list[Expr | None]:
    """The gradient of each parameter of a function that only calls operators."""
    order, totals = post_order(function.body), dict[Expr, Expr]()
    varying: set[Expr] = {x for x in function.params if is_float(x.checked_type.spec.dtype)}
    for node in order:
        is_real = isinstance(node, Tuple) or (
            isinstance(node, Call) and is_float(node.checked_type.spec.dtype)
        )
        if is_real and not varying.isdisjoint(node.children):
            varying.add(node)

    def add(node: Expr, g: Expr | None) -> None:
        if g is not None and isinstance(node, Tuple):
            for i, field in enumerate(node.fields):
                add(field, g.fields[i] if isinstance(g, Tuple) else TupleGetItem(g, i))
        elif g is not None and node in varying:
            totals[node] = typed(totals[node] + g if node in totals else g, node.checked_type)

    add(function.body, Tuple(seeds))
    for node in reversed(order):
        if isinstance(node, Call) and node in totals:
            attrs = call_operator(str(operator_name(node)), (), node.attrs or {}).attrs
            call = typed(Call(node.op, node.args, attrs), node.checked_type)
            for arg, g in zip(
                node.args, node.op.get_attr(GRADIENT)(call, totals[node]), strict=True
            ):
                add(arg, g)
    return [totals.get(each) for each in function.params]


@gradient(*_STRAIGHT)
def composite(z: Call, g: Expr, *operands: Expr) -> list[Expr | None]:
    groups = list(map(_tensors, operands))
    function = _decomposed(z, groups)
    leaves = [x for group in groups for x in group]
    found = _pull_back(function, _tensors(g))
    pairs = zip(found, leaves, strict=True)
    whole = Tuple(
        call_operator("zeros_like", [x], {}) if part is None else part for part, x in pairs
    )
    parts = iter(substitute(whole, dict(zip(function.params, leaves, strict=True))).children)
    grouped = [[next(parts) for _ in group] for group in groups]
    return [
        Tuple(group) if isinstance(x.checked_type, TupleType) else group[0]
        for x, group in zip(operands, grouped, strict=True)
    ]
