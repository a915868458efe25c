"""Builds relay ops at the current insertion point: `ops.nn.conv2d(x, w, strides=(2, 2))`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from mlir import ir
from numpy.typing import ArrayLike, DTypeLike

from baton.errors import ModelError, UnsupportedError
from baton.ir.dialect.attributes import TO_ATTRIBUTE
from baton.ir.dialect.constants import make_elements
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.schema import SCHEMAS, OpSchema
from baton.ir.native import native


def convert_attributes(schema: OpSchema, attrs: dict[str, Any]) -> dict[str, ir.Attribute]:
    converted = {}
    for name, value in attrs.items():
        if name not in schema.attributes:
            raise ModelError(f"{schema.name} has no attribute {name!r}")
        if value is None:
            continue
        kind = schema.attributes[name].kind
        try:
            converted[name] = TO_ATTRIBUTE[kind](value)
        except (TypeError, ValueError):
            raise ModelError(f"{schema.name} needs {kind} as {name}, not {value!r}") from None
    return converted


def build(name: str, /, *operands: ir.Value, **attrs: Any) -> ir.Value:
    """Create an operator and infer its type. An ill-typed one raises, and leaves no trace."""
    if name not in SCHEMAS or not SCHEMAS[name].operator:
        raise UnsupportedError(f"the relay dialect has no operator {name!r}")
    attributes = convert_attributes(SCHEMAS[name], attrs)
    op = ir.Operation.create(PREFIX + name, [ir.NoneType.get()], operands, attributes, ip=False)
    op = op.operation
    if reason := native.infer_result(op):
        op.erase()
        raise ModelError(reason)
    ir.InsertionPoint.current.insert(op)
    return op.result


class OpPath:
    """Turns the call `ops.nn.relu(x)` into `make("nn.relu", x)`."""

    def __init__(self, make: Callable[..., Any], name: str = "") -> None:
        self._make, self._name = make, name

    def __getattr__(self, part: str) -> OpPath:
        if part.startswith("_"):
            raise AttributeError(part)
        return OpPath(self._make, f"{self._name}.{part}".lstrip("."))

    def __call__(self, *operands: Any, **attrs: Any) -> Any:
        return self._make(self._name, *operands, **attrs)


class _Ops(OpPath):
    @staticmethod
    def constant(value: ArrayLike, dtype: DTypeLike | None = None) -> ir.Value:
        elements = make_elements(np.asarray(value, dtype))
        attributes = {"value": elements}
        return ir.Operation.create(PREFIX + "constant", [elements.type], [], attributes).result


ops = _Ops(build)
