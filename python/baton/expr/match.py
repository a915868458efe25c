"""`Match`, and the patterns by which it takes apart tuples and values of data types."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from baton.expr.nodes import Constructor, Expr, Var, checked_expr, checked_variable
from baton.expr.values import Array, Span
from baton.support.limits import check_nesting


class Pattern:
    patterns: Sequence[Pattern] = ()
    """The patterns directly inside this one."""

    _height = 0

    def _hold(self, patterns: Iterable[Pattern] | None) -> None:
        self.patterns = Array(_checked(each, Pattern) for each in patterns or ())
        self._height = max((1 + each._height for each in self.patterns), default=0)
        check_nesting(self._height, "patterns")

    @property
    def variables(self) -> list[Var]:
        """Those that it binds, left to right."""
        return [each.var for each in walk_pattern(self) if isinstance(each, PatternVar)]

    def with_patterns(self, patterns: Iterable[Pattern]) -> Pattern:
        return self

    def same_as(self, other: object) -> bool:
        return self is other

    def __repr__(self) -> str:
        return show_pattern(self, lambda x: f"%{x.name_hint}", lambda x: x.name_hint)


class PatternWildcard(Pattern):
    """Fits any value."""


class PatternVar(Pattern):
    """Fits any value, and binds it in the clause."""

    def __init__(self, var: Var) -> None:
        self.var = checked_variable(var)


class PatternConstructor(Pattern):
    def __init__(self, constructor: Constructor, patterns: Iterable[Pattern] | None = None) -> None:
        self.constructor = _checked(constructor, Constructor)
        self._hold(patterns)

    def with_patterns(self, patterns: Iterable[Pattern]) -> Pattern:
        return PatternConstructor(self.constructor, patterns)


class PatternTuple(Pattern):
    def __init__(self, patterns: Iterable[Pattern] | None = None) -> None:
        self._hold(patterns)

    def with_patterns(self, patterns: Iterable[Pattern]) -> Pattern:
        return PatternTuple(patterns)


def walk_pattern(pattern: Pattern) -> Iterator[Pattern]:
    """`pattern` and every pattern inside it, left to right."""
    yield pattern
    for part in pattern.patterns:
        yield from walk_pattern(part)


def show_pattern(
    pattern: Pattern, variable: Callable[[Var], str], constructor: Callable[[Constructor], str]
) -> str:
    """A pattern's text, given that of its variables and constructors."""
    parts = [show_pattern(each, variable, constructor) for each in pattern.patterns]
    if isinstance(pattern, PatternConstructor):
        return constructor(pattern.constructor) + (f"({', '.join(parts)})" if parts else "")
    if isinstance(pattern, PatternTuple):
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
    return variable(pattern.var) if isinstance(pattern, PatternVar) else "_"


def _with_variables(pattern: Pattern, variables: Iterator[Var]) -> Pattern:
    if isinstance(pattern, PatternVar):
        return PatternVar(next(variables))
    return pattern.with_patterns([_with_variables(each, variables) for each in pattern.patterns])


class Clause:
    """`variables` are those of the pattern `lhs`, left to right. They are bound in `rhs` only."""

    def __init__(self, lhs: Pattern, rhs: Expr) -> None:
        self.lhs = _checked(lhs, Pattern)
        self.rhs: Any = checked_expr(rhs)
        self.variables = tuple(lhs.variables)

    def rebuild(self, variables: Iterable[Any], rhs: Expr) -> Clause:
        """A clause with the same form of pattern. It takes as many `variables` as it needs."""
        return Clause(_with_variables(self.lhs, iter(variables)), rhs)

    def same_as(self, other: object) -> bool:
        return self is other

    def __repr__(self) -> str:
        return f"{self.lhs} => {self.rhs}"


class Match(Expr):
    """Evaluates the first clause whose pattern fits `data`. With `complete`, one always must."""

    hook = "match"
    data: Any
    clauses: Array
    complete: bool

    def __init__(
        self, data: Expr, clauses: Iterable[Clause], complete: bool = True, span: Span | None = None
    ) -> None:
        self._set(data=checked_expr(data), clauses=Array(_checked(x, Clause) for x in clauses))
        self._set(complete=bool(complete), span=span)

    @property
    def variables(self) -> list[Var]:
        """Those of all the patterns."""
        return [variable for clause in self.clauses for variable in clause.variables]

    @property
    def bodies(self) -> list[Expr]:
        return [clause.rhs for clause in self.clauses]

    @property
    def children(self) -> Sequence[Expr]:
        return (self.data, *self.variables, *self.bodies)

    def rebuild(self, children: Sequence[Any]) -> Match:
        variables, bodies = iter(children[1:]), children[len(children) - len(self.clauses) :]
        clauses = map(Clause.rebuild, self.clauses, [variables] * len(bodies), bodies)
        return Match(children[0], clauses, self.complete, self.span)


def constructors_in(node: Expr) -> list[Constructor]:
    """The constructor that `node` is, or those in its patterns."""
    if isinstance(node, Match):
        parts = (part for clause in node.clauses for part in walk_pattern(clause.lhs))
        return [part.constructor for part in parts if isinstance(part, PatternConstructor)]
    return [node] if isinstance(node, Constructor) else []


def _checked[T](value: T, kind: type) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"expected a relay.{kind.__name__}, but found {type(value).__name__}")
    return value
