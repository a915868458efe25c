"""Relax's expressions, bindings and blocks. `==` and `hash` go by identity."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from baton import tir
from baton.errors import ModelError
from baton.expr import nodes as relay
from baton.expr.foreign import Foreign, ForeignFunction, Numbering
from baton.expr.nodes import GlobalVar, Id, Op
from baton.expr.values import Array, Attrs, DictAttrs, FloatImm, IntImm, Span, dtype_name
from baton.runtime.ndarray import NDArray

SERVICES: dict[str, Callable[..., Any]] = {}
"""What nodes offer but the modules above this one implement: text, and the way to the dialect."""


class Node(Foreign):
    """An expression, a binding, a block or a struct info."""

    _fields: ClassVar[tuple[str, ...]] = ()
    """The constructor's parameters. Equality, traversal and storage all go by them."""

    classes: ClassVar[dict[str, type[Node]]] = {}
    """Every kind of node, by the name under which it is stored."""

    span: Span | None = None

    def __init_subclass__(cls) -> None:
        Node.classes.setdefault(cls.__name__, cls)

    @property
    def field_values(self) -> list[Any]:
        return [getattr(self, name) for name in self._fields]

    def structure(self, number: Numbering) -> tuple[Any, ...]:
        return type(self).__name__, *self.field_values

    @staticmethod
    def call(callee: Any, args: Sequence[Any]) -> Call:
        return Call(callee, args)

    def script(self, **_options: Any) -> str:
        """The node as script text. TVM's options for the style change nothing."""
        return SERVICES["script"](self)

    def show(self, *_style: Any, **options: Any) -> None:
        print(self.script(**options))

    def __repr__(self) -> str:
        return self.script()


def walk(root: Any) -> Iterator[Any]:
    """Everything in the fields of `root`, at any depth, and outermost first."""
    pending = [root]
    while pending:
        yield (item := pending.pop())
        if isinstance(item, Node | list | tuple):
            pending += reversed(item.field_values if isinstance(item, Node) else item)


def symbols_in(root: Any) -> list[tir.Var]:
    """The symbols that `root` mentions, in order of first appearance."""
    formulas = (item for item in walk(root) if isinstance(item, tir.PrimExpr))
    return list(dict.fromkeys(symbol for formula in formulas for symbol in formula.symbols))


def symbols_defined_by(struct_info: Any) -> list[tir.Var]:
    """The symbols that stand alone as an extent of a parameter or a match cast."""
    if isinstance(struct_info, list | tuple):
        return list(dict.fromkeys(x for each in struct_info for x in symbols_defined_by(each)))
    if isinstance(struct_info, Node) and not hasattr(struct_info, "ret"):
        return symbols_defined_by(struct_info.field_values)
    return [struct_info] if isinstance(struct_info, tir.Var) else []


@functools.singledispatch
def own_struct_info(expr: Expr) -> Any:
    """The struct info that follows from an expression's parts. The rules are in `inference`."""
    return None


class MissingStructInfoError(ModelError, ValueError):
    """Struct info was read before a builder had normalized the expression."""


def _infix(name: str, reflected: bool = False) -> Callable[[Expr, Any], Call]:
    def apply(self: Expr, other: Any) -> Call:
        if not isinstance(other, Expr):
            raise TypeError(f"convert {other!r} to an expression first, as with relax.const")
        return Call(Op.get(f"relax.{name}"), (other, self) if reflected else (self, other))

    return apply


class Expr(Node):
    _struct_info: Any = None

    @property
    def struct_info_(self) -> Any:
        """The struct info, or None if there is none yet."""
        if self._struct_info is None:
            self._struct_info = own_struct_info(self)
        return self._struct_info

    @property
    def struct_info(self) -> Any:
        if self.struct_info_ is None:
            raise MissingStructInfoError("the expression has no struct info until it is normalized")
        return self._struct_info

    def astype(self, dtype: Any) -> Call:
        return Call(Op.get("relax.astype"), [self], {"dtype": dtype_name(dtype)})

    def __call__(self, *args: Any) -> Call:
        return Call(self, args)

    def __getitem__(self, index: int) -> Any:
        return TupleGetItem(self, index)

    def __iter__(self) -> Iterator[Any]:
        if not hasattr(self.struct_info, "fields"):
            raise TypeError(f"only a tuple can be unpacked, not {self.struct_info}")
        return (self[index] for index in range(len(self.struct_info.fields)))

    def __neg__(self) -> Call:
        return Call(Op.get("relax.negative"), [self])

    __add__, __radd__ = _infix("add"), _infix("add", True)
    __sub__, __rsub__ = _infix("subtract"), _infix("subtract", True)
    __mul__, __rmul__ = _infix("multiply"), _infix("multiply", True)
    __truediv__, __rtruediv__ = _infix("divide"), _infix("divide", True)
    __floordiv__, __rfloordiv__ = _infix("floor_divide"), _infix("floor_divide", True)
    __mod__, __rmod__ = _infix("mod"), _infix("mod", True)
    __pow__, __rpow__ = _infix("power"), _infix("power", True)
    __lt__, __le__ = _infix("less"), _infix("less_equal")
    __gt__, __ge__ = _infix("greater"), _infix("greater_equal")
    __array_ufunc__ = None  # or NumPy would apply the operator to each of its elements


