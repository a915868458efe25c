"""The kinds of pattern, and the functions that build them. `==` and `hash` go by identity."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from baton.errors import UnsupportedError
from baton.ir.dialect.schema import SCHEMAS

ON_EXPRESSIONS: dict[str, Callable[..., Any]] = {}
"""What patterns do with Relay's expressions. `baton.expr`, which builds on this, fills it in."""


def _infix(name: str) -> Callable[[DFPattern, DFPattern], CallPattern]:
    return lambda self, other: is_op(name)(self, other)


class DFPattern:
    """A pattern object that is used twice must meet the same node both times."""

    _parts: ClassVar[tuple[str, ...]] = ()  # the fields that hold its parts, if each holds just one

    @property
    def parts(self) -> Sequence[DFPattern]:
        """The patterns directly inside this one, from left to right."""
        return tuple([getattr(self, name) for name in self._parts])

    def __post_init__(self) -> None:
        for part in self.parts:
            if not isinstance(part, DFPattern):
                raise TypeError(f"expected a pattern, but found {type(part).__name__}")

    def __call__(self, *args: Any) -> CallPattern:
        """A call of this. The one argument None stands for any operands."""
        return CallPattern(self, None if len(args) == 1 and args[0] is None else args)

    def __or__(self, other: DFPattern) -> AltPattern:
        return AltPattern(self, other)

    __add__, __sub__ = _infix("add"), _infix("subtract")
    __mul__, __truediv__ = _infix("multiply"), _infix("divide")

    def optional(self, option_constructor: Callable[[DFPattern], DFPattern]) -> AltPattern:
        return self | option_constructor(self)

    def where(self, predicate: Callable[[Any], object]) -> PredicatePattern:
        """This pattern, at the nodes (values or expressions) that `predicate` accepts."""
        return PredicatePattern(self, predicate)

    def used_once(self) -> SingleUsePattern:
        """This pattern, at a node that nothing else in the program uses."""
        return SingleUsePattern(self)

    def has_attr(self, attrs: Mapping[str, Any]) -> AttrPattern:
        return AttrPattern(self, dict(attrs))

    def has_type(self, ttype: Any) -> TypePattern:
        return TypePattern(self, ttype)

    def has_dtype(self, dtype: str) -> DataTypePattern:
        return DataTypePattern(self, dtype)

    def has_shape(self, shape: Iterable[Any]) -> ShapePattern:
        return ShapePattern(self, list(shape))

    def dominates(self, parent: DFPattern, path: DFPattern | None = None) -> DominatorPattern:
        return DominatorPattern(parent, path or wildcard(), self)

    def match(self, expr: Any) -> bool:
        """Whether the root of the expression matches."""
        return ON_EXPRESSIONS["match"](self, expr)

    def partition(
        self,
        expr: Any,
        attrs: Mapping[str, Any] | None = None,
        check: Callable[[Any], object] = lambda _: True,
    ) -> Any:
        """The expression, with each match that passes `check` in a function of its own."""
        return ON_EXPRESSIONS["partition"](self, expr, attrs, check)

    def same_as(self, other: object) -> bool:
        return self is other


@dataclass(eq=False)
class WildcardPattern(DFPattern):
    """Anything."""


@dataclass(eq=False)
class ConstantPattern(DFPattern):
    """Any constant."""


@dataclass(eq=False)
class VarPattern(DFPattern):
    """A variable of this name, or of any name if it is empty."""

    name: str = ""


class ExprPattern(DFPattern):
    """What is structurally equal to an expression."""

    def __init__(self, expr: Any) -> None:
        self._expr = expr

    @property
    def expr(self) -> Any:
        return self._expr

    def __repr__(self) -> str:
        return f"is_expr({self.expr})"


class OperatorPattern(ExprPattern):
    """An operator, which is known here by its name alone."""

    def __init__(self, name: str) -> None:
        if name not in SCHEMAS and "operator" in ON_EXPRESSIONS:
            ON_EXPRESSIONS["operator"](name)  # A user may have registered it. If not, this raises.
        elif name not in SCHEMAS or not SCHEMAS[name].operator:
            raise UnsupportedError(f"there is no operator {name!r}")
        self.name = name

    @property
    def expr(self) -> Any:
        return ON_EXPRESSIONS["operator"](self.name)

    def __repr__(self) -> str:
        return f"is_op({self.name!r})"


@dataclass(eq=False)
class CallPattern(DFPattern):
    op: DFPattern
    args: Sequence[DFPattern] | None
    allows_more: bool = False  # whether further operands may follow

    @property
    def parts(self) -> Sequence[DFPattern]:
        return (self.op, *(self.args or ()))


@dataclass(eq=False)
class FunctionPattern(DFPattern):
    params: Sequence[DFPattern] | None
    body: DFPattern

    @property
    def parts(self) -> Sequence[DFPattern]:
        return (*(self.params or ()), self.body)


