"""Works out each tensor's extents from those of its operands, when they are first asked for.

Nothing is stored in the IR, so nothing can go stale. An extent that no rule gives, such as one
that depends on data, is a size of its own, which equals no other. `relay.sized.name` names it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mlir import ir
from mlir.dialects import func

from baton.ir.dialect import DYNAMIC, producer, shape_of
from baton.ir.dialect.types import typed_shape
from baton.ir.index import Idx, Size
from baton.ir.native import native
from baton.ir.sizes import Extents, Sizes

type Rule = Callable[..., Any]
"""`rule(sizes, node, *extents)` gives the result's, nested as a tuple is, with None for unknown."""

RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


class Analysis:
    """Maps each value of one function to its extents. The extents of a tuple are a list."""

    def __init__(self, function: func.FuncOp, sizes: Sizes | None = None) -> None:
        self.sizes = sizes or Sizes.of(function) or Sizes([])
        self._known: dict[ir.Value, tuple[int, Any]] = {}
        for op in native.find_ops(function.operation, "relay.sized.name", []):
            self.sizes.declare(op.attributes["size"].value)
        declared = iter(self.sizes.inputs)
        for argument in function.arguments if self.sizes.inputs else ():
            self._keep(argument, self._of_argument(_typed(argument.type), declared))

    def __call__(self, value: ir.Value) -> Any:
        # A loop, since a chain of ops can be longer than Python's stack.
        pending = [] if value in self._known else [value]
        while pending:
            if pending[-1] in self._known:
                pending.pop()
                continue
            sources = _sources(pending[-1])
            if missing := [x for x in sources if x not in self._known]:
                pending += missing
            else:
                self._apply_rule(pending.pop(), sources)
        age, extents = self._known[value]
        if age < len(self.sizes.guards):
            self._keep(value, extents := _map(self.sizes.simplify, extents))
        return extents

    def visit(self, value: ir.Value, *, checks_static: bool = False) -> None:
        """Applies the rule of the op that gives `value`, which may add guards."""
        node = producer(value)
        self._apply_rule(value, list(node.operands) if node and checks_static else _sources(value))

    def _apply_rule(self, value: ir.Value, sources: list[ir.Value]) -> None:
        node, found = producer(value), None
        if node is None or node.name == "fused":
            found = self(sources[0]) if sources else None
        elif node.name in RULES and len(sources) == len(node.operands):
            operands, may_guard = list(map(self, sources)), self.sizes.may_guard
            # What a branch or a loop needs is no condition on the runs that do not enter it.
            self.sizes.may_guard = may_guard and node.op.parent.name == "func.func"
            try:
                found = RULES[node.name](self.sizes, node, *operands)
            finally:
                self.sizes.may_guard = may_guard
        self._keep(value, _map(self.sizes.simplify, _completed(_typed(value.type), found)))

    @contextmanager
    def in_region(self) -> Iterator[None]:
        """Ops built inside may never run, so they add no guards, and are forgotten afterwards."""
        may_guard, count = self.sizes.may_guard, len(self._known)
        self.sizes.may_guard = False
        try:
            yield
        finally:
            self.sizes.may_guard = may_guard
            while len(self._known) > count:
                self._known.popitem()

    def _keep(self, value: ir.Value, extents: Any) -> None:
        self._known[value] = len(self.sizes.guards), extents

    def _of_argument(self, typed: Any, declared: Iterator[Sequence[int | str]]) -> Any:
        if isinstance(typed, list):
            return [self._of_argument(field, declared) for field in typed]
        return _completed(typed, self.sizes.read(next(declared)))


def _typed(type_: ir.Type) -> Any:
    """The type's own shape, or a list for a tuple. A function or a ref counts as an empty one."""
    if isinstance(type_, ir.RankedTensorType):
        return typed_shape(type_)
    count = type_.num_types if isinstance(type_, ir.TupleType) else 0
    return [_typed(type_.get_type(i)) for i in range(count)]


def _each(extents: Any) -> Iterator[Idx]:
    if isinstance(extents, list):
        return (extent for field in extents for extent in _each(field))
    return iter(extents)


def _is_static(value: ir.Value) -> bool:
    if isinstance(type_ := value.type, ir.RankedTensorType):
        return type_.has_static_shape
    return DYNAMIC not in _each(_typed(type_))


def _sources(value: ir.Value) -> list[ir.Value]:
    """The values whose extents decide those of `value`."""
    if _is_static(value):
        return []
    if isinstance(block := value.owner, ir.Block):
        is_group = block.owner.operation.name == "relay.fused"
        return [block.owner.operands[ir.BlockArgument(value).arg_number]] if is_group else []
    if (node := producer(value)) and node.name == "fused":
        return list(native.last_op(node.op.regions[0].blocks[0]).operands)
    return node.operands if node and node.name in RULES else []


def _completed(typed: Any, found: Any) -> Any:
    """The type's own numbers, then the rule's formulas, and new sizes for the rest."""
    if isinstance(typed, list):
        return [_completed(field, found[i] if found else None) for i, field in enumerate(typed)]
    pairs = zip(typed, found or [None] * len(typed), strict=True)
    return tuple(n if n != DYNAMIC else Size("?").index if x is None else x for n, x in pairs)


def _map(function: Callable[[Idx], Any], extents: Any) -> Any:
    if isinstance(extents, list):
        return [_map(function, field) for field in extents]
    return tuple(n if isinstance(n, int) else function(n) for n in extents)


_analyses: ContextVar[dict[ir.Operation, Analysis]] = ContextVar("analyses")


@contextmanager
def analysing(*ready: tuple[func.FuncOp, Analysis]) -> Iterator[None]:
    """Lets `extents_of` remember what it finds. No op that it has seen may be destroyed."""
    token = _analyses.set({function.operation: analysis for function, analysis in ready})
    try:
        yield
    finally:
        _analyses.reset(token)


def analysis_of(place: ir.Value | ir.Block) -> Analysis:
    """The analysis of the function that a value or a block is in."""
    owner = place if isinstance(place, ir.Block) else place.owner
    op = (owner.owner if isinstance(owner, ir.Block) else owner).operation
    while op.name != "func.func":
        op = op.parent
    if op not in (analyses := _analyses.get()):
        analyses[op] = Analysis(op.opview)
    return analyses[op]


def extents_of(tensor: ir.Value) -> Extents:
    """Numbers where the type has them. Formulas that compare equal are equal at run time."""
    shape = shape_of(tensor)
    return analysis_of(tensor)(tensor) if DYNAMIC in shape else shape


def sizes_of(value: ir.Value) -> Sizes:
    """The sizes of the function that `value` is in."""
    return analysis_of(value).sizes


def has_formulas(value: ir.Value) -> bool:
    """Whether its extents are formulas of named sizes, so that an op can be given them."""
    if _is_static(value):
        return True
    analysis = analysis_of(value)
    return all(map(analysis.sizes.is_named, _each(analysis(value))))


def are_equal(near: ir.Value, a: Sequence[Idx], b: Sequence[Idx]) -> bool:
    """Whether two shapes in the function of `near` are equal, if only because of a guard."""
    if tuple(a) == tuple(b) or len(a) != len(b):
        return len(a) == len(b)
    return all(map(sizes_of(near).are_equal, a, b))
