"""Recognises the convolutions that Winograd's method can compute, and has its cost model."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from baton.ir.index import is_open, typical
from baton.passes.codegen.cpu.knobs import winograd_knobs
from baton.passes.codegen.cpu.launch import CpuWorkspace
from baton.passes.codegen.cpu.registers import RegisterTile, tile_cycles, usual_tile
from baton.passes.codegen.cpu.winograd_limits import MOST_CHANNELS, suits_filters
from baton.passes.codegen.cpu.winograd_methods import METHODS
from baton.passes.codegen.emit import Idx, ceil_div
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.nests import is_empty
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.product import Product, gather
from baton.passes.codegen.kernels.stages import Read, indices_of

# What a core gets from main memory in a cycle. Large weights come from there on every run.
_BYTES_PER_CYCLE = 8

# With fewer blocks than this, threads do better to share out the panels.
FEWEST_FUSED_BLOCKS = 4
_OPEN_BLOCK_TILES = 72


@dataclass(frozen=True)
class WinogradConfig:
    """The method's size, the register tile and the size of a job.

    A job is `block` tiles. If `is_fused`, it also transforms their inputs, which then stay in its
    cache.
    """

    size: int
    tile: RegisterTile
    block: int
    is_fused: bool


@dataclass(frozen=True)
class Convolution:
    """A 3x3 convolution of stride 1. `inputs` and `outputs` count the channels of one group."""

    product: Product
    weights: Read
    batch: Idx
    height: Idx
    width: Idx
    groups: int
    inputs: int
    outputs: int

    def grid(self, size: int) -> tuple[Idx, Idx, Idx]:
        return self.batch, ceil_div(self.height, size), ceil_div(self.width, size)

    def usual_tiles(self, size: int) -> int:
        return max(typical(math.prod(self.grid(size))), 1)

    def one_block(self, size: int) -> int:
        """A block that holds all the tiles, or if their number is open, well over the usual."""
        tiles = self.usual_tiles(size)
        return max(tiles, _OPEN_BLOCK_TILES) if is_open(math.prod(self.grid(size))) else tiles

    def filters(self, data: np.ndarray) -> np.ndarray:
        """The weights' data as [group, 3, 3, input, output]."""
        stage = self.product.stage
        *group, output = stage.symbols[3:]
        filters = gather(data, self.weights, [*group, *stage.inner, output])
        return filters if group else filters[None]


def match_convolution(product: Product) -> Convolution | None:
    """The convolution, if `product` is one of stride 1 with constant 3x3 filters."""
    stage, left, weights = product.stage, product.left, through_moves(product.right)
    if is_empty(stage) or any(map(is_open, (*stage.shape[3:], *stage.extents))):
        return None
    if len(stage.shape) not in (4, 5) or product.depths[:-1] != [3, 3]:
        return None
    if not weights.array.is_constant:
        return None
    (n, h, w, *group, _), (i, j, c) = indices_of(stage.symbols), indices_of(stage.inner)
    inputs = product.depths[-1]
    if left.index != (n, h + i, w + j, sum(group) * inputs + c):
        return None
    if product.column != len(stage.shape) - 1 or not set(product.batch) <= {3}:
        return None
    if product.padding:
        pad, read = product.padding
        if read != left or pad.source.shape[-1] != pad.shape[-1]:
            return None
    (batch, height, width), (*groups, outputs) = stage.shape[:3], map(typical, stage.shape[3:])
    return Convolution(product, weights, batch, height, width, math.prod(groups), inputs, outputs)


def match_winograd(workspace: CpuWorkspace, product: Product) -> Convolution | None:
    """The convolution, if `product` is one that Winograd's method can compute."""
    dtypes = {product.stage.outputs[0].dtype, product.left.array.dtype, product.right.array.dtype}
    if workspace.strict_math or dtypes != {FLOAT32} or not (found := match_convolution(product)):
        return None
    return found if workspace.lanes(FLOAT32) <= found.inputs <= MOST_CHANNELS else None


def is_faster(workspace: CpuWorkspace, convolution: Convolution) -> bool:
    """Whether the cost model expects the method to beat a direct convolution clearly."""
    best = min(_cycles(workspace, convolution, size) for size in METHODS)
    return best < 0.85 * _cycles(workspace, convolution, 1)


def suits_weights(workspace: CpuWorkspace, convolution: Convolution) -> bool:
    """Whether the method is accurate enough for the filters of all the kernel's calls."""
    weights = workspace.kernel.constants[convolution.weights.array]
    return all(suits_filters(convolution.filters(each)) for each in weights)


def _cycles(workspace: CpuWorkspace, convolution: Convolution, size: int) -> float:
    """The estimated cycles for one group, with tiles of this size. Size 1 is the direct method."""
    inputs, outputs, lanes = convolution.inputs, convolution.outputs, workspace.lanes(FLOAT32)
    tiles, points = convolution.usual_tiles(size), (size + 2) ** 2
    vectors = ceil_div(outputs, lanes)
    products = tile_cycles(usual_tile(workspace.target), tiles, vectors) * points * (inputs + 4)
    streaming = points * inputs * outputs * FLOAT32.itemsize / _BYTES_PER_CYCLE
    transforms = 4 * points * tiles * (ceil_div(inputs, lanes) + vectors)
    return max(products, streaming) + transforms * (size > 1)


def _default_config(workspace: CpuWorkspace, convolution: Convolution) -> WinogradConfig:
    size = min(METHODS, key=partial(_cycles, workspace, convolution))
    tile, tiles = usual_tile(workspace.target), convolution.usual_tiles(size)
    cache = workspace.target.cache_bytes(2)
    tile_bytes = (size + 2) ** 2 * convolution.inputs * FLOAT32.itemsize
    # Each block reads all the weights, and each panel reads the block's transformed inputs. So a
    # block is as large as the cache has room for, unless the weights themselves fit there.
    room = 0 if tile_bytes * convolution.outputs <= cache else cache * 5 // 8
    block = max(room // tile_bytes // tile.rows, 3) * tile.rows
    is_fused = ceil_div(tiles, block) * convolution.groups >= FEWEST_FUSED_BLOCKS
    return WinogradConfig(size, tile, block if is_fused else convolution.one_block(size), is_fused)


def choose_config(workspace: CpuWorkspace, convolution: Convolution) -> WinogradConfig:
    tiles = convolution.usual_tiles(min(METHODS))
    vectors = ceil_div(convolution.outputs, workspace.lanes(FLOAT32))
    knobs = partial(winograd_knobs, workspace.target, convolution.product, tiles, vectors)
    return workspace.chooser.choose(_default_config(workspace, convolution), knobs)