@dataclass(eq=False)
class TuplePattern(DFPattern):
    fields: Sequence[DFPattern] | None

    @property
    def parts(self) -> Sequence[DFPattern]:
        return self.fields or ()

    def __getitem__(self, index: int) -> DFPattern:
        return self.parts[index]

    def __len__(self) -> int:
        return len(self.parts)

    def __bool__(self) -> bool:
        return True


class TupleGetItemPattern(DFPattern):
    """An item of a tuple. Its `index` is -1 if any will do."""

    _parts = ("tuple",)

    def __init__(self, tuple_value: DFPattern, index: int | None = None) -> None:
        self.tuple = tuple_value
        self.index = -1 if index is None else index
        self.__post_init__()

    def __repr__(self) -> str:
        return f"is_tuple_get_item({self.tuple}, {self.index})"


@dataclass(eq=False)
class IfPattern(DFPattern):
    cond: DFPattern
    true_branch: DFPattern
    false_branch: DFPattern
    _parts = ("cond", "true_branch", "false_branch")


@dataclass(eq=False)
class LetPattern(DFPattern):
    var: DFPattern
    value: DFPattern
    body: DFPattern
    _parts = ("var", "value", "body")


@dataclass(eq=False)
class AltPattern(DFPattern):
    """Either of two patterns. The left one is tried first."""

    left: DFPattern
    right: DFPattern
    _parts = ("left", "right")


@dataclass(eq=False)
class AndPattern(DFPattern):
    """Both of two patterns."""

    left: DFPattern
    right: DFPattern
    _parts = ("left", "right")


@dataclass(eq=False)
class NotPattern(DFPattern):
    """Whatever another pattern does not match."""

    reject: DFPattern


@dataclass(eq=False)
class DominatorPattern(DFPattern):
    """`child`, from which every route leads back through `path`s to one `parent`.

    All uses of the parent must flow into the child. Variables and constants are no routes.
    """

    parent: DFPattern
    path: DFPattern
    child: DFPattern
    _parts = ("parent", "path", "child")


@dataclass(eq=False)
class Refinement(DFPattern):
    """Another pattern, and a condition on the node that it meets."""

    pattern: DFPattern
    _parts = ("pattern",)


@dataclass(eq=False)
class AttrPattern(Refinement):
    """Attributes of a call or a function, or those that an operator has in the registry."""

    attrs: Mapping[str, Any]


@dataclass(eq=False)
class TypePattern(Refinement):
    type: Any


@dataclass(eq=False)
class DataTypePattern(Refinement):
    dtype: str


@dataclass(eq=False)
class ShapePattern(Refinement):
    shape: Sequence[Any]


@dataclass(eq=False)
class PredicatePattern(Refinement):
    predicate: Callable[[Any], object]


@dataclass(eq=False)
class SingleUsePattern(Refinement):
    pass


def required_operators(pattern: DFPattern) -> set[str]:
    """The operators that are in every match."""
    if isinstance(pattern, OperatorPattern):
        return {pattern.name}
    if isinstance(pattern, AltPattern):
        return required_operators(pattern.left) & required_operators(pattern.right)
    if isinstance(pattern, DominatorPattern):
        return required_operators(pattern.parent) | required_operators(pattern.child)
    return set().union(*map(required_operators, pattern.parts))


def wildcard() -> DFPattern:
    return WildcardPattern()


def is_constant() -> DFPattern:
    return ConstantPattern()


def is_var(name: str = "") -> DFPattern:
    return VarPattern(name)


def is_expr(expr: Any) -> DFPattern:
    return ExprPattern(expr)


def is_op(op_name: str) -> DFPattern:
    return OperatorPattern(op_name)


def is_tuple(fields: Iterable[DFPattern] | None) -> DFPattern:
    return TuplePattern(None if fields is None else list(fields))


def is_tuple_get_item(tuple_value: DFPattern, index: int | None = None) -> DFPattern:
    return TupleGetItemPattern(tuple_value, index)


def is_if(cond: DFPattern, true_branch: DFPattern, false_branch: DFPattern) -> DFPattern:
    return IfPattern(cond, true_branch, false_branch)


def is_let(var: DFPattern, value: DFPattern, body: DFPattern) -> DFPattern:
    return LetPattern(var, value, body)


def has_type(ttype: Any, pattern: DFPattern | None = None) -> DFPattern:
    return (pattern or wildcard()).has_type(ttype)


def has_dtype(dtype: str, pattern: DFPattern | None = None) -> DFPattern:
    return (pattern or wildcard()).has_dtype(dtype)


def has_shape(shape: Iterable[Any], pattern: DFPattern | None = None) -> DFPattern:
    return (pattern or wildcard()).has_shape(shape)


def has_attr(attrs: Mapping[str, Any], pattern: DFPattern | None = None) -> DFPattern:
    return (pattern or wildcard()).has_attr(attrs)


def dominates(parent: DFPattern, path: DFPattern, child: DFPattern) -> DFPattern:
    return DominatorPattern(parent, path, child)
