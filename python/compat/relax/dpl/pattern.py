"""The kinds of pattern, and the functions that build them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from baton.expr.equality import structural_equal
from baton.expr.nodes import Op
from baton.expr.values import dtype_name
from baton.ir.patterns import language as p
from baton.ir.patterns.matcher import find_match
from baton.relax.dpl.graph import BindingGraph, short_name
from baton.relax.expr import ShapeExpr, Var, as_struct_info

type Bindings = Mapping[Var, Any] | None


def _infix(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: is_op(f"relax.{name}")(self, other)


class DFPattern(p.DFPattern):
    def __call__(self, *args: Any, varg_default_wildcard: bool = False) -> CallPattern:
        """A call of this with exactly these operands, or at least these."""
        return CallPattern(self, args, varg_default_wildcard)

    def __or__(self, other: p.DFPattern) -> OrPattern:
        return OrPattern(self, other)

    def __and__(self, other: p.DFPattern) -> AndPattern:
        return AndPattern(self, other)

    def __invert__(self) -> NotPattern:
        return NotPattern(self)

    def __getitem__(self, index: int) -> Any:
        return TupleGetItemPattern(self, index)

    __iter__ = None  # or `__getitem__` would make each pattern an endless sequence
    __add__, __sub__ = _infix("add"), _infix("subtract")
    __mul__, __truediv__ = _infix("multiply"), _infix("divide")

    def has_attr(self, attrs: Mapping[str, Any]) -> Any:
        return _AttrPattern(self, dict(attrs))

    def has_dtype(self, dtype: str) -> Any:
        return self._having(lambda info: getattr(info, "dtype", None) == dtype_name(dtype))

    def has_shape(self, shape: Iterable[Any]) -> Any:
        wanted = ShapeExpr(shape)
        return self._having(lambda info: structural_equal(getattr(info, "shape", None), wanted))

    def has_struct_info(self, struct_info: Any) -> DFPattern:
        return self._having(as_struct_info(struct_info).is_base_of)

    def _having(self, accepts: Callable[[Any], bool]) -> DFPattern:
        def holds(node: Any) -> bool:
            return (info := getattr(node, "struct_info_", None)) is not None and accepts(info)

        return _PredicatePattern(self, holds)

    def match(self, expr: Any, var2val: Bindings = None) -> bool:
        """Whether the root matches. The variables in `var2val` stand for their values."""
        return self.extract_matched_expr(expr, var2val) is not None

    def extract_matched_expr(self, expr: Any, var2val: Bindings = None) -> dict[Any, Any] | None:
        """The expression that each part of the pattern meets, if the root matches."""
        graph = BindingGraph(var2val or {})
        found = find_match(graph, self, graph.resolve(expr))
        return None if found is None else {part: nodes[0] for part, nodes in found.items()}


class WildcardPattern(DFPattern, p.WildcardPattern):
    pass


class ConstantPattern(DFPattern, p.ConstantPattern):
    pass


class VarPattern(DFPattern, p.VarPattern):
    pass


class ExprPattern(DFPattern, p.ExprPattern):
    pass


class CallPattern(DFPattern, p.CallPattern):
    pass


class TuplePattern(DFPattern, p.TuplePattern):
    __getitem__ = p.TuplePattern.__getitem__


class TupleGetItemPattern(DFPattern, p.TupleGetItemPattern):
    pass


class OrPattern(DFPattern, p.AltPattern):
    pass


class AndPattern(DFPattern, p.AndPattern):
    pass


class NotPattern(DFPattern, p.NotPattern):
    pass


class _AttrPattern(DFPattern, p.AttrPattern):
    pass


class _PredicatePattern(DFPattern, p.PredicatePattern):
    pass


class _OperatorPattern(ExprPattern, p.OperatorPattern):
    def __init__(self, op: Op) -> None:
        self._op, self.name = op, short_name(op)

    @property
    def expr(self) -> Op:
        return self._op


def wildcard() -> WildcardPattern:
    return WildcardPattern()


def is_const() -> ConstantPattern:
    return ConstantPattern()


def is_var(name: str = "") -> VarPattern:
    return VarPattern(name)


def is_expr(expr: Any) -> ExprPattern:
    return _OperatorPattern(expr) if isinstance(expr, Op) else ExprPattern(expr)


def is_op(op_name: str) -> ExprPattern:
    return _OperatorPattern(Op.get(op_name))


def has_attr(attrs: Mapping[str, Any], pattern: DFPattern | None = None) -> DFPattern:
    return (pattern or wildcard()).has_attr(attrs)


def has_dtype(dtype: str, pattern: DFPattern | None = None) -> DFPattern:
    return (pattern or wildcard()).has_dtype(dtype)


def is_tuple(fields: Iterable[DFPattern], unordered: bool = False) -> DFPattern:
    orders: Iterable[Any] = itertools.permutations(fields) if unordered else [fields]
    choices: list[DFPattern] = [TuplePattern(list(order)) for order in orders]
    # A balanced tree, since matching recurses on the pattern's depth.
    while len(choices) > 1:
        choices = [functools.reduce(OrPattern, pair) for pair in itertools.batched(choices, 2)]
    return choices[0]


def is_tuple_get_item(tuple_value: DFPattern, index: int | None = None) -> TupleGetItemPattern:
    return TupleGetItemPattern(tuple_value, index)


def make_fused_bias_activation_pattern(
    op_name: str, with_bias: bool = False, activation: str | None = None
) -> DFPattern:
    """An operator of two operands, then perhaps an addition, and then perhaps an activation."""
    pattern: DFPattern = is_op(op_name)(wildcard(), wildcard())
    pattern = pattern + wildcard() if with_bias else pattern
    return is_op(activation)(pattern) if activation else pattern
