"""Places each node of a graph in the innermost scope that holds all its uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from baton.expr.match import Match
from baton.expr.nodes import Expr, Function, If, Let
from baton.expr.traversal import Children, all_children, post_order


class Scope:
    """The body of a function or of a let, a branch, or a clause."""

    def __init__(self, result: Expr, parent: Scope | None = None) -> None:
        self.result = result
        self.nodes: list[Expr] = []  # children first
        self.parent: Scope = parent or self
        self.depth: int = parent.depth + 1 if parent else 0
        # Skew-binary jumps reach any ancestor in a logarithmic number of steps.
        self.jump: Scope = self.parent
        if (
            parent
            and parent.depth - parent.jump.depth == parent.jump.depth - parent.jump.jump.depth
        ):
            self.jump = parent.jump.jump

    def common_ancestor(self, other: Scope) -> Scope:
        deep, shallow = (self, other) if self.depth > other.depth else (other, self)
        while deep.depth > shallow.depth:
            deep = deep.jump if deep.jump.depth >= shallow.depth else deep.parent
        while deep is not shallow:
            is_short = deep.jump is shallow.jump
            deep, shallow = (deep.parent, shallow.parent) if is_short else (deep.jump, shallow.jump)
        return deep


class Scopes:
    """`inner[node]` has the scopes that `node` opens; `lifted` has the nodes used in several."""

    def __init__(self, root: Expr, children: Children = all_children) -> None:
        self.order = post_order(root, children)
        self.outermost = Scope(root)
        self.of: dict[Expr, Scope] = {root: self.outermost}
        self.inner: dict[Expr, list[Scope]] = {}
        self.lifted: set[Expr] = set()
        self.uses: Counter[Expr] = Counter()
        for node in reversed(self.order):
            scope, used = self.of[node], list(children(node))
            if used and (bodies := _bodies(node)) is not None:
                self.inner[node] = [Scope(body, scope) for body in bodies]
                del used[len(used) - len(bodies) :]
                for inner in self.inner[node]:
                    self._use(inner.result, inner)
            for child in used:
                self._use(child, scope)
        for node in self.order:
            self.of[node].nodes.append(node)

    def _use(self, node: Expr, scope: Scope) -> None:
        self.uses[node] += 1
        if self.of.setdefault(node, scope) is not scope:
            self.of[node] = scope.common_ancestor(self.of[node])
            self.lifted.add(node)


def _bodies(node: Expr) -> Sequence[Expr] | None:
    if isinstance(node, Match):
        return node.bodies
    if isinstance(node, If):
        return node.true_branch, node.false_branch
    return (node.body,) if isinstance(node, Function | Let) else None
