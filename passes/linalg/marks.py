"""Marks: attributes by which a template finds the stages of a lowering that it runs as a whole.

They change no meaning. A back end that ignores them runs the stages one by one.
"""

from mlir import ir

from baton.passes.codegen.emit.scope import integer_attribute
from baton.passes.linalg.tensor import IRTensor

ROLE = "baton.role"
"""Which part of its op a stage computes."""


def mark(stage: IRTensor, name: str, value: int) -> None:
    make = ir.BoolAttr.get if isinstance(value, bool) else integer_attribute
    stage.value.owner.attributes[name] = make(value)


def mark_roles(**stages: IRTensor) -> None:
    for role, stage in stages.items():
        stage.value.owner.attributes[ROLE] = ir.StringAttr.get(role)
