"""Each GPU template's config, and what a tuner may change in it."""

from baton.passes.codegen.emit import ceil_div
from baton.passes.codegen.gpu.attention import QUERIES, AttentionConfig, default_attention
from baton.passes.codegen.gpu.elementwise import ElementwiseConfig, default_elementwise
from baton.passes.codegen.gpu.launch import GpuWorkspace
from baton.passes.codegen.gpu.matmul import MatmulConfig, choose_core, default_matmul, usable_tiles
from baton.passes.codegen.gpu.rows import Rows, RowsConfig, default_rows
from baton.passes.codegen.gpu.threads import WARP, Teams
from baton.passes.codegen.kernels.attention import Attention
from baton.passes.codegen.kernels.configs import Tunable, describe_stage, product_name
from baton.passes.codegen.kernels.nests import is_regular
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.product import Product
from baton.tuning.knobs import divisors

_THREADS = (64, 128, 256)


def matmul_config(workspace: GpuWorkspace, product: Product) -> MatmulConfig:
    def describe() -> Tunable:
        stage, tiles = product.stage, usable_tiles(workspace, product)
        cores = [choose_core(workspace, stage, tile) for tile in tiles]
        steps = [ceil_div(product.depth, core.depth) for core in cores]
        splits = [n for n in range(1, 33) if all(count % n == 0 for count in steps)]
        problem = (*describe_stage(stage, stage.shape), cores[0].name)
        return Tunable(product_name(product), problem, {"tile": tiles, "splits": splits})

    return workspace.chooser.choose(default_matmul(workspace, product), describe)


def attention_config(workspace: GpuWorkspace, stage: Attention) -> AttentionConfig:
    return workspace.chooser.choose(
        default_attention(workspace, stage),
        lambda: Tunable("attention", describe_stage(stage, stage.shape), {"queries": QUERIES}),
    )


def rows_config(workspace: GpuWorkspace, rows: Rows) -> RowsConfig:
    default = default_rows(workspace, rows)

    def describe() -> Tunable:
        sizes = [1 << n for n in range(9) if 1 << n <= max(rows.length, default.teams.size)]
        interleave = default.teams.interleave
        shapes = [(max(threads // size, 1), size) for size in sizes for threads in _THREADS]
        teams = [Teams(*each, interleave) for each in shapes if not interleave or each[0] <= WARP]
        problem = tuple(rows.shape), rows.length, len(rows.nests), interleave
        return Tunable("rows", problem, {"teams": teams})

    return workspace.chooser.choose(default, describe)


def elementwise_config(workspace: GpuWorkspace, nest: Nest) -> ElementwiseConfig:
    default = default_elementwise(workspace, nest)
    if not (stage := nest.anchor) or not is_regular(stage):
        # Memory alone limits a nest that has no reduction.
        return default
    knobs = {"threads": _THREADS, "lanes": divisors(default.lanes)}
    return workspace.chooser.choose(
        default, lambda: Tunable("window", describe_stage(stage, stage.shape), knobs)
    )
