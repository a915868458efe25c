"""Replaces the matches of a pattern."""

from collections.abc import Callable
from typing import Any

from baton.relax.block_builder import BlockBuilder
from baton.relax.dpl.pattern import DFPattern
from baton.relax.expr import Binding, BindingBlock, Function, Var, VarBinding, is_leaf
from baton.relax.rewriting import Rewriter, without_unused

type Replace = Callable[[Any, dict[Any, Any]], Any]


def rewrite_call(pattern: DFPattern, rewriter: Replace, func: Function) -> Function:
    """Puts `rewriter(expr, matches)` in place of each match, and drops what is then unused."""
    builder = BlockBuilder()
    return without_unused(_Matching(builder, pattern, rewriter).function(builder.normalize(func)))


class _Matching(Rewriter):
    """Sees through the variables of the current block, as others may be out of scope."""

    def __init__(self, builder: BlockBuilder, pattern: DFPattern, replace: Replace) -> None:
        super().__init__(builder)
        self._pattern, self._replace = pattern, replace
        self._values: dict[Var, Any] = {}

    def block(self, block: BindingBlock) -> None:
        outer, self._values = self._values, {}
        super().block(block)
        self._values = outer

    def binding(self, binding: Binding) -> None:
        super().binding(binding)
        var = self.variables.get(binding.var, binding.var)
        if isinstance(binding, VarBinding):
            self._values[var] = value = self.builder.lookup_binding(var)
            # A match gives values, and a replacement that uses one means its variable.
            if not is_leaf(value):
                self.builder.share(value, var)

    def value(self, binding: VarBinding, value: Any) -> Any:
        value = self.builder.normalize(value)
        matches = (
            None
            if isinstance(value, Var)
            else self._pattern.extract_matched_expr(value, self._values)
        )
        if matches is None:
            return value
        new = self._replace(value, matches)
        return self.builder.shared_variable(new) or new
