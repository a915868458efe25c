"""Composite ops, which mean what their decompositions give on arrays."""

from baton.ir.dialect import SCHEMAS, Node
from baton.ir.meaning.registry import Value, meaning

COMPOSITES = [name for name, schema in SCHEMAS.items() if schema.composite]


@meaning(*COMPOSITES)
def composite(node: Node, *operands: Value) -> Value:
    # Decompositions fold what they can by the other meanings, so they load after those.
    from baton.ir.decompositions import evaluate

    return evaluate(node, operands)
