"""What a tuner may change in the config of each CPU template."""

from collections.abc import Sequence
from dataclasses import replace

from baton.ir.index import Idx, ceil_div
from baton.ir.target import Target
from baton.passes.codegen.cpu.matmul_config import MatmulShape
from baton.passes.codegen.cpu.registers import RegisterTile, most_rows, tile_cycles
from baton.passes.codegen.cpu.winograd_methods import METHODS
from baton.passes.codegen.kernels.configs import Tunable, describe_stage, product_name
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Generic

_BLOCKS = (2, 4, 8, 16, 32, 64, 128, 256)
_DEPTHS = (32, 256, 512, 1024, 2048)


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


def matmul_problem(product: Product, extents: Sequence[Idx]) -> Tunable:
    """What identifies a direct product in a tuning log, without its knobs."""
    return Tunable(product_name(product), describe_stage(product.stage, extents), {})


def matmul_knobs(
    target: Target, product: Product, extents: Sequence[Idx], shape: MatmulShape
) -> Tunable:
    rows, vectors = shape.rows, ceil_div(shape.columns, shape.lanes)
    knobs: dict[str, Sequence[object]] = {
        "tile": _tiles(target, rows, vectors, (1, 2, 3, 4)),
        "block_tiles": [None, *(n for n in _BLOCKS if 2 * n < rows), rows],
    }
    if depths := [n for n in _DEPTHS if shape.may_block and 2 * n <= shape.depth]:
        knobs["block_depth"] = [None, *depths]
        knobs["block_panels"] = [n for n in (1, 4, 16) if n < vectors]
        if shape.may_share_depth and shape.is_small:
            knobs["parts"] = (1, 4, 16)
    return replace(matmul_problem(product, extents), knobs=knobs, counts=["block_tiles"])


def method_knobs(product: Product, method: str) -> Tunable:
    problem = describe_stage(product.stage, product.stage.shape)
    return Tunable(f"direct_or_{method}", problem, {"is_winograd": (False, True)})


def layer_knobs(product: Product, tiles: int, piece: int) -> Tunable:
    """The knobs of Winograd's inner product, whose blocks are whole pieces of the depth."""
    knobs: dict[str, Sequence[object]] = {
        "block_tiles": [n for n in (12, 24, 48, 96) if n < tiles],
        "block_depth": [n * piece for n in (1, 2, 3, 8) if n * piece < product.depth],
        "is_fused": [False, True],
    }
    return Tunable("winograd_matmul", describe_stage(product.stage, product.stage.shape), knobs)


def strip_knobs(nests: Sequence[Nest]) -> Tunable:
    anchors = [nest.anchor for nest in nests if nest.anchor]
    problem = [part for anchor in anchors for part in describe_stage(anchor, anchor.shape)]
    return Tunable("strips", problem, {"rows": (None, 24, 96, 192)})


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
