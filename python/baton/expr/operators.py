"""Calls of the dialect's operators, with Relay's conveniences for their attributes."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from baton.errors import ModelError, UnsupportedError
from baton.expr.nodes import Call, Constant, Expr, Op
from baton.expr.values import Attrs, dtype_name
from baton.ir.dialect.schema import AttributeSchema

# One number in these stands for one along each spatial axis.
_PER_AXIS = ("strides", "dilation", "kernel_size", "pool_size", "output_padding", "output_size")


def register_op_attr(op_name: str, attr_key: str, value: Any = None, level: int = 10) -> Any:
    """Set an attribute of an operator. Without `value`, this is a decorator."""

    def register(given: Any) -> Any:
        Op.get(op_name).set_attr(attr_key, given, level)
        return given

    return register if value is None else register(value)


def operator_name(expr: Expr) -> str | None:
    """The name of the operator that `expr` calls, if it calls one."""
    return expr.op.schema.name if isinstance(expr, Call) and isinstance(expr.op, Op) else None


def call_operator(name: str, args: Iterable[Expr], attrs: Mapping[str, Any]) -> Call:
    """A call with all of its operator's attributes, each in its stored form."""
    op = Op.get(name)
    if unknown := [key for key in attrs if key not in op.schema.attributes]:
        raise ModelError(f"{name} has no attribute {unknown[0]!r}")
    stored = {key: _store(name, each, attrs.get(key)) for key, each in op.schema.attributes.items()}
    return Call(op, args, Attrs(stored) if stored else None)


def _integers(value: Any) -> list[int]:
    is_single = not isinstance(value, Iterable)
    return [operator.index(each) for each in ([value] if is_single else value)]


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "bool": bool,
    "float": float,
    "floats": lambda values: [float(each) for each in values],
    "int": operator.index,
    "ints": _integers,
    "int_lists": lambda rows: [_integers(row) for row in rows],
    "int_or_ints": lambda value: _integers(value) if np.ndim(value) else operator.index(value),
    "string": str,
}


def _without_constants(value: Any, kind: str, role: str) -> Any:
    if isinstance(value, Constant):
        data = value.data.numpy()
        if kind.startswith("int") and data.dtype.kind == "f" and (data % 1 == 0).all():
            data = data.astype(np.int64)
        return data.item() if kind in ("int", "float") and data.size == 1 else data.tolist()
    if isinstance(value, Expr):
        raise UnsupportedError(f"{role} must be known when the program is built")
    if isinstance(value, list | tuple):
        return [_without_constants(each, kind.removesuffix("s"), role) for each in value]
    return value


def _store(op_name: str, attribute: AttributeSchema, value: Any) -> Any:
    name = attribute.name
    if value is None:
        if attribute.required:
            raise ModelError(f"{op_name} needs a value for {name}")
        return attribute.default
    value = _without_constants(value, attribute.kind, f"{name} of {op_name}")
    if name.endswith("dtype") and value not in ("", attribute.default):
        return dtype_name(value)
    try:
        value = _CONVERTERS.get(attribute.kind, lambda same: same)(value)
    except (TypeError, ValueError):
        raise ModelError(f"{op_name} needs {attribute.kind} as {name}, not {value!r}") from None
    if attribute.kind == "ints" and (spatial := re.fullmatch(r"q?nn\.\w+(\d)d\w*", op_name)):
        return spread_over_axes(name, value, int(spatial[1]))
    return value


def spread_over_axes(name: str, numbers: Sequence[int], rank: int) -> Sequence[int]:
    """A window's attribute with a number for each spatial axis, or for each side of its padding."""
    if name in (*_PER_AXIS, "padding") and len(numbers) == 1:
        numbers = [*numbers] * rank
    return [*numbers] * 2 if name == "padding" and len(numbers) == rank else numbers
