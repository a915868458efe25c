"""What a tuner may change in the config of each CPU template."""

from collections.abc import Sequence

from baton.ir.index import Idx
from baton.ir.target import Target
from baton.passes.codegen.cpu.registers import RegisterTile, most_rows, tile_cycles
from baton.passes.codegen.cpu.winograd_methods import METHODS
from baton.passes.codegen.kernels.configs import Tunable, describe_stage, product_name
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Generic

_BLOCKS = (2, 4, 8, 16, 32, 64, 128, 256)


def _tiles(target: Target, rows: int, vectors: int, spans: Sequence[int]) -> list[RegisterTile]:
    """The tallest tiles of each width that fit the registers, best first by the cost model."""
    widest = min(vectors, target.vector_registers * 3 // 4 if rows == 1 else 6)
    tiles = []
    for panel in range(1, min(widest, target.vector_registers // 4) + 1):
        for panels in (n for n in spans if panel * n <= widest):
            tallest = min(max(most_rows(target, panel * panels), 1), rows)
            heights = range(tallest, max(tallest - 2, 0), -1)
            tiles += [RegisterTile(height, panel, panels) for height in heights]
    return sorted(tiles, key=lambda tile: tile_cycles(tile, rows, vectors))


def matmul_knobs(
    target: Target, product: Product, extents: Sequence[Idx], rows: int, vectors: int
) -> Tunable:
    knobs: dict[str, Sequence[object]] = {
        "tile": _tiles(target, rows, vectors, (1, 2, 3, 4)),
        "block_tiles": [None, *(n for n in _BLOCKS if 2 * n < rows), rows],
    }
    return Tunable(product_name(product), describe_stage(product.stage, extents), knobs)


def winograd_knobs(target: Target, product: Product, tiles: int, vectors: int) -> Tunable:
    """The knobs of a Winograd convolution. `tiles` is the smallest method's tile count."""
    knobs: dict[str, Sequence[object]] = {
        "size": list(METHODS),
        "tile": _tiles(target, tiles, vectors, (1,)),
        "block": [*(3 * n for n in _BLOCKS if 3 * n < tiles), tiles],
        "is_fused": [False, True],
    }
    return Tunable("conv2d_winograd", describe_stage(product.stage, product.stage.shape), knobs)


def window_knobs(target: Target, stage: Generic, extents: Sequence[Idx], slides: bool) -> Tunable:
    """The knobs of a window. One that does not slide shares no loads, so it has no choices."""
    most = target.vector_registers * 3 // 4 // len(stage.outputs) if slides else 0
    return Tunable("window", describe_stage(stage, extents), {"positions": range(1, most + 1)})
