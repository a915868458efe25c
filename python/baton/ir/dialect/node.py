"""A view of one relay op that reads like Relay's `Call`."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np
from mlir import ir

from baton.ir.dialect.constants import read_elements
from baton.ir.dialect.schema import SCHEMAS
from baton.ir.dialect.types import TensorSpec, spec_of
from baton.ir.native import native

PREFIX = "relay."


class Node:
    """Views of the same op are equal."""

    def __init__(self, op: ir.Operation | ir.OpView) -> None:
        self.op: ir.Operation = op.operation
        self.schema = SCHEMAS[self.op.name.removeprefix(PREFIX)]
        self.name = self.schema.name
        if self.name == "custom":
            self.schema = replace(self.schema, stateful=self.attrs.stateful)

    @staticmethod
    def of(op: ir.Operation | ir.OpView) -> Node | None:
        """The view of `op`, or None if it belongs to another dialect."""
        return Node(op) if op.operation.name.startswith(PREFIX) else None

    @property
    def op_name(self) -> str:
        """As `name`, but for a `relay.custom` that of the operator which it calls."""
        return self.attrs.op_name if self.name == "custom" else self.name

    @property
    def is_operator(self) -> bool:
        """Whether it is a built-in operator, or one that a user has registered."""
        return self.schema.operator or self.name == "custom"

    @property
    def operands(self) -> list[ir.Value]:
        return native.operands_of(self.op)

    @property
    def result(self) -> ir.Value:
        return self.op.result

    @property
    def spec(self) -> TensorSpec:
        """The result's shape and dtype. The result must be a tensor."""
        return spec_of(self.result)

    @property
    def is_erasable(self) -> bool:
        """Whether the op may go once nothing uses its result."""
        # What a program runs for its effect is used by a `relay.let`.
        return self.name not in ("yield", "sized.name")

    @cached_property
    def attrs(self) -> SimpleNamespace:
        """Every attribute that ODS lists; None for an optional one that is absent."""
        values = native.read_attributes(self.op, self.schema.attributes)
        for name, attribute in self.schema.attributes.items():
            if attribute.kind == "any" and isinstance(values[name], tuple):
                values[name] = self.op.attributes[name]
        return SimpleNamespace(**values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.op is other.op

    def __hash__(self) -> int:
        return id(self.op)

    def __repr__(self) -> str:
        return f"<Node {self.name}>"


def producer(value: ir.Value, *names: str) -> Node | None:
    """The relay op that gives `value`, provided it has one of `names` (if any are given)."""
    op = native.defining_op(value, PREFIX)
    node = None if op is None else Node(op)
    return node if node and (not names or node.name in names) else None


def users(value: ir.Value) -> list[ir.Operation]:
    """The ops that use `value`, once for each use."""
    return native.users_of(value)


def constant_value(value: ir.Value) -> np.ndarray | None:
    """A read-only view of `value`'s data if it is a `relay.constant`."""
    node = producer(value, "constant")
    return read_elements(node.attrs.value) if node else None
