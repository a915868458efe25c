"""Operators that users register from Python. In the dialect, a call of one is a `relay.custom`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mlir import ir

from baton.errors import ModelError, OptionError
from baton.expr.nodes import OPERATORS, Argument, Call, Expr, Op
from baton.expr.operator_types import result_type
from baton.expr.printer import is_plain_name
from baton.expr.types import TensorType, Type
from baton.expr.unifier import Unifier
from baton.expr.values import Array, Attrs, DictAttrs
from baton.ir.dialect import SCHEMAS, Node, Pattern
from baton.ir.dialect.builder import convert_attributes
from baton.ir.dialect.custom import read_call_attrs, write_call_attrs

type TypeRule = Callable[[Sequence[Type], Attrs | None], Type | None]


def _identity(operands: Sequence[Type], _: Attrs | None) -> Type:
    if not operands:
        raise ModelError("the type relation Identity needs an operand")
    for other in operands[1:]:
        Unifier().unify(operands[0], other)
    return operands[0]


def _comparison(operands: Sequence[Type], _: Attrs | None) -> Any:
    if len(operands) != 2:
        raise ModelError(f"broadcasting takes 2 operands, not {len(operands)}")
    try:
        return result_type(Call(Op.get("equal"), ()), operands)
    except ModelError:
        raise ModelError(f"{operands[0]} and {operands[1]} do not broadcast together") from None


def _broadcast(operands: Sequence[Any], attrs: Attrs | None) -> Type:
    return TensorType(_comparison(operands, attrs).shape, operands[0].dtype)


_BUILT_IN_RULES: dict[str, TypeRule] = {
    "Identity": _identity,
    "Broadcast": _broadcast,
    "BroadcastComp": _comparison,
}


class CustomOp(Op):
    """Its calls may have any attributes."""

    def __init__(self, name: str, description: str) -> None:
        described = {"name": name, "summary": description, "operands": (), "attributes": {}}
        super().__init__(replace(SCHEMAS["custom"], **described))  # type: ignore[arg-type]
        self._built_in = {}
        self._num_inputs = -1
        self._rule: TypeRule | None = None

    @staticmethod
    def register(name: str, description: str = "") -> CustomOp:
        if not isinstance(name, str) or not is_plain_name(name):
            raise OptionError(f"an operator's name must be words joined by dots, not {name!r}")
        if Op.exists(name):
            raise OptionError(f"the operator {name} is already registered")
        OPERATORS[name] = made = CustomOp(name, str(description))
        return made

    def set_num_inputs(self, n: int) -> None:
        """With -1, a call may have any number."""
        self._num_inputs = int(n)

    def add_argument(self, name: str, type: str, description: str) -> None:
        self._set(arguments=self.arguments + Array([Argument(name, type, description)]))

    def set_support_level(self, level: int) -> None:
        self._set(support_level=int(level))

    def set_attrs_type_key(self, key: str) -> None:
        self._set(attrs_type_key=str(key))

    def add_type_rel(self, rel_name: str, type_rel_func: TypeRule | None = None) -> None:
        """`type_rel_func(arg_types, attrs)` gives the result's type, or None to be asked again."""
        if type_rel_func is None and rel_name not in _BUILT_IN_RULES:
            known = ", ".join(_BUILT_IN_RULES)
            raise OptionError(f"the built-in type relations are {known}, not {rel_name!r}")
        if not callable(rule := type_rel_func or _BUILT_IN_RULES[rel_name]):
            raise TypeError(f"a type relation must be a function, not {type(rule).__name__}")
        self._rule = rule

    def result_type(self, operands: Sequence[Type], attrs: Attrs | None) -> Type | None:
        if self._rule is None:
            raise ModelError(f"the operator {self.name} has no type relation; use add_type_rel")
        if self.num_inputs not in (-1, len(operands)):
            raise ModelError(f"{self.name} takes {self.num_inputs} operands, not {len(operands)}")
        found = self._rule(Array(operands), attrs)
        if not isinstance(found, Type | None):
            raise ModelError(f"the type relation of {self.name} gives {found!r}, which is no type")
        return found

    def dialect_attributes(self, attrs: Attrs | None) -> dict[str, ir.Attribute]:
        """Those of the `relay.custom` for a call with `attrs`."""
        given = {
            "op_name": self.name,
            "op_attrs": None if attrs is None else write_call_attrs(self.name, attrs),
            "op_pattern": self.get_attr("TOpPattern"),
            "stateful": self.get_attr("TOpIsStateful") or None,
        }
        if given["op_pattern"] not in {None, *Pattern} - {Pattern.TUPLE}:
            raise OptionError(f"the pattern of {self.name} must be from 0 to 4, or 8")
        return convert_attributes(SCHEMAS["custom"], given)


def read_custom(node: Node) -> tuple[CustomOp, DictAttrs | None]:
    """The operator that a `relay.custom` calls, and the call's attributes."""
    op: Expr | None = OPERATORS.get(node.op_name)
    if not isinstance(op, CustomOp):
        raise ModelError(f"no operator {node.op_name!r} is registered; see relay.op.op.register")
    attrs = read_call_attrs(node)
    return op, None if attrs is None else DictAttrs(attrs)