def as_expr(value: Any) -> Any:
    """An operand as an expression: a list or a tuple becomes a Tuple, and a symbol a PrimValue."""
    if isinstance(value, Expr | GlobalVar):
        return value
    if isinstance(value, list | tuple):
        return Tuple(value)
    if isinstance(value, int | float | tir.PrimExpr):
        return PrimValue(value)
    raise TypeError(f"expected a Relax expression, but found {type(value).__name__}")


def as_struct_info(annotation: Any) -> Any:
    """A bare `R.Tensor` stands for `R.Tensor()`, and None for no annotation."""
    found = annotation() if callable(annotation) else annotation
    if found is not None and not hasattr(found, "is_base_of"):
        raise TypeError(f"expected struct info, such as R.Tensor(...), but found {annotation!r}")
    return found


class Var(Expr):
    def __init__(
        self, name_hint: str | Id, struct_info: Any = None, span: Span | None = None
    ) -> None:
        self.vid = name_hint if isinstance(name_hint, Id) else Id(str(name_hint))
        self._struct_info, self.span = as_struct_info(struct_info), span

    @property
    def name_hint(self) -> str:
        return self.vid.name_hint

    def structure(self, number: Numbering) -> tuple[Any, ...]:
        return (type(self).__name__, number(self)), self.struct_info_


class DataflowVar(Var):
    """A variable that is visible only within its dataflow block."""


@dataclass(frozen=True)
class Definitions(Foreign):
    """For structural equality: the place at which these variables and symbols are bound."""

    defined: Sequence[Var | tir.Var]
    shadows: bool = True  # whether those that are bound already are bound again

    def structure(self, number: Numbering) -> tuple[Any, ...]:
        for each in self.defined:
            number(each, binds=self.shadows or number(each) is each)
        return ("definitions",)


class Constant(Expr):
    _fields = ("data",)

    def __init__(self, data: Any, struct_info: Any = None, span: Span | None = None) -> None:
        self.data = data if isinstance(data, NDArray) else NDArray.copy_of(data)
        self._struct_info, self.span = struct_info, span


def const(value: Any, dtype: Any = None) -> Constant:
    """A constant. Without `dtype`, 64-bit values narrow to 32 bits, except in an NDArray."""
    return Constant(relay.const(value, dtype).data)


class ShapeExpr(Expr):
    _fields = ("values",)

    def __init__(self, values: Iterable[Any], span: Span | None = None) -> None:
        self.values = Array(tir.extent_of(tir.formula_of(each)) for each in values)
        self.span = span

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __bool__(self) -> bool:
        return True


