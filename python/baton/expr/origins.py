"""What the two conversions agree on, and what MLIR cannot carry from one to the other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mlir import ir

from baton.expr.nodes import Expr
from baton.expr.values import IntImm, Span
from baton.ir.dialect.node import PREFIX
from baton.runtime.ndarray import NDArray

ORIGIN = "origin"
"""On an op that binds variables: the position in `Origins.nodes` of the node that it came from."""

PARAMETER_NAMES = "parameter_names"
"""On `relay.function` and `relay.fused`. Without it, they are p0, p1 and so on."""

SHARED = "shared"
"""On `relay.fused`: groups with the same number are calls of one function."""

RESHAPE_ONLY = "reshape_only"

OUTPUT_NAMES = "output_tensor_names"
"""The function attribute that stands for the names of a `func.func`'s results."""


@dataclass
class Origins:
    """The Python objects behind one module of the dialect. It must not outlive its context."""

    marks_ops: bool = True  # whether ops get an `origin`, which would show if they were printed
    nodes: list[Expr] = field(default_factory=list)
    spans: dict[str, Span] = field(default_factory=dict)  # by the text of a location
    locations: dict[int, ir.Location] = field(default_factory=dict)  # by the id of such a span
    arrays: dict[ir.Attribute, NDArray] = field(default_factory=dict)
    elements: dict[NDArray, ir.Attribute] = field(default_factory=dict)

    def note_span(self, span: Span, location: ir.Location) -> None:
        """A span names one node, but on the way back it stands for all those in `location`."""
        self.spans[str(location)], self.locations[id(span)] = span, location

    def note_constant(self, array: NDArray, elements: ir.Attribute) -> None:
        """Spare the way back a copy of the data."""
        self.arrays[elements], self.elements[array] = array, elements


def attrs_to_dialect(attrs: Mapping[str, Any]) -> dict[str, ir.Attribute]:
    """The attributes of a function or a module, less those that MLIR has no form for."""
    encoded = {PREFIX + key: encode(value) for key, value in attrs.items()}
    return {key: value for key, value in encoded.items() if value is not None}


def attrs_from_dialect(op: ir.Operation) -> dict[str, Any]:
    stored = (op.attributes[i] for i in range(len(op.attributes)))
    return {
        each.name.removeprefix(PREFIX): _decode(each.attr)
        for each in stored
        if each.name.startswith(PREFIX)
    }


def encode(value: Any) -> ir.Attribute | None:
    if isinstance(value, bool):
        return ir.BoolAttr.get(value)
    if isinstance(value, int):
        is_narrow = getattr(value, "dtype", "") == "int32"
        return ir.IntegerAttr.get(ir.IntegerType.get_signless(32 if is_narrow else 64), int(value))
    if isinstance(value, float):
        return ir.FloatAttr.get_f64(value)
    if isinstance(value, str):
        return ir.StringAttr.get(value)
    if isinstance(value, list | tuple):
        elements = [encode(each) for each in value]
        return None if any(each is None for each in elements) else ir.ArrayAttr.get(elements)
    return None


def _decode(attribute: ir.Attribute) -> Any:
    attribute = attribute.maybe_downcast()
    if isinstance(attribute, ir.ArrayAttr):
        return [_decode(each) for each in attribute]
    if isinstance(attribute, ir.UnitAttr):
        return 1
    if isinstance(attribute, ir.IntegerAttr):
        return IntImm("int32" if str(attribute.type) == "i32" else "int64", attribute.value)
    if isinstance(attribute, ir.BoolAttr | ir.FloatAttr | ir.StringAttr):
        return attribute.value
    return str(attribute)
