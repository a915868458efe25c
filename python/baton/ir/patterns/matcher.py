"""Matches a pattern at one node of a graph, of either kind.

Each step is a generator that yields once for each way in which it can match, with the bindings
in place, and takes them back when it is resumed. So a choice that fails later is tried again.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from baton.ir.patterns import language as p
from baton.ir.patterns.language import DFPattern

MISSING: Any = object()
"""The value of an attribute that a node does not have."""

_COMMUTATIVE = ("add", "multiply")
_LEAVES = ("var", "constant")
_FLOAT_TOLERANCE = 1e-9

type Matches = dict[DFPattern, list[Any]]
"""The nodes that each pattern met: just one, except on the path of a dominator."""

type _Ways = Iterator[None]


class Graph(Protocol):
    """What the matcher asks about a node."""

    def kind(self, node: Any) -> str:
        """As an expression's `hook`: call, op, var, constant, tuple, tuple_getitem and so on."""

    def parts(self, node: Any) -> Sequence[Any]:
        """The nodes directly inside, as they are written. A call's first is its callee."""

    def label(self, node: Any) -> Any:
        """The name of an operator or a variable, or the index of an item."""

    def attribute(self, node: Any, key: str) -> Any: ...

    def fits(self, node: Any, pattern: DFPattern) -> bool:
        """Whether `node` has the pattern's type, shape or dtype, or equals its expression."""

    def use_count(self, node: Any) -> int: ...

    def users_before(self, node: Any, root: Any) -> Sequence[Any] | None:
        """The nodes that use `node`, or None if one of them comes too late to reach `root`."""


def find_match(graph: Graph, pattern: DFPattern, node: Any) -> Matches | None:
    matcher = _Matcher(graph)
    for _ in matcher.match(pattern, node):
        return matcher.snapshot()
    return None


def flows_into(graph: Graph, node: Any, root: Any) -> bool:
    """Whether every route from `node` to the program's result passes through `root`."""
    seen, pending = {node, root}, [] if node == root else [node]
    while pending:
        if not (users := graph.users_before(pending.pop(), root)):
            return False
        pending += (each for each in dict.fromkeys(users) if each not in seen)
        seen.update(users)
    return True


