"""Identities that carry a message to a pass."""

from baton.ir.dialect import Node
from baton.ir.meaning.annotation import ANNOTATIONS
from baton.passes.linalg.registry import Lowered, lowering


@lowering(*ANNOTATIONS)
def identity(node: Node, data: Lowered) -> Lowered:
    return data
