"""Quantizes only a model's weights, in blocks, which needs no data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.driver.options import Progress
from baton.errors import ModelError
from baton.ir.dialect import Node, constant_value
from baton.ir.dialect.types import is_float
from baton.ir.extents import has_formulas
from baton.passes import run_pipeline
from baton.passes.graph.matching import with_type
from baton.passes.pipelines import before_quantizing
from baton.passes.quantize.affine.layers import FEWEST_TABLE_ELEMENTS, layer_names
from baton.passes.quantize.block_weights import BLOCK, BlockWeights, weight_matrix, weight_operand
from baton.tools.quantize.quantizer import choose_layers, editing, relative
from baton.tools.quantize.report import OutputErrors, error_lines


@dataclass(frozen=True)
class LayerLoss:
    """Pairs are of bytes before and after, and of the squared error and the squared weights."""

    name: str
    bytes: tuple[int, int]
    squares: tuple[float, float]


@dataclass(frozen=True)
class WeightReport:
    bits: int
    kept: int
    layers: Sequence[LayerLoss]

    def text(self, top: int, outputs: OutputErrors) -> str:
        before, after = np.sum([layer.bytes for layer in self.layers], axis=0)
        error = relative(*np.sum([layer.squares for layer in self.layers], axis=0))
        worst = sorted(self.layers, key=lambda layer: -relative(*layer.squares))[:top]
        lines = [
            f"layers  {len(self.layers)} in int{self.bits}, {self.kept} kept in float",
            f"size    {before / 1e6:.2f} -> {after / 1e6:.2f} MB in those ({after / before:.0%})",
            f"error   {error:.2%} in their weights",
            *error_lines(outputs),
            "worst layers, by the error of their weights:",
            *(f"  {relative(*layer.squares):6.2%}  {layer.name!r}" for layer in worst),
        ]
        return "\n".join(lines)


def _matrix_of(node: Node) -> np.ndarray | None:
    weight = weight_operand(node)
    data = None if weight is None else constant_value(weight)
    if data is None or not is_float(data.dtype) or data.itemsize > 4 or not data.size:
        return None
    matrix = weight_matrix(node, data)
    is_small = matrix.shape[1] < BLOCK or (
        node.name == "take" and data.size < FEWEST_TABLE_ELEMENTS
    )
    return None if is_small or not has_formulas(node.result) else matrix


def quantize_weights(
    module: ir.Module, bits: int, keep_float: Sequence[str], progress: Progress
) -> WeightReport:
    """Changes `module`. With 4 bits, products round their data too, which adds little error."""
    run_pipeline(module, ",".join(before_quantizing()))
    losses = []
    with editing(module) as rewriter:
        candidates = rewriter.nodes("nn.dense", "nn.matmul", "take")
        nodes = [node for node in candidates if _matrix_of(node) is not None]
        names = [layer_names(node, position) for position, node in enumerate(nodes)]
        is_chosen = choose_layers(names, keep_float)
        for position in np.flatnonzero(is_chosen).tolist():
            progress("quantizing", position, len(nodes))
            node, name = nodes[position], names[position][0]
            stored = _matrix_of(node)
            assert stored is not None
            if not np.isfinite(matrix := stored.astype(np.float32)).all():
                raise ModelError(f"the weights of {name!r} are not finite; keep it in float")
            weights = BlockWeights.nearest(matrix, bits)
            squares = _square(weights.values() - matrix), _square(matrix)
            losses.append(LayerLoss(name, (stored.nbytes, weights.nbytes), squares))
            with rewriter.at(node):
                if node.name == "take":
                    value = weights.take(node)
                else:
                    value = weights.multiply(node.operands[0], quantize_data=bits == 4)
                rewriter.replace(node, with_type(value, node.result.type))
    progress("", 0, 0)
    return WeightReport(bits, len(nodes) - len(losses), losses)


def _square(matrix: np.ndarray) -> float:
    return float(np.square(matrix, dtype=np.float64).sum())
