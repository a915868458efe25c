"""The table of decompositions. Each is `f(attrs, *operands)`, on `Tensor`s and tuples of them."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from mlir import ir
from numpy.typing import DTypeLike

from baton.ir.composing import arrays
from baton.ir.composing.tensor import Tensor, apply, constant, eagerly
from baton.ir.dialect import Node, shape_of
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.types import flatten, from_type
from baton.ir.meaning.registry import Value
from baton.ir.native import native
from baton.ir.window import has_multiplier_axis

type Attrs = SimpleNamespace
type Operand = Tensor | tuple[Tensor, ...]

DECOMPOSITIONS: dict[str, Callable[..., Any]] = {}


def decomposition[F: Callable[..., Any]](*names: str) -> Callable[[F], F]:
    """Register a decomposition. Its result is converted to the op's dtype, so it may be wider."""

    def register(function: F) -> F:
        DECOMPOSITIONS.update(dict.fromkeys(names, function))
        return function

    return register


def find_composites(root: ir.Operation) -> list[Node]:
    """The ops under `root` that must be decomposed before they can be lowered."""
    names = [PREFIX + name for name in DECOMPOSITIONS]
    return [
        node
        for node in map(Node, native.find_ops(root, PREFIX, [], names))
        if node.schema.composite or has_multiplier_axis(node.attrs, shape_of(node.operands[1]))
    ]


def decompose(node: Node, attrs: Attrs, operands: Sequence[Operand]) -> Operand:
    """What a composite op gives for these operands. Their types must be the op's own."""
    spec = from_type(node.result.type)
    leaves = flatten(spec)
    if all(each.is_static and not each.size for each in leaves):
        found = [arrays.full(each.shape, 0, each.dtype) for each in leaves]
    else:
        found = flatten(DECOMPOSITIONS[node.name](attrs, *operands))
    results = [arrays.cast(x, each.dtype) for x, each in zip(found, leaves, strict=True)]
    return tuple(results) if isinstance(spec, tuple) else results[0]


def evaluate(node: Node, operands: Sequence[Value]) -> Value:
    """The same on arrays, which is the op's meaning."""
    tensors: Any = [
        tuple(map(constant, x)) if isinstance(x, tuple) else constant(x) for x in operands
    ]
    with node.op.context, node.op.location, eagerly():
        result = decompose(node, node.attrs, tensors)
    found = tuple(each.array for each in flatten(result))
    return found if isinstance(result, tuple) else found[0]


def number(value: float, dtype: DTypeLike) -> Tensor:
    """An attribute's value, converted as by `cast`."""
    return arrays.cast(constant(value), dtype)


def relayout(x: Tensor, source: str, destination: str) -> Tensor:
    if source == destination:
        return x
    return apply("layout_transform", x, src_layout=source, dst_layout=destination)
