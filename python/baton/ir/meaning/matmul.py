"""Matrix products."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.dialect.types import is_float
from baton.ir.meaning.elementwise import convert
from baton.ir.meaning.reduction import summable
from baton.ir.meaning.registry import meaning


def factors(node: Node, data: np.ndarray, weight: np.ndarray) -> list[np.ndarray]:
    """The operands of a product, in the dtype in which it is summed. For floats that is float64."""
    operands = [convert(operand, node.spec.dtype) for operand in (data, weight)]
    return list(map(summable, operands)) if is_float(node.spec.dtype) else operands


@meaning("nn.dense", "nn.matmul", "nn.batch_matmul")
def matmul(node: Node, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = factors(node, a, b)
    if node.name == "nn.dense":
        return a @ b.T
    return (a.mT if node.attrs.transpose_a else a) @ (b.mT if node.attrs.transpose_b else b)
