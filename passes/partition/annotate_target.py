"""Makes each call a region of its own, for the first target that accepts it or else for `default`.

Regions that other targets have already are kept. The bodies of composites are not annotated.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from baton.expr.match import Match
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, If, Let, Op, Var
from baton.expr.traversal import post_order
from baton.offload.registry import find_backend, has_backend
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.partition.annotations import (
    BEGIN,
    DEFAULT,
    END,
    annotate,
    each_function,
    find_regions,
    operands_of,
    outside_composites,
    target_of,
    with_type_kept,
    without_default,
)


@register_expr_pass("relay-annotate-target")
def annotate_target(
    module: IRModule, *, targets: tuple[str, ...] = (), include_non_call_ops: bool = True
) -> IRModule:
    """Mark each call's operands and result with the target that is to run it."""
    return each_function(module, lambda f: _Annotator(targets, include_non_call_ops).run(f))


class _Annotator:
    def __init__(self, targets: Sequence[str], include_non_call_ops: bool) -> None:
        self._targets, self._includes_non_calls = targets, include_non_call_ops
        self._assigned: dict[Expr, str] = {}  # by the new nodes

    def run(self, function: Function) -> Expr:
        root = without_default(function)
        kept = find_regions(root)
        new: dict[Expr, Expr] = {}
        for node in post_order(root, outside_composites):
            children = [new[child] for child in outside_composites(node)]
            if not children and not isinstance(node, Call):
                new[node] = node
            elif node in kept or isinstance(node, Function | If | Match):
                new[node] = with_type_kept(node, [self._ended(each) for each in children])
            else:
                new[node] = self._annotated(node, children)
        return new[root]

    def _annotated(self, node: Expr, children: list[Expr]) -> Expr:
        if isinstance(node, Let):
            value, variable, body = children
            if not isinstance(value, Function) and not target_of(value, BEGIN):
                value = annotate(BEGIN, self._ended(value), self._common_target([value]))
            return with_type_kept(node, [value, variable, self._ended(body)])

        callee, operands = (
            (children[:1], children[1:]) if isinstance(node, Call) else ([], children)
        )
        ended = [self._ended(each) for each in operands]
        is_call = isinstance(node, Call) and not isinstance(node.op, Var)
        if not is_call and not self._includes_non_calls:
            return with_type_kept(node, [*callee, *ended])
        target = self._choose(node) if isinstance(node, Call) else self._common_target(operands)
        copy = with_type_kept(node, [*callee, *(annotate(BEGIN, x, target) for x in ended)])
        self._assigned[copy] = target
        return copy

    def _ended(self, node: Expr) -> Expr:
        """`node` for one use. A call without operands is like an input, and has no region."""
        is_region = node in self._assigned and operands_of(node)
        return annotate(END, node, self._assigned[node]) if is_region else node

    def _common_target(self, operands: Sequence[Expr]) -> str:
        found = {target_of(each, END) or self._assigned.get(each, DEFAULT) for each in operands}
        return found.pop() if len(found) == 1 else DEFAULT

    def _choose(self, call: Call) -> str:
        if isinstance(call.op, Op):
            return next((each for each in self._targets if _accepts(each, call)), DEFAULT)
        name = call.op.attrs.get("Composite", "") if isinstance(call.op, Function) else ""
        target, dot, _ = name.partition(".")
        return target if dot and target in self._targets else DEFAULT


def _accepts(target: str, call: Call) -> bool:
    predicate = call.op.get_attr(f"target.{target}")
    if predicate is None:
        return has_backend(target) and find_backend(target).supports(call)
    return bool(predicate(call.attrs, call.args) if _is_legacy(predicate) else predicate(call))


def _is_legacy(predicate: Callable[..., Any]) -> bool:
    """Whether it takes `(attrs, args)` and not the call."""
    try:
        inspect.signature(predicate).bind(None)
    except TypeError:
        return True
    return False