class _Matcher:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._bound: dict[DFPattern, Any] = {}
        self._paths: list[Matches] = []

    def snapshot(self) -> Matches:
        found = {pattern: [node] for pattern, node in self._bound.items()}
        for step in self._paths:
            for pattern, nodes in step.items():
                found.setdefault(pattern, []).extend(nodes)
        return found

    def match(self, pattern: DFPattern, node: Any) -> _Ways:
        if pattern in self._bound:
            if self._bound[pattern] == node:
                yield
            return
        for _ in self._ways(pattern, node):
            self._bound[pattern] = node
            yield
            del self._bound[pattern]

    def _ways(self, pattern: DFPattern, node: Any) -> _Ways:
        if isinstance(pattern, p.AltPattern):
            yield from self.match(pattern.left, node)
            yield from self.match(pattern.right, node)
        elif isinstance(pattern, p.AndPattern):
            yield from self._all(pattern.parts, [node, node])
        elif isinstance(pattern, p.NotPattern):
            yield from () if self._would_match(pattern.reject, node) else [None]
        elif isinstance(pattern, p.Refinement):
            yield from (_ for _ in self.match(pattern.pattern, node) if self._holds(pattern, node))
        elif isinstance(pattern, p.CallPattern):
            yield from self._call(pattern, node)
        elif isinstance(pattern, p.DominatorPattern):
            for _ in self.match(pattern.child, node):
                yield from self._dominator(pattern, node)
        elif (parts := self._parts_to_match(pattern, node)) is not None:
            yield from self._all(pattern.parts, parts)

    def _parts_to_match(self, pattern: DFPattern, node: Any) -> Sequence[Any] | None:
        """What `pattern.parts` must match in turn; None if `node` is of the wrong kind."""
        graph = self._graph
        match pattern, graph.kind(node):
            case (p.WildcardPattern(), _) | (p.ConstantPattern(), "constant"):
                return ()
            case p.OperatorPattern(name=name), kind:
                return () if kind == "op" and graph.label(node) == name else None
            case p.ExprPattern(), _:
                return () if graph.fits(node, pattern) else None
            case p.VarPattern(name=name), "var":
                return () if not name or name == graph.label(node) else None
            case p.TuplePattern(fields=fields), "tuple":
                return () if fields is None else graph.parts(node)
            case p.TupleGetItemPattern(index=index), "tuple_getitem":
                return graph.parts(node) if index in (-1, graph.label(node)) else None
            case p.FunctionPattern(params=params), "function":
                return graph.parts(node)[-1:] if params is None else graph.parts(node)
            case (p.IfPattern(), "if") | (p.LetPattern(), "let"):
                return graph.parts(node)
        return None

    def _all(self, patterns: Sequence[DFPattern], nodes: Sequence[Any]) -> _Ways:
        if len(patterns) != len(nodes):
            return
        if not patterns:
            yield
            return
        # A stack, since a tuple may have more fields than Python has frames.
        started = [self.match(patterns[0], nodes[0])]
        while started:
            if next(started[-1], MISSING) is MISSING:
                started.pop()
            elif len(started) == len(patterns):
                yield
            else:
                started.append(self.match(patterns[len(started)], nodes[len(started)]))

    def _holds(self, pattern: p.Refinement, node: Any) -> bool:
        if isinstance(pattern, p.PredicatePattern):
            return bool(pattern.predicate(node))
        if isinstance(pattern, p.SingleUsePattern):
            return self._graph.use_count(node) <= 1
        if isinstance(pattern, p.AttrPattern):
            wanted = pattern.attrs.items()
            return all(_same(value, self._graph.attribute(node, key)) for key, value in wanted)
        return self._graph.fits(node, pattern)

    def _call(self, pattern: p.CallPattern, node: Any) -> _Ways:
        graph = self._graph
        if graph.kind(node) != "call":
            return
        callee, *args = graph.parts(node)
        name = graph.label(callee) if graph.kind(callee) == "op" else None
        for _ in self.match(pattern.op, callee):
            if pattern.args is None:
                yield
                continue
            count = len(pattern.args) if pattern.allows_more else None
            yield from self._all(pattern.args, args[:count])
            if name in _COMMUTATIVE and args[0] != args[-1]:
                yield from self._all(pattern.args, args[::-1][:count])
        for other in _reassociated(pattern, name):
            yield from self._all(other.parts, [callee, *args])

    def _dominator(self, pattern: p.DominatorPattern, root: Any) -> _Ways:
        graph = self._graph
        parent, steps = MISSING, []
        seen, pending = set(), self._routes(root)
        while pending:
            if (node := pending.pop()) in seen:
                continue
            seen.add(node)
            if parent is MISSING and self._would_match(pattern.parent, node):
                parent = node
            elif (step := find_match(graph, pattern.path, node)) and (back := self._routes(node)):
                steps.append(step)
                pending += back
            else:
                return
        if parent is not MISSING and flows_into(graph, parent, root):
            for _ in self.match(pattern.parent, parent):
                self._paths += steps
                yield
                del self._paths[len(self._paths) - len(steps) :]

    def _routes(self, node: Any) -> list[Any]:
        """The operands that are computed, the leftmost last."""
        graph = self._graph
        operands = graph.parts(node)[graph.kind(node) == "call" :]
        return [each for each in reversed(operands) if graph.kind(each) not in _LEAVES]

    def _would_match(self, pattern: DFPattern, node: Any) -> bool:
        trial = _Matcher(self._graph)
        trial._bound = dict(self._bound)
        return next(trial.match(pattern, node), MISSING) is not MISSING


def _operands(pattern: DFPattern, name: str) -> Sequence[DFPattern]:
    """The two operands of `pattern`, if it is a call of this binary operator."""
    match pattern:
        case p.CallPattern(op=p.OperatorPattern() as op, args=[left, right]) if op.name == name:
            return left, right
    return ()


def _reassociated(pattern: p.CallPattern, root: str | None) -> Iterator[p.CallPattern]:
    """`(a * b) / c` as `a * (b / c)` or the reverse, whichever has the operator `root` on top."""
    if root == "multiply" and (quotient := _operands(pattern, "divide")):
        if factors := _operands(quotient[0], "multiply"):
            for a, b in (factors, factors[::-1]):
                yield a * (b / quotient[1])
                yield (b / quotient[1]) * a
    elif root == "divide" and (factors := _operands(pattern, "multiply")):
        for a, other in (factors, factors[::-1]):
            if quotient := _operands(other, "divide"):
                yield (a * quotient[0]) / quotient[1]


def _same(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, list | tuple) and isinstance(found, list | tuple):
        return len(wanted) == len(found) and all(map(_same, wanted, found))
    if isinstance(wanted, int | float) and isinstance(found, float):
        return wanted == found or abs(wanted - found) <= _FLOAT_TOLERANCE
    return found is not MISSING and bool(wanted == found)
