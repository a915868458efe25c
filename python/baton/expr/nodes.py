"""Relay's expressions. They are immutable, and `==` and `hash` go by identity."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from baton.errors import ModelError, OptionError, UnsupportedError
from baton.expr.foreign import FOREIGN_OPERATORS, Foreign
from baton.expr.types import GlobalTypeVar, TensorType, Type, TypeVar, scalar_type
from baton.expr.values import Array, Attrs, DictAttrs, Span, dtype_name
from baton.ir.dialect.schema import SCHEMAS, OpSchema
from baton.runtime.ndarray import NDArray

if TYPE_CHECKING:
    from baton.expr.data_types import TypeData
    from baton.expr.module import IRModule


types_on_demand: ContextVar[Callable[[Expr], Type | None]] = ContextVar(
    "types_on_demand", default=lambda _: None
)
"""Asked for the type of an untyped node. Older passes count on their input being typed."""

# In Relay these two are kinds of expression.
_NOT_OPERATORS = ("tuple", "tuple_get_item")

# Relay names this one by its whole Python path.
_IN_RELAY = {"annotation.simulated_quantize": "relay.op.annotation.simulated_quantize"}
_IN_DIALECT = {long: short for short, long in _IN_RELAY.items()}


class UntypedError(ModelError, ValueError):
    """A type was read before inference."""


def _infix(name: str, reflected: bool = False) -> Callable[[Expr, Any], Call]:
    def apply(self: Expr, other: Any) -> Call:
        if not isinstance(other, Expr):
            raise TypeError(f"convert {other!r} to an expression first, as with relay.const")
        return Call(Op.get(name), (other, self) if reflected else (self, other))

    return apply


@functools.singledispatch
def to_text(expr: object, **options: Any) -> str:
    """An expression in the text format. The printer knows every kind of node, and registers."""
    raise TypeError(f"expected a Relay expression, but found {type(expr).__name__}")


class Expr:
    hook: ClassVar[str]
    """The visitors' method for this kind of node is `visit_` and this."""

    _operands: ClassVar[tuple[str, ...]] = ()
    """The fields that hold its children, if each holds just one."""

    span: Span | None = None
    _checked_type_: Type | None = None
    _local_type: Type | None = None  # found for this node alone; its parts may be untyped

    def _set(self, **fields: Any) -> None:
        self.__dict__.update(fields)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} is immutable")
        self.__dict__[name] = value

    @property
    def children(self) -> Sequence[Expr]:
        """The expressions directly inside this one, in the order of their evaluation."""
        return tuple([getattr(self, name) for name in self._operands])

    def rebuild(self, children: Sequence[Any]) -> Expr:
        """An untyped copy with other children."""
        kind: Any = type(self)
        return kind(*children, self.span) if self._operands else self

    def with_children(self, children: Sequence[Expr]) -> Expr:
        """Like `rebuild`, but the node itself if no child is new."""
        return self if all(map(operator.is_, children, self.children)) else self.rebuild(children)

    @property
    def checked_type(self) -> Any:
        type_ = self._checked_type_ or self._local_type or types_on_demand.get()(self)
        if type_ is None:
            raise UntypedError("the expression has no type yet: run InferType, and read its result")
        return type_

    def same_as(self, other: object) -> bool:
        return self is other

    def astype(self, dtype: Any) -> Call:
        return Call(Op.get("cast"), [self], {"dtype": dtype_name(dtype)})

    def astext(
        self, show_meta_data: bool = True, annotate: Callable[[Expr], str] | None = None
    ) -> str:
        return to_text(self, show_meta_data=show_meta_data, annotate=annotate)

    def __repr__(self) -> str:
        return to_text(self, is_bare=True)

    def __deepcopy__(self, memo: object) -> Expr:
        return self

    def __call__(self, *args: Expr) -> Call:
        return Call(self, args)

    def __neg__(self) -> Call:
        return Op.get("negative")(self)

    __add__, __radd__ = _infix("add"), _infix("add", True)
    __sub__, __rsub__ = _infix("subtract"), _infix("subtract", True)
    __mul__, __rmul__ = _infix("multiply"), _infix("multiply", True)
    __truediv__, __rtruediv__ = _infix("divide"), _infix("divide", True)
    __lt__, __le__ = _infix("less"), _infix("less_equal")
    __gt__, __ge__ = _infix("greater"), _infix("greater_equal")
    __array_ufunc__ = None  # or NumPy would apply the operator to each of its elements


