"""A direct product for the runs in which a layer has too few rows for Winograd's inner product."""

from baton.passes.codegen.cpu.launch import CpuLaunch, CpuWorkspace
from baton.passes.codegen.cpu.matmul import Matmul
from baton.passes.codegen.cpu.matmul_config import MatmulConfig
from baton.passes.codegen.cpu.panels import Panels
from baton.passes.codegen.cpu.registers import RegisterTile, most_rows
from baton.passes.codegen.cpu.tiling import one_if_at_least, opaque
from baton.passes.codegen.kernels.placement import Nest

# With fewer rows, scaling the weights costs more than the method saves.
_ENOUGH_ROWS = 40


class _OnPanels(Matmul):
    """A direct product on panels that are packed already. A job takes all the rows down one."""

    def __init__(self, workspace: CpuWorkspace, nest: Nest, panels: Panels) -> None:
        self._given = panels
        super().__init__(workspace, nest, panels.product, nest.shape, is_private=False)

    def _choose_config(self) -> MatmulConfig:
        vectors = self._given.width // self.lanes
        tile = RegisterTile(most_rows(self.workspace.target, vectors), vectors)
        return MatmulConfig(tile, block_tiles=_ENOUGH_ROWS)

    def _make_panels(self) -> Panels:
        return self._given

    def _widens_panels(self) -> bool:
        return False


def or_few_rows(
    workspace: CpuWorkspace, nest: Nest, panels: Panels, launches: list[CpuLaunch]
) -> list[CpuLaunch]:
    """A layer's `launches`, and a direct product that runs in their place if rows are few."""
    has_enough = one_if_at_least(panels.product.row_count, _ENOUGH_ROWS)
    direct = _OnPanels(workspace, nest, panels).launches()
    has_few = opaque(1 - has_enough)
    return [*(x.only_if(has_enough) for x in launches), *(x.only_if(has_few) for x in direct)]
