"""Identities that carry a message to a pass."""

from baton.ir.dialect import Node
from baton.ir.meaning.registry import Value, meaning

ANNOTATIONS = [
    f"annotation.{name}"
    for name in ("cast_hint", "checkpoint", "compiler_begin", "compiler_end", "stop_fusion")
] + ["device_copy", "on_device"]


@meaning(*ANNOTATIONS)
def identity(node: Node, data: Value) -> Value:
    return data
