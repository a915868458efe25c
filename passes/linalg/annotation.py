"""Annotation ops, which only inform other passes and lower to nothing."""

from baton.ir.dialect import Node
from baton.ir.meaning.annotation import ANNOTATIONS
from baton.passes.linalg.registry import Lowered, lowering


@lowering(*ANNOTATIONS)
def identity(node: Node, data: Lowered) -> Lowered:
    return data
