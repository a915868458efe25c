"""An operator of Relax is one function, which spells it in the dialect's ops.

Its signature gives the builder that users call. Building it on a scratch function gives its struct
info, building it on arrays folds it, and building it in a module lowers it.
"""

import functools
import inspect
import operator as builtin
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from baton.errors import ModelError, UnsupportedError
from baton.expr.foreign import FOREIGN_OPERATORS
from baton.expr.nodes import Op
from baton.expr.values import Attrs
from baton.ir.composing.tensor import Tensor, apply_for_all
from baton.ir.dialect import SCHEMAS
from baton.relax import probing
from baton.relax.expr import Call, Expr, PrimValue, ShapeExpr, Tuple, as_expr
from baton.relax.probing import Shape
from baton.relax.struct_info import StructInfo, optional_dtype

# A parameter's annotation says whether it is an operand or an attribute, and of what kind.
type Tensors = list[Tensor]
type Prim = Any
"""A number, or a scalar tensor where only a run gives it."""
type Prims = list[Prim]
type Ints = Sequence[int]
type Axes = Sequence[int] | None
type DType = str
"""Empty for the default."""


class Operator(Op):
    """`rule(*operands, **attrs)` gives a tensor, a `Shape`, or a list for a tuple."""

    def __init__(self, name: str, rule: Callable[..., Any]) -> None:
        self._set(name=name, rule=rule)
        self._built_in, self._registered = {}, {}
        FOREIGN_OPERATORS[name] = self

    rule: Callable[..., Any]
    description = ""

    def __call__(self, *args: Any) -> Any:
        return Call(self, args)

    def infer(self, operands: Sequence[StructInfo], attrs: Attrs | None) -> StructInfo:
        try:
            numbers = tuple(getattr(each, "value", None) for each in operands)
            return _inferred(self, tuple(operands), attrs, numbers)
        except ModelError as error:
            shown = ", ".join(map(str, operands))
            raise ModelError(f"{self.name} cannot take ({shown}): {error}") from None

    def __repr__(self) -> str:
        return f"Op({self.name})"


@functools.lru_cache(maxsize=1024)
def _inferred(
    op: Operator, operands: Sequence[StructInfo], attrs: Attrs | None, _numbers: Sequence[Any]
) -> StructInfo:
    """The operands' numbers are in the key again, since struct info lets close floats be equal."""
    return probing.infer(functools.partial(op.rule, **attrs or {}), operands)


def _tensor(value: Any) -> Expr:
    if not isinstance(value, Expr):
        raise TypeError(f"convert {value!r} to an expression first, as with relax.const")
    return value


def _shape(value: Any) -> Expr:
    is_single = not isinstance(value, Iterable)
    return value if isinstance(value, Expr) else ShapeExpr([value] if is_single else value)


def _prim(value: Any) -> Expr:
    return value if isinstance(value, Expr) else PrimValue(value)


def _prims(values: Any) -> Expr:
    return values if isinstance(values, Expr) else Tuple(map(_prim, _listed(values)))


def _listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) else [value]


def _integers(value: Any) -> list[int]:
    return [builtin.index(each) for each in _listed(value)]


_OPERANDS: dict[Any, Callable[[Any], Expr]] = {
    Tensor: _tensor,
    Tensor | None: _tensor,
    Tensors: as_expr,
    Shape: _shape,
    Prim: _prim,
    Prims: _prims,
    Prims | None: _prims,
}
_ATTRIBUTES: dict[Any, Callable[[Any], Any]] = {
    Ints: _integers,
    Axes: _integers,
    int: builtin.index,
    int | None: builtin.index,
    float: float,
    float | None: float,
    bool: bool,
}

# What a rule must be given for each kind of operand.
_VALUES: dict[Any, type] = {Tensor: Tensor, Tensor | None: Tensor, Tensors: list, Shape: Shape}
_KIND_NAMES = {Tensor: "a tensor", list: "a tuple", Shape: "a shape"}


def operator(
    name: str, settle: Callable[[dict[str, Any]], None] | None = None
) -> Callable[[Callable[..., Any]], Callable[..., Call]]:
    """Registers a function as the rule of `relax.<name>`, and gives the operator's builder.

    `settle` may change the attributes to the form in which they are stored. An operand that may be
    None must be the last.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Call]:
        signature = inspect.signature(function)
        kinds = {key: each.annotation for key, each in signature.parameters.items()}
        operands = [key for key, kind in kinds.items() if kind in _OPERANDS]
        optional = [key for key in operands if signature.parameters[key].default is None]

        def rule(*values: Any, **attrs: Any) -> Any:
            given = dict(zip(operands, values, strict=False))
            for key, value in given.items():
                if type(value) is not _VALUES.get(kinds[key], type(value)):
                    raise ModelError(f"{key} must be {_KIND_NAMES[_VALUES[kinds[key]]]}")
            try:
                bound = signature.bind(*values[len(operands) :], **given, **attrs)
            except TypeError as error:
                raise ModelError(str(error)) from None
            return function(**bound.arguments)

        op = Operator(f"relax.{name}", rule)

        @functools.wraps(function)
        def builder(*args: Any, **kwargs: Any) -> Call:
            try:
                bound = signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{op.name}: {error}") from None
            bound.apply_defaults()
            attrs = {
                k: _stored(kinds[k], x) for k, x in bound.arguments.items() if k not in operands
            }
            if settle:
                settle(attrs)
            given = [x for x in operands if x not in optional or bound.arguments[x] is not None]
            return Call(op, [_OPERANDS[kinds[x]](bound.arguments[x]) for x in given], attrs)

        builder.__name__ = builder.__qualname__ = name.rpartition(".")[2]
        return builder

    return register


def _stored(kind: Any, value: Any) -> Any:
    if kind is DType:
        return optional_dtype(value)
    return value if value is None or kind not in _ATTRIBUTES else _ATTRIBUTES[kind](value)


def _dialect_rule(name: str, *operands: Any, **attrs: Any) -> Any:
    results = apply_for_all(name, *operands, **attrs)
    return results if len(results) > 1 or name == "split" else results[0]


DIALECT_OPERATORS = {
    name: Operator(f"relay.{name}", functools.partial(_dialect_rule, name))
    for name, schema in SCHEMAS.items()
    if schema.operator
}
"""The dialect's own ops, for the parts of an imported model that Relax has no operator for."""


def _call_external(*_: Any) -> Any:
    raise UnsupportedError("call_dps_packed calls only the functions that RunCodegen has compiled")


CALL_DPS_PACKED = Operator("relax.call_dps_packed", _call_external)
