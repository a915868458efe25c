"""`compiler_begin` and `compiler_end`, and the regions that they enclose."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from baton.errors import ModelError
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Expr, Function, Let
from baton.expr.operators import call_operator, operator_name
from baton.expr.traversal import post_order

BEGIN, END = "annotation.compiler_begin", "annotation.compiler_end"
DEFAULT = "default"
"""The target of what Baton compiles itself."""


def annotate(kind: str, operand: Expr, target: str) -> Call:
    call = call_operator(kind, [operand], {"compiler": target})
    call._checked_type_ = operand._checked_type_
    return call


def target_of(node: Expr, *kinds: str) -> str | None:
    """The target that `node` names, if it is an annotation of one of these kinds."""
    is_wanted = isinstance(node, Call) and operator_name(node) in (kinds or (BEGIN, END))
    return str(node.attrs.compiler) if is_wanted else None  # type: ignore[attr-defined]


def operands_of(node: Expr) -> Sequence[Expr]:
    return node.args if isinstance(node, Call) else node.children


def with_type_kept(node: Expr, children: Sequence[Expr]) -> Expr:
    """`node` with other children of the same types."""
    copy = node.with_children(children)
    copy._checked_type_ = node._checked_type_
    return copy


def outside_composites(node: Expr) -> Sequence[Expr]:
    """The children of `node`, unless it is a function that is offloaded whole or not at all."""
    is_whole = isinstance(node, Function) and {"Composite", "Compiler"} & set(node.attrs)
    return () if is_whole else node.children


def edit_annotations(root: Expr, rule: Callable[[Expr, Expr], Expr]) -> Expr:
    """Bottom up, replace each annotation by `rule(annotation, it with its operand replaced)`."""
    new: dict[Expr, Expr] = {}
    for node in post_order(root):
        copy = with_type_kept(node, [new[child] for child in node.children])
        new[node] = copy if target_of(node) is None else rule(node, copy)
    return new[root]


def without_default(root: Expr) -> Expr:
    def rule(old: Expr, new: Expr) -> Expr:
        return operands_of(new)[0] if target_of(old) == DEFAULT else new

    return edit_annotations(root, rule)


def each_function(module: IRModule, change: Callable[[Function], Expr]) -> IRModule:
    """A module with `change` applied to the typed form of each function that is open to passes."""
    result = module.typed()
    for key, function in result.functions.items():
        if not function.is_closed:
            result[key] = change(function)
    return result


@dataclass(eq=False)
class AnnotatedRegion:
    number: int
    target: str
    ends: deque[Expr] = field(default_factory=deque)
    joined: AnnotatedRegion | None = None  # the region that this one has become part of

    @property
    def whole(self) -> AnnotatedRegion:
        region = self
        while region.joined:
            region.joined = region.joined.joined or region.joined
            region = region.joined
        return region

    def absorb(self, other: AnnotatedRegion) -> None:
        """The other's ends come after this one's."""
        if len(other.ends) > len(self.ends):
            other.ends.extendleft(reversed(self.ends))
            self.ends = other.ends
        else:
            self.ends += other.ends
        other.joined = self


def find_regions(root: Expr) -> dict[Expr, AnnotatedRegion]:
    """The region of each node that lies in one, its annotations included, in post-order.

    Each begin opens a region with the next number, and a node unites those of its operands.
    """
    regions: dict[Expr, AnnotatedRegion] = {}
    begins = 0
    for node in post_order(root, outside_composites):
        if (target := target_of(node, BEGIN)) is not None:
            regions[node] = AnnotatedRegion(begins, target)
            begins += 1
            continue
        operands = () if isinstance(node, Function | Let) else operands_of(node)
        inner = [regions[x].whole for x in operands if x in regions and not target_of(x, END)]
        ending = target_of(node, END)
        if ending and not inner:
            raise ModelError(f"a compiler_end for {ending} has no compiler_begin before it")
        if not inner:
            continue
        region, *others = dict.fromkeys(inner)
        if wrong := {ending or region.target, *(x.target for x in others)} - {region.target}:
            raise ModelError(f"one region is annotated for both {region.target} and {min(wrong)}")
        for other in others:
            region.absorb(other)
        if ending:
            region.ends.append(node)
        regions[node] = region
    return {node: region.whole for node, region in regions.items()}
