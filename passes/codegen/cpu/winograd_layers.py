"""Which products get Winograd's inner product, and how their work is cut up."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from baton.ir.index import Idx, bounds, ceil_div, is_open, typical
from baton.passes.codegen.cpu.knobs import layer_knobs
from baton.passes.codegen.cpu.launch import CpuWorkspace
from baton.passes.codegen.cpu.panels import is_packable
from baton.passes.codegen.cpu.registers import usual_panel
from baton.passes.codegen.cpu.winograd_rows import piece_steps
from baton.passes.codegen.cpu.winograd_scales import Scales, find_scales
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.axes import unmerged
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.product import Product, gather
from baton.passes.codegen.kernels.statements import Position

TILE_ROWS = 5
"""Beside the sums, registers hold two steps of each operand, and the results of the additions."""

_FEWEST_ROWS, _FEWEST_STEPS, _MOST_STEPS = 16, 48, 1 << 16

# Cycles for a vector of the result and a step: directly, and by the method.
_DIRECT, _PAIRED = 0.515, 0.35
# Cycles to scale a vector of weights or of data, and to pass a vector of sums through memory.
_SCALING_WEIGHTS, _SCALING_DATA, _STORING_SUMS = 3, 9, 2

# The estimate leaves out cache misses, which a direct product hides better.
_MARGIN = 0.87

_BLOCK_ROWS, _FUSED_BLOCK_ROWS = 512, 288
_FEWEST_FUSED_ROWS = 720

# A convolution's rows overlap. Their copy is kept whole only if it is at most this much larger.
_MOST_GROWTH = 3


@dataclass(frozen=True)
class LayerConfig:
    """A job is `block_tiles` tiles down one panel, `block_depth` steps at a time.

    If `is_fused`, it scales their rows itself, and takes them through all the panels.
    """

    block_tiles: int
    block_depth: int
    is_fused: bool


class Layer:
    """A product with one constant matrix, seen with all its rows along one axis."""

    def __init__(self, workspace: CpuWorkspace, product: Product) -> None:
        self.product, self.weights = product, through_moves(product.right)
        self._workspace, shape = workspace, product.stage.shape
        self.rows = product.row_count
        self.columns, self.lanes = typical(shape[product.column]), workspace.lanes(FLOAT32)
        self.width = usual_panel(workspace.target) * self.lanes
        self._scales: dict[int, Scales | None] = {}

    def index(self, row: Idx) -> Position:
        """The index in the result at which a row starts."""
        return unmerged([self.product.rows], self.product.stage.shape, [row])

    def scales(self, data: np.ndarray) -> Scales | None:
        if (address := data.ctypes.data) not in self._scales:
            stage = self.product.stage
            matrix = gather(data, self.weights, [*stage.inner, stage.symbols[self.product.column]])
            self._scales[address] = find_scales(matrix.reshape(-1, self.columns))
        return self._scales[address]

    def suits_weights(self) -> bool:
        return all(map(self.scales, self._workspace.kernel.constants[self.weights.array]))

    def _default_config(self) -> LayerConfig:
        # Half of the L1 cache holds the weights, while the rows stream through the rest.
        room = self._workspace.target.cache_bytes(1) // 2 // FLOAT32.itemsize // self.width
        piece = piece_steps(self.lanes)
        depth = max(round(room / piece), 1) * piece
        if self.product.depth <= depth + piece:
            depth += piece
        rows, source = typical(self.rows), through_moves(self.product.left).array
        grows = rows * self.product.depth > _MOST_GROWTH * typical(source.size)
        if rows >= _FEWEST_FUSED_ROWS or (grows and is_open(self.rows)):
            return LayerConfig(_FUSED_BLOCK_ROWS // TILE_ROWS, depth, True)
        return LayerConfig(_BLOCK_ROWS // TILE_ROWS, depth, False)

    def choose_config(self) -> LayerConfig:
        tiles = ceil_div(typical(self.rows), TILE_ROWS)
        knobs = partial(layer_knobs, self.product, tiles, piece_steps(self.lanes))
        return self._workspace.chooser.choose(self._default_config(), knobs)

    def is_faster(self) -> bool:
        config, depth = self._default_config(), self.product.depth
        rows = max(typical(self.rows), 1)
        height, blocks = (ceil_div(rows, n * TILE_ROWS) for n in (1, config.block_tiles))
        height *= TILE_ROWS
        vectors = ceil_div(self.columns, self.width) * self.width / self.lanes
        sums = _STORING_SUMS * (ceil_div(depth, config.block_depth) + 1)
        cycles = height * vectors * (_PAIRED * depth + sums)
        cycles += depth * (
            _SCALING_WEIGHTS * vectors * blocks + _SCALING_DATA * height / self.lanes
        )
        return cycles < _MARGIN * _DIRECT * rows * depth * ceil_div(self.columns, self.lanes)


def match_layer(workspace: CpuWorkspace, product: Product) -> Layer | None:
    """The layer, if `product` is one that the method has a chance to speed up on this target."""
    stage = product.stage
    if workspace.strict_math or not workspace.target.has_separate_adders:
        return None
    if stage.outputs[0].dtype != FLOAT32 or any(stage.shape[axis] != 1 for axis in product.batch):
        return None
    if not is_packable(product, through_moves(product.right), stage.shape):
        return None
    layer = Layer(workspace, product)
    is_deep = product.depths[-1] >= layer.lanes and _FEWEST_STEPS <= product.depth <= _MOST_STEPS
    is_large = bounds(layer.rows)[1] >= _FEWEST_ROWS and layer.columns >= layer.width
    return layer if is_deep and is_large else None