def as_prim(value: Any) -> Any:
    """A number or a formula with a dtype. Python's numbers have 64 bits."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, IntImm | FloatImm | tir.PrimExpr):
        return value
    if isinstance(value, float):
        return FloatImm("float64", value)
    return IntImm("bool" if isinstance(value, bool) else "int64", operator.index(value))


class PrimValue(Expr):
    _fields = ("value",)

    def __init__(self, value: Any, span: Span | None = None) -> None:
        self.value, self.span = as_prim(value), span


class ExternFunc(Expr):
    _fields = ("global_symbol",)

    def __init__(self, global_symbol: str, span: Span | None = None) -> None:
        self.global_symbol, self.span = str(global_symbol), span


class Call(Expr):
    _fields = ("op", "args", "attrs", "sinfo_args")

    def __init__(
        self,
        op: Any,
        args: Iterable[Any],
        attrs: Mapping[str, Any] | None = None,
        sinfo_args: Iterable[Any] | None = None,
        span: Span | None = None,
    ) -> None:
        if not isinstance(op, Expr | GlobalVar | Op):
            raise TypeError(f"{type(op).__name__} cannot be called in Relax")
        self.op: Any = op
        self.args = Array(map(as_expr, args))
        self.attrs: Any = Attrs(attrs) if attrs else None
        self.sinfo_args = Array(map(as_struct_info, sinfo_args or ()))
        self.span = span


class Tuple(Expr):
    _fields = ("fields",)

    def __init__(self, fields: Iterable[Any], span: Span | None = None) -> None:
        self.fields, self.span = Array(map(as_expr, fields)), span

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, index: int) -> Any:
        return self.fields[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fields)

    def __bool__(self) -> bool:
        return True


class TupleGetItem(Expr):
    _fields = ("tuple_value", "index")

    def __init__(self, tuple_value: Expr, index: int, span: Span | None = None) -> None:
        self.tuple_value, self.index = as_expr(tuple_value), int(operator.index(index))
        self.span = span


class Binding(Node):
    var: Var
    value: Any


class VarBinding(Binding):
    _fields = ("var", "value")

    def __init__(self, var: Var, value: Any, span: Span | None = None) -> None:
        self.var, self.value, self.span = var, as_expr(value), span

    def structure(self, number: Numbering) -> tuple[Any, ...]:
        return "VarBinding", self.value, Definitions([self.var]), self.var


class MatchCast(Binding):
    """Checks at run time that `value` has `struct_info`, and defines the new symbols in that."""

    _fields = ("var", "value", "struct_info")

    def __init__(self, var: Var, value: Any, struct_info: Any, span: Span | None = None) -> None:
        self.var, self.value, self.span = var, as_expr(value), span
        self.struct_info = as_struct_info(struct_info)

    def structure(self, number: Numbering) -> tuple[Any, ...]:
        symbols = Definitions(symbols_defined_by(self.struct_info), shadows=False)
        return "MatchCast", self.value, symbols, self.struct_info, Definitions([self.var]), self.var


class BindingBlock(Node):
    _fields = ("bindings",)

    def __init__(self, bindings: Iterable[Binding], span: Span | None = None) -> None:
        self.bindings, self.span = Array(bindings), span


class DataflowBlock(BindingBlock):
    """A block without branches. Its plain Vars are its outputs."""


class SeqExpr(Expr):
    _fields = ("blocks", "body")

    def __init__(self, blocks: Iterable[BindingBlock], body: Any, span: Span | None = None) -> None:
        self.blocks, self.body, self.span = Array(blocks), as_expr(body), span

    @property
    def bindings(self) -> list[Binding]:
        return [binding for block in self.blocks for binding in block.bindings]


def _as_sequence(body: Any) -> SeqExpr:
    return body if isinstance(body, SeqExpr) else SeqExpr([], body)


class If(Expr):
    _fields = ("cond", "true_branch", "false_branch")

    def __init__(
        self, cond: Any, true_branch: Any, false_branch: Any, span: Span | None = None
    ) -> None:
        self.cond, self.span = as_expr(cond), span
        self.true_branch, self.false_branch = map(_as_sequence, (true_branch, false_branch))


class Function(Expr, ForeignFunction):
    _fields = ("params", "body", "ret_annotation", "is_pure", "attrs")

    def __init__(
        self,
        params: Iterable[Var],
        body: Any,
        ret_struct_info: Any = None,
        is_pure: bool = True,
        attrs: Mapping[str, Any] | None = None,
        span: Span | None = None,
    ) -> None:
        self.params, self.body, self.span = Array(params), _as_sequence(body), span
        self.ret_annotation = as_struct_info(ret_struct_info)
        self.is_pure, self.attrs = bool(is_pure), DictAttrs(attrs)
        for param in self.params:
            if not isinstance(param, Var) or param.struct_info_ is None:
                raise ModelError(f"a parameter must be a relax.Var with struct info, not {param!r}")

    @property
    def ret_struct_info(self) -> Any:
        return self.struct_info.ret

    @property
    def is_public(self) -> bool:
        return "global_symbol" in self.attrs

    def structure(self, number: Numbering) -> tuple[Any, ...]:
        symbols = symbols_defined_by([each.struct_info for each in self.params])
        signature = self.params, self.ret_struct_info, self.is_pure, self.attrs
        return "Function", Definitions([*symbols, *self.params]), *signature, self.body

    def with_attr(self, attr_key_or_dict: Any, attr_value: Any = None) -> Self:
        is_dict = isinstance(attr_key_or_dict, Mapping)
        added = attr_key_or_dict if is_dict else {attr_key_or_dict: attr_value}
        return self._with_attrs({**self.attrs, **added})

    with_attrs = with_attr

    def without_attr(self, attr_key: str) -> Self:
        return self._with_attrs({key: self.attrs[key] for key in self.attrs if key != attr_key})

    def _with_attrs(self, attrs: Mapping[str, Any]) -> Self:
        return type(self)(
            self.params, self.body, self.ret_annotation, self.is_pure, attrs, self.span
        )

    def with_body(self, body: SeqExpr) -> Self:
        return type(self)(
            self.params, body, self.ret_annotation, self.is_pure, self.attrs, self.span
        )

    @staticmethod
    def module_to_dialect(functions: Mapping[str, Any], attrs: DictAttrs, context: Any) -> Any:
        return SERVICES["to_dialect"](functions, attrs, context)

    @staticmethod
    def module_text(functions: Mapping[str, Any], attrs: DictAttrs) -> str:
        return SERVICES["module_script"](functions, attrs)


def is_leaf(expr: Any) -> bool:
    """Whether normal form lets `expr` be an operand."""
    if isinstance(expr, Tuple):
        return all(map(is_leaf, expr.fields))
    return not isinstance(expr, Call | TupleGetItem | If | SeqExpr | Function)


def struct_info_of(expr: Any) -> Any:
    """The struct info of an expression or a GlobalVar, or None if there is none yet."""
    return expr._checked_type_ if isinstance(expr, GlobalVar | Op) else expr.struct_info_
