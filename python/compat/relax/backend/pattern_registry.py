"""The tables of patterns that back ends register, and what those of Baton's own have in common."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from baton.errors import BatonError
from baton.expr.module import IRModule
from baton.offload import find_backend
from baton.relax.dpl import DFPattern, is_op, wildcard
from baton.relax.expr import DataflowBlock, DataflowVar, VarBinding
from baton.relax.to_dialect import entry_to_dialect
from baton.relax.transform.fuse_by_pattern import FusionPattern, PatternCheckContext, as_entries
from baton.relax.transform.groups import Group, Groups

_entries: list[FusionPattern] = []


def register_patterns(patterns: Iterable[Any]) -> None:
    _entries.extend(as_entries(patterns))


def get_patterns_with_prefix(prefix: str) -> list[FusionPattern]:
    """The latest first, so that it wins."""
    return [each for each in reversed(_entries) if each.name.startswith(prefix)]


def get_pattern(name: str) -> FusionPattern | None:
    return next((each for each in reversed(_entries) if each.name == name), None)


def layer_pattern(
    name: str, op_name: str, with_bias: bool = False, activation: str | None = None
) -> FusionPattern:
    """An operator, a bias and an activation, wherever the back end would take them from Relay."""
    parts: dict[str, DFPattern] = {"input": wildcard(), "weight": wildcard()}
    steps = [is_op(op_name)(parts["input"], parts["weight"])]
    if with_bias:
        parts["bias"] = wildcard()
        steps.append(steps[-1] + parts["bias"])
    if activation:
        steps.append(is_op(activation)(steps[-1]))
    named = dict(zip(("root", "biased", "activated"), steps, strict=False))
    return FusionPattern(
        name, steps[-1], parts | named, _taken_by(name.partition(".")[0], [*named])
    )


def _taken_by(backend: str, steps: list[str]) -> Callable[[PatternCheckContext], bool]:
    def check(context: PatternCheckContext) -> bool:
        members = [context.value_to_bound_var[context.annotated_expr[key]] for key in steps]
        for var, user in itertools.pairwise(members):
            if not isinstance(var, DataflowVar) or list(context.var_usages[var]) != [user]:
                return False
        block = DataflowBlock(VarBinding(var, context.matched_bindings[var]) for var in members)
        function = Groups(block).outline(Group(members, {}), lifts_constants=True).function
        try:
            main = IRModule.from_mlir(entry_to_dialect({"main": function}, {}, "main"))["main"]
        except BatonError:
            return False  # An operand is too vague for the dialect.
        return any(_covers(entry[1], main) for entry in find_backend(backend).patterns())

    return check


def _covers(pattern: Any, function: Any) -> bool:
    """Whether one match of a pattern of Relay's is the whole of the function."""
    whole = pattern.match(function.body) and pattern.partition(function.body)
    return bool(whole) and all(each in function.params for each in whole.args)
