"""Relax's expressions as the matcher sees them: a bound variable is its value."""

from collections.abc import Mapping, Sequence
from typing import Any

from baton.errors import UnsupportedError
from baton.expr.equality import structural_equal
from baton.expr.nodes import Op
from baton.ir.patterns import language as p
from baton.ir.patterns.matcher import MISSING
from baton.relax.expr import Call, Constant, Tuple, TupleGetItem, Var

_KINDS = {
    Call: "call",
    Op: "op",
    Var: "var",
    Constant: "constant",
    Tuple: "tuple",
    TupleGetItem: "tuple_getitem",
}


def short_name(op: Op) -> str:
    """The name by which the matcher knows, for one, that `add` commutes."""
    return op.name.removeprefix("relax.")


class BindingGraph:
    def __init__(self, values: Mapping[Var, Any]) -> None:
        self._values = values

    def resolve(self, node: Any) -> Any:
        while isinstance(node, Var) and node in self._values:
            node = self._values[node]
        return node

    def kind(self, node: Any) -> str:
        return next((name for kind, name in _KINDS.items() if isinstance(node, kind)), "other")

    def parts(self, node: Any) -> Sequence[Any]:
        if isinstance(node, Call):
            return [self.resolve(each) for each in (node.op, *node.args)]
        if isinstance(node, TupleGetItem):
            return [self.resolve(node.tuple_value)]
        return [self.resolve(each) for each in node.fields] if isinstance(node, Tuple) else ()

    def label(self, node: Any) -> Any:
        if isinstance(node, TupleGetItem):
            return node.index
        return short_name(node) if isinstance(node, Op) else node.name_hint

    def attribute(self, node: Any, key: str) -> Any:
        if isinstance(node, Op):
            return node.get_attr(key) if node.has_attr(key) else MISSING
        return (getattr(node, "attrs", None) or {}).get(key, MISSING)

    def fits(self, node: Any, pattern: p.DFPattern) -> bool:
        assert isinstance(pattern, p.ExprPattern)
        return structural_equal(self.resolve(pattern.expr), node)

    def use_count(self, node: Any) -> int:
        raise UnsupportedError("a pattern of Relax cannot count uses; see PatternCheckContext")

    def users_before(self, node: Any, root: Any) -> Sequence[Any] | None:
        raise UnsupportedError("Relax has no dominator patterns")