def checked_expr(value: Any) -> Expr:
    if isinstance(value, Expr):
        return value
    hint = "; use its astuple() or one of its items" if isinstance(value, TupleWrapper) else ""
    raise TypeError(f"expected a Relay expression, but found {type(value).__name__}{hint}")


def checked_variable(value: Any) -> Var:
    if isinstance(value, Var):
        return value
    raise TypeError(f"expected a relay.Var, but found {type(value).__name__}")


class Id:
    """A variable's identity, which its typed copies share."""

    def __init__(self, name_hint: str) -> None:
        self.name_hint = name_hint

    def same_as(self, other: object) -> bool:
        return self is other


class Var(Expr):
    hook = "var"
    vid: Id
    type_annotation: Any

    def __init__(
        self, name_hint: str | Id, type_annotation: Type | None = None, span: Span | None = None
    ) -> None:
        if not isinstance(type_annotation, Type | None):
            raise TypeError(f"expected a type, but found {type_annotation!r}")
        vid = name_hint if isinstance(name_hint, Id) else Id(str(name_hint))
        self._set(vid=vid, type_annotation=type_annotation, span=span)

    @property
    def name_hint(self) -> str:
        return self.vid.name_hint


class GlobalVar(Expr):
    hook = "global_var"
    name_hint: str

    def __init__(
        self, name_hint: str, type_annot: Type | None = None, span: Span | None = None
    ) -> None:
        self._set(name_hint=str(name_hint), _checked_type_=type_annot, span=span)

    @property
    def struct_info(self) -> Any:
        """What Relax calls the type."""
        return self.checked_type

    def __call__(self, *args: Any) -> Any:
        known = (*args, self._checked_type_)
        foreign = next((each for each in known if isinstance(each, Foreign)), None)
        return foreign.call(self, args) if foreign is not None else Call(self, args)


class Constructor(Expr):
    """Builds values of a data type. It gets its `tag` and its type when that joins a module."""

    hook = "constructor"
    name_hint: str
    inputs: Array
    belong_to: GlobalTypeVar
    tag = -1
    definition: TypeData | None = None

    def __init__(self, name_hint: str, inputs: Iterable[Type], belong_to: GlobalTypeVar) -> None:
        self._set(name_hint=str(name_hint), inputs=Array(inputs), belong_to=belong_to)
        if wrong := [each for each in (*self.inputs, belong_to) if not isinstance(each, Type)]:
            raise TypeError(f"expected a type, but found {wrong[0]!r}")


class Constant(Expr):
    hook = "constant"
    data: NDArray

    def __init__(self, data: NDArray, span: Span | None = None) -> None:
        self._set(data=data if isinstance(data, NDArray) else NDArray.copy_of(data), span=span)

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return Constant(self.data, self.span)


class Argument(NamedTuple):
    """What an operator's documentation says of an operand."""

    name: str
    type_info: str
    description: str


class Op(Expr):
    """There is one for each name. It holds a table of attributes, such as users' hooks."""

    hook = "op"
    name: str
    schema: OpSchema
    arguments: Array
    support_level = 10
    attrs_type_key = ""

    def __init__(self, schema: OpSchema) -> None:
        self._set(name=_IN_RELAY.get(schema.name, schema.name), schema=schema)
        self._set(arguments=Array(Argument(x.name, "Tensor", x.summary) for x in schema.operands))
        self._num_inputs = len(schema.operands)
        self._built_in: dict[str, Any] = {
            "TOpPattern": schema.pattern,
            "TOpIsStateful": schema.stateful,
        }
        self._registered: dict[str, tuple[int, Any]] = {}

    @staticmethod
    def get(op_name: str) -> Op:
        op_name = _IN_DIALECT.get(op_name, op_name)
        if (found := OPERATORS.get(op_name) or FOREIGN_OPERATORS.get(op_name)) is None:
            raise UnsupportedError(f"there is no operator {op_name!r}")
        return found

    @staticmethod
    def exists(op_name: str) -> bool:
        """Whether an operator of any language, or another op of the dialect, has this name."""
        return any(op_name in each for each in (OPERATORS, FOREIGN_OPERATORS, SCHEMAS, _IN_DIALECT))

    @staticmethod
    def list_op_names() -> list[str]:
        return list(OPERATORS)

    @property
    def description(self) -> str:
        return self.schema.summary

    @property
    def num_inputs(self) -> int:
        return self._num_inputs

    def get_attr(self, attr_name: str) -> Any:
        if attr_name in self._registered:
            return self._registered[attr_name][1]
        return self._built_in.get(attr_name)

    def has_attr(self, attr_name: str) -> bool:
        return self.get_attr(attr_name) is not None

    def is_overridden(self, attr_name: str) -> bool:
        return self.get_attr(attr_name) != self._built_in.get(attr_name)

    def set_attr(self, attr_name: str, value: Any, plevel: int = 10) -> None:
        """The value of the highest level wins. Two of the same level are an error."""
        level = self._registered[attr_name][0] if attr_name in self._registered else plevel - 1
        if level == plevel:
            raise OptionError(f"{attr_name} of {self.name} is already set at level {plevel}")
        if plevel > level:
            self._registered[attr_name] = plevel, value

    def set_default_attr(self, attr_name: str, value: Any) -> None:
        """A value that any level overrides, and that `reset_attr` brings back."""
        self._built_in[attr_name] = value

    def reset_attr(self, attr_name: str) -> None:
        self._registered.pop(attr_name, None)

    def __reduce__(self) -> Any:
        return Op.get, (self.name,)


