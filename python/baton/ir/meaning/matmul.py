"""Matrix products."""

import numpy as np

from baton.ir.blocks import DATA_STEPS, unpack_codes
from baton.ir.dialect import Node
from baton.ir.dialect.types import is_float
from baton.ir.meaning.elementwise import convert
from baton.ir.meaning.reduction import summable
from baton.ir.meaning.registry import meaning, widened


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


@meaning("nn.block_dense")
def block_dense(
    node: Node, data: np.ndarray, weight: np.ndarray, scales: np.ndarray, zero_points: np.ndarray
) -> np.ndarray:
    data, codes = widened(data), unpack_codes(weight, node.attrs.bits)
    zero_points, scales = (each.astype(data.dtype)[..., None] for each in (zero_points, scales))
    weights = (codes.astype(data.dtype) - zero_points) * scales
    if node.attrs.quantize_data:
        blocks = data.reshape(*data.shape[:-1], *codes.shape[1:])
        peaks = np.abs(blocks).max(-1, keepdims=True, initial=0)
        steps = np.nan_to_num(np.rint(blocks / peaks * DATA_STEPS))
        data = (steps * (peaks / DATA_STEPS)).reshape(data.shape)
    return summable(data) @ summable(weights.reshape(len(weights), data.shape[-1])).T
