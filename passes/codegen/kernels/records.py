"""Records: the dictionary attributes that describe compiled kernels, regions and plans.

The baton dialect verifies their fields; `dialects/baton/Baton.cpp` lists them.
"""

import json
from typing import Any

from mlir import ir

from baton.ir.native import native
from baton.passes.codegen.emit.scope import integer_attribute
from baton.passes.host.rewriter import Rewriter

type Record = dict[str, Any]

KERNEL_INFO = "baton.kernel_info"
"""On a compiled kernel's declaration: the memory that it needs, and what a profile says of it."""

REGION_INFO = "baton.region_info"
"""On an offloaded region's declaration: the same, and its back end's description of it."""

PLAN_INFO = "baton.plan_info"
"""On a plan: what its caller must know."""

# Files from earlier releases have the records under these names, as JSON.
_OLD_NAMES = {KERNEL_INFO: "baton.summary", REGION_INFO: "baton.region", PLAN_INFO: "baton.plan"}

# Only an offload back end knows what its description holds, so that field stays JSON text.
_OPAQUE = "description"


def set_record(op: ir.Operation, name: str, record: Record) -> None:
    op.attributes[name] = _to_attribute(record)


def get_record(op: ir.Operation, name: str) -> Record | None:
    if name in _OLD_NAMES and _OLD_NAMES[name] in op.attributes:
        return json.loads(op.attributes[_OLD_NAMES[name]].value)
    return _from_attribute(op.attributes[name]) if name in op.attributes else None


def take_records(rewriter: Rewriter, name: str) -> dict[str, Record]:
    """Erases the declarations that have the record `name`, and returns their records by symbol."""
    records = {}
    for function in native.find_ops(rewriter.root, "func.func", ["func.func"]):
        if record := get_record(function, name):
            records[function.attributes["sym_name"].value] = record
            rewriter.erase(function)
    return records


def _to_attribute(value: Any) -> ir.Attribute:
    if isinstance(value, dict):
        fields = {key: json.dumps(x) if key == _OPAQUE else x for key, x in value.items()}
        return ir.DictAttr.get({k: _to_attribute(x) for k, x in fields.items() if x is not None})
    if isinstance(value, list):
        return ir.ArrayAttr.get(list(map(_to_attribute, value)))
    if isinstance(value, str):
        return ir.StringAttr.get(value)
    return ir.UnitAttr.get() if value is None else integer_attribute(value)


def _from_attribute(attribute: ir.Attribute) -> Any:
    if isinstance(attribute, ir.DictAttr):
        fields = {each.name: _from_attribute(each.attr.maybe_downcast()) for each in attribute}
        return {key: json.loads(x) if key == _OPAQUE else x for key, x in fields.items()}
    if isinstance(attribute, ir.ArrayAttr):
        return list(map(_from_attribute, attribute))
    return None if isinstance(attribute, ir.UnitAttr) else attribute.value