OPERATORS = {
    name: Op(schema)
    for name, schema in SCHEMAS.items()
    if schema.operator and name not in _NOT_OPERATORS
}


class Call(Expr):
    hook = "call"
    op: Any
    args: Array
    attrs: Any
    type_args: Array

    def __init__(
        self,
        op: Expr,
        args: Iterable[Expr],
        attrs: Mapping[str, Any] | None = None,
        type_args: Iterable[Type] | None = None,
        span: Span | None = None,
    ) -> None:
        attrs = attrs if isinstance(attrs, Attrs | None) else Attrs(attrs)
        self._set(op=checked_expr(op), args=Array(map(checked_expr, args)), attrs=attrs)
        self._set(type_args=Array(type_args or ()), span=span)

    @property
    def children(self) -> Sequence[Expr]:
        return (self.op, *self.args)

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return Call(children[0], children[1:], self.attrs, self.type_args, self.span)


class Function(Expr):
    hook = "function"
    params: Array
    body: Any
    ret_type: Any
    type_params: Array
    attrs: DictAttrs
    _home: tuple[IRModule, str] | None = None  # the module that it was last read from

    def __init__(
        self,
        params: Iterable[Var],
        body: Expr,
        ret_type: Type | None = None,
        type_params: Iterable[TypeVar] | None = None,
        attrs: Mapping[str, Any] | None = None,
        span: Span | None = None,
    ) -> None:
        attrs = attrs if isinstance(attrs, DictAttrs) else DictAttrs(attrs)
        self._set(
            params=Array(map(checked_variable, params)), body=checked_expr(body), ret_type=ret_type
        )
        self._set(type_params=Array(type_params or ()), attrs=attrs, span=span)

    @property
    def children(self) -> Sequence[Expr]:
        return (*self.params, self.body)

    def rebuild(self, children: Sequence[Any]) -> Function:
        *params, body = children
        return Function(params, body, self.ret_type, self.type_params, self.attrs, self.span)

    @property
    def checked_type(self) -> Any:
        """The type of a module's function is inferred on demand."""
        if self._checked_type_ is None and self._local_type is None and self._home:
            module, name = self._home
            return module.with_function(name, self).typed()[name].checked_type
        return super().checked_type

    @property
    def is_closed(self) -> bool:
        """Whether function passes skip it, as one of another compiler or at its own request."""
        return any(self.attrs.get(key) for key in ("Compiler", "Extern", "SkipOptimization"))

    def with_attr(self, attr_key_or_dict: Any, attr_value: Any = None) -> Function:
        is_dict = isinstance(attr_key_or_dict, Mapping)
        added = attr_key_or_dict if is_dict else {attr_key_or_dict: attr_value}
        return self._with_attrs({**self.attrs, **added})

    def without_attr(self, attr_key: str) -> Function:
        return self._with_attrs({key: self.attrs[key] for key in self.attrs if key != attr_key})

    def _with_attrs(self, attrs: Mapping[str, Any]) -> Function:
        copy = Function(self.params, self.body, self.ret_type, self.type_params, attrs, self.span)
        copy._checked_type_ = self._checked_type_
        return copy


def is_primitive(expr: Expr) -> bool:
    """Whether `expr` is a function that compiles as a whole, and that passes leave alone."""
    return isinstance(expr, Function) and bool(expr.attrs.get("Primitive"))


