"""Between an operator and its `dyn.` form, which has operands in place of some attributes."""

from collections.abc import Mapping, Sequence
from typing import Any

from baton.expr.nodes import Call, Constant, Expr, Tuple, const
from baton.expr.operators import call_operator, operator_name
from baton.ir.dialect import SCHEMAS

_PREFIX = "dyn."


def _is_computed(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_computed, value))
    return isinstance(value, Expr) and not isinstance(value, Constant)


def has_dynamic_form(name: str, attrs: Mapping[str, Any]) -> bool:
    """Whether some of these attributes are computed, and the operator has a form for that."""
    return _PREFIX + name in SCHEMAS and any(map(_is_computed, attrs.values()))


def _as_tensor(value: Any, dtype: str) -> Expr:
    """An attribute as an operand. A list may mix numbers with expressions of one element."""
    if isinstance(value, Expr):
        return value
    if not _is_computed(value):
        return const(_numbers(value), dtype)

    def item(each: Any) -> Expr:
        if isinstance(each, list | tuple):
            return _as_tensor(each, dtype)
        return call_operator("reshape", [_as_tensor(each, dtype).astype(dtype)], {"newshape": []})

    return call_operator("stack", [Tuple(map(item, value))], {"axis": 0})


def _numbers(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_numbers, value))
    return value.data.numpy().item() if isinstance(value, Constant) else value


def call_dynamic(name: str, args: Sequence[Expr], attrs: Mapping[str, Any]) -> Call:
    """As `call_operator`, for attributes that are computed at run time."""
    if name == "reshape":
        return _reshape(args[0], _as_tensor(attrs["newshape"], "int64"), attrs.get("allowzero"))
    static, dynamic, rest = SCHEMAS[name], SCHEMAS[_PREFIX + name], dict(attrs)
    operands = {each.name: arg for each, arg in zip(static.operands, args, strict=True)}
    for key in (each.name for each in dynamic.operands if each.name not in operands):
        attribute, value = static.attributes[key], rest.pop(key, None)
        dtype = "float64" if attribute.kind == "float" else "int64"
        operands[key] = _as_tensor(attribute.default if value is None else value, dtype)
    return call_operator(dynamic.name, [operands[each.name] for each in dynamic.operands], rest)


def _reshape(data: Expr, newshape: Expr, allowzero: bool | None) -> Call:
    # A tensor's own shape has no special entries, and stays a formula of the function's sizes.
    if operator_name(newshape) != "shape_of":
        shape = call_operator("shape_of", [data], {"dtype": "int64"})
        newshape = call_operator("dyn.resolve_shape", [shape, newshape], {"allowzero": allowzero})
    return call_operator("dyn.reshape", [data, newshape], {})


def is_dynamic_call(expr: Expr) -> bool:
    name = operator_name(expr) or ""
    return name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in SCHEMAS


def call_static(call: Call, known: Mapping[Expr, Constant]) -> Call | None:
    """The plain form of a `dyn.` operator's call, if the operands that it needs are `known`."""
    dynamic = call.op.schema
    static = SCHEMAS[dynamic.name.removeprefix(_PREFIX)]
    given = {each.name: arg for each, arg in zip(dynamic.operands, call.args, strict=True)}
    args = [given.pop(each.name) for each in static.operands]
    if not all(each in known for each in given.values()):
        return None
    attrs: dict[str, Any] = {**(call.attrs or {}), **{key: known[x] for key, x in given.items()}}
    if "extents" in dynamic.attributes:
        shape, stated = attrs["shape"].data.numpy().tolist(), attrs.get("extents") or ()
        shape[: len(stated)] = [x if n < 0 else n for n, x in zip(stated, shape, strict=False)]
        is_reshape = static.name == "reshape"
        attrs = {"newshape": shape, "allowzero": 0 in shape} if is_reshape else {"shape": shape}
    return call_operator(static.name, args, attrs)
