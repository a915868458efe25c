"""Quantizes only a model's weights, in blocks, which needs no data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from baton.driver.options import Progress
from baton.driver.sources import Source
from baton.errors import OptionError
from baton.ir.dialect import Node, constant_value
from baton.ir.dialect.types import is_float
from baton.ir.extents import analysing, has_formulas
from baton.passes import Rewriter, run_pipeline
from baton.passes.graph.matching import with_type
from baton.passes.pipelines import before_quantizing
from baton.passes.quantize.affine.layers import FEWEST_TABLE_ELEMENTS, layer_names
from baton.passes.quantize.block_weights import BLOCK, BlockWeights, weight_matrix, weight_operand
from baton.tools.quantize.quantizer import choose_layers, editing, is_named, relative
from baton.tools.quantize.report import OutputErrors, error_lines


@dataclass(frozen=True)
class LayerLoss:
    """Pairs are of bytes before and after, and of the squared error and the squared weights."""

    name: str
    bytes: tuple[int, int]
    squares: tuple[float, float]


class QuantizedSource:
    """A model whose weights are quantized whenever it is imported, for any shapes or branch.

    With 4 bits, products round their data too, which adds little error.
    """

    digest = None  # The files' own would find the float model's plans in the cache.

    def __init__(
        self, source: Source, bits: int, keep_float: Sequence[str], progress: Progress
    ) -> None:
        self._source, self._bits = source, bits
        self._keep_float, self._progress = keep_float, progress
        self._layers: dict[tuple[str, ...], LayerLoss | None] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def feeding(self, names: Collection[str]) -> "QuantizedSource":
        twin = QuantizedSource(
            self._source.feeding(names), self._bits, self._keep_float, self._progress
        )
        twin._layers = self._layers
        return twin

    def snapshot(self) -> "QuantizedSource":
        return self

    def to_module(self, *arguments: Any) -> ir.Module:
        return self._quantized(self._source.to_module(*arguments))

    def to_open_module(self, *arguments: Any) -> ir.Module:
        return self._quantized(self._source.to_open_module(*arguments))

    def check_choice(self) -> None:
        """Raises an error unless the layers so far match each pattern, and some are quantized."""
        if not self._layers:
            raise OptionError(
                "there is nothing to quantize: the model has no constant matrix of floats "
                f"with rows of {BLOCK} or more in a product, and no large table"
            )
        choose_layers(list(self._layers), self._keep_float)

    def report(self, top: int, outputs: OutputErrors) -> str:
        layers = [layer for layer in self._layers.values() if layer]
        before, after = np.sum([layer.bytes for layer in layers], axis=0)
        error = relative(*np.sum([layer.squares for layer in layers], axis=0))
        worst = sorted(layers, key=lambda layer: -relative(*layer.squares))[:top]
        kept = len(self._layers) - len(layers)
        lines = [
            f"layers  {len(layers)} in int{self._bits}, {kept} kept in float",
            f"size    {before / 1e6:.2f} -> {after / 1e6:.2f} MB in those ({after / before:.0%})",
            f"error   {error:.2%} in their weights",
            *error_lines(outputs),
            "worst layers, by the error of their weights:",
            *(f"  {relative(*layer.squares):6.2%}  {layer.name!r}" for layer in worst),
        ]
        return "\n".join(lines)

    def _quantized(self, module: ir.Module) -> ir.Module:
        run_pipeline(module, ",".join(before_quantizing()))
        with analysing(), editing(module) as rewriter:
            candidates = rewriter.nodes("nn.dense", "nn.matmul", "take")
            layers = [(x, matrix) for x in candidates if (matrix := _matrix_of(x)) is not None]
            for position, (node, matrix) in enumerate(layers):
                self._progress("quantizing", position, len(layers))
                names = layer_names(node, position)
                is_kept = any(is_named(x, pattern) for x in names for pattern in self._keep_float)
                loss = None if is_kept else self._quantize(rewriter, node, matrix, names[0])
                self._layers[names] = loss
        # A pattern may be meant for the other branch.
        if not self._source.switch:
            self.check_choice()
        return module

    def _quantize(self, rewriter: Rewriter, node: Node, stored: np.ndarray, name: str) -> LayerLoss:
        if not np.isfinite(matrix := stored.astype(np.float32)).all():
            raise OptionError(f"the weights of {name!r} are not finite; keep it in float")
        weights = BlockWeights.nearest(matrix, self._bits)
        with rewriter.at(node):
            if node.name == "take":
                value = weights.take(node)
            else:
                value = weights.multiply(node.operands[0], quantize_data=self._bits == 4)
            rewriter.replace(node, with_type(value, node.result.type))
        squares = _square(weights.values() - matrix), _square(matrix)
        return LayerLoss(name, (stored.nbytes, weights.nbytes), squares)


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


def _square(matrix: np.ndarray) -> float:
    return float(np.square(matrix, dtype=np.float64).sum())