class Tuple(Expr):
    hook = "tuple"
    fields: Array

    def __init__(self, fields: Iterable[Expr], span: Span | None = None) -> None:
        self._set(fields=Array(map(checked_expr, fields)), span=span)

    @property
    def children(self) -> Sequence[Expr]:
        return self.fields

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return Tuple(children, self.span)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, index: int) -> Expr:
        return self.fields[index]

    def __iter__(self) -> Iterator[Expr]:
        return iter(self.fields)

    def astype(self, dtype: Any) -> Call:
        raise TypeError("a tuple cannot be cast")


class TupleGetItem(Expr):
    hook = "tuple_getitem"
    _operands = ("tuple_value",)
    tuple_value: Any
    index: int

    def __init__(self, tuple_value: Expr, index: int, span: Span | None = None) -> None:
        self._set(
            tuple_value=checked_expr(tuple_value), index=int(operator.index(index)), span=span
        )

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return TupleGetItem(children[0], self.index, self.span)


class Let(Expr):
    hook = "let"
    _operands = ("value", "var", "body")
    var: Var
    value: Any
    body: Any

    def __init__(self, variable: Var, value: Expr, body: Expr, span: Span | None = None) -> None:
        self._set(
            var=checked_variable(variable),
            value=checked_expr(value),
            body=checked_expr(body),
            span=span,
        )

    def rebuild(self, children: Sequence[Any]) -> Expr:
        value, variable, body = children
        return Let(variable, value, body, self.span)


class If(Expr):
    hook = "if"
    _operands = ("cond", "true_branch", "false_branch")
    cond: Any
    true_branch: Any
    false_branch: Any

    def __init__(
        self, cond: Expr, true_branch: Expr, false_branch: Expr, span: Span | None = None
    ) -> None:
        self._set(cond=checked_expr(cond), span=span)
        self._set(true_branch=checked_expr(true_branch), false_branch=checked_expr(false_branch))


class RefCreate(Expr):
    hook = "ref_create"
    _operands = ("value",)
    value: Any

    def __init__(self, value: Expr, span: Span | None = None) -> None:
        self._set(value=checked_expr(value), span=span)


class RefRead(Expr):
    hook = "ref_read"
    _operands = ("ref",)
    ref: Any

    def __init__(self, ref: Expr, span: Span | None = None) -> None:
        self._set(ref=checked_expr(ref), span=span)


class RefWrite(Expr):
    hook = "ref_write"
    _operands = ("ref", "value")
    ref: Any
    value: Any

    def __init__(self, ref: Expr, value: Expr, span: Span | None = None) -> None:
        self._set(ref=checked_expr(ref), value=checked_expr(value), span=span)


class TupleWrapper:
    """An expression that is known to give `size` values. It is not an expression itself."""

    def __init__(self, tuple_value: Expr, size: int) -> None:
        self.tuple_value = tuple_value
        self.size = size

    def astuple(self) -> Expr:
        return self.tuple_value

    def astext(self) -> str:
        return self.tuple_value.astext()

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> TupleGetItem:
        if not -self.size <= index < self.size:
            raise IndexError(f"index {index} is out of range for a tuple of {self.size}")
        return TupleGetItem(self.tuple_value, index % self.size, self.tuple_value.span)

    def __iter__(self) -> Iterator[TupleGetItem]:
        return (self[index] for index in range(self.size))

    def __repr__(self) -> str:
        return f"TupleWrapper({self.tuple_value}, {self.size})"


def var(
    name_hint: str,
    type_annotation: Type | str | None = None,
    shape: Iterable[Any] | None = None,
    dtype: Any = "float32",
    span: Span | None = None,
) -> Var:
    """A variable. With neither an annotation nor a shape, it is untyped."""
    if type_annotation is not None and shape is not None:
        raise ValueError("give a type annotation or a shape, but not both")
    if shape is not None:
        type_annotation = TensorType(shape, dtype)
    elif isinstance(type_annotation, str):
        type_annotation = scalar_type(type_annotation)
    return Var(name_hint, type_annotation, span)


def const(value: Any, dtype: Any = None, span: Span | None = None) -> Constant:
    """A constant. Without `dtype`, 64-bit values narrow to 32 bits, except in an NDArray."""
    if isinstance(value, NDArray):
        return Constant(value, span)
    data = np.asarray(value)
    if data.dtype.kind in "OSU":
        raise ValueError(f"a constant holds numbers, not {value!r}")
    narrowed = {"int64": "int32", "float64": "float32"}.get(data.dtype.name, data.dtype)
    return Constant(NDArray(data.astype(dtype_name(dtype or narrowed), order="C")), span)


def typed[E: Expr](expr: E, type_: Type) -> E:
    """Give a node that was just made its type."""
    expr._checked_type_ = type_
    return expr
