"""A layer's product for the runs in which its open rows are just one, as in each step of a decoder.

Each weight is used once, so memory is the limit. A core reads fastest from several streams at a
time, so a job takes several panels side by side, and leaves the prefetching to the processor.
"""

from functools import partial

from baton.ir.index import is_open, proves, typical
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.panels import Panels
from baton.passes.codegen.cpu.subnormals import may_flush
from baton.passes.codegen.cpu.tiling import Tiling, one_if_at_least, opaque
from baton.passes.codegen.emit import Idx, Number, ceil_div, least, loop
from baton.passes.codegen.kernels.axes import replaced
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Array
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_reduction

_MOST_STREAMS = 4


def may_be_one_row(workspace: CpuWorkspace, panels: Panels) -> bool:
    """Whether the product is a layer whose open rows may well be just one."""
    product, rows = panels.product, panels.product.row_count
    if workspace.kernel.is_strided or not is_open(rows) or proves(2, rows):
        return False
    is_one_matrix = all(product.stage.shape[axis] == 1 for axis in product.batch)
    return len(product.depths) == 1 and panels.is_constant and is_one_matrix


def or_single_row(
    workspace: CpuWorkspace, nest: Nest, panels: Panels, launches: list[CpuLaunch]
) -> list[CpuLaunch]:
    """A layer's `launches`, and one that runs in their place if there is just one row."""
    rows = panels.product.row_count
    has_more = one_if_at_least(rows, 2)
    alone = _single_row(workspace, nest, panels).only_if(opaque(least(rows, 1) - has_more))
    return [*(each.only_if(has_more) for each in launches), alone]


def _single_row(workspace: CpuWorkspace, nest: Nest, panels: Panels) -> CpuLaunch:
    product, stage, lanes = panels.product, panels.product.stage, panels.lanes
    count, vectors = ceil_div(panels.breadth, panels.width), panels.width // lanes
    most = max(min(_MOST_STREAMS, count, workspace.target.vector_registers // 2 // vectors), 1)
    # The jobs are few, and an odd count of them would be shared out badly.
    streams = most - 1 if most == _MOST_STREAMS and ceil_div(count, most) % 2 else most
    # The sums pass through memory, so that the epilogue is emitted only once.
    sums = Array((streams * panels.width,), stage.outputs[0].dtype)
    workspace.reserve(sums, is_private=True)
    row: Position = (0,) * len(stage.shape)

    def emit(thread: CpuThread, _origin: Position, job: Idx) -> None:
        lane, first = thread.lane(lanes), job * streams * panels.width
        # The last job fills up with repeats of the last panel.
        numbers = [least(job * streams + i, count - 1) for i in range(streams)]
        starts = [panels.start(thread, (), row, opaque(each) * panels.width) for each in numbers]
        places = [start + i * lanes for start in starts for i in range(vectors)]

        def step(k: Position, totals: list[Number]) -> list[Number]:
            rights = (partial(place.load, k[0] * panels.width + lane) for place in places)
            return [
                thread.step(stage, row, k, [total], {product.right: right})[0]
                for right, total in zip(rights, totals, strict=True)
            ]

        zeros = thread.starts(stage, lanes) * len(places)
        with thread.mode.flushing(may_flush(workspace, nest)):
            for i, total in enumerate(fold_reduction(stage, product.depths, zeros, step)):
                thread.storage[sums].store((i * lanes + lane,), total)

        columns = Tiling.by_size(panels.breadth, lanes)
        with loop(opaque(least(columns.count - job * len(places), len(places)))) as vector:
            for column, width in columns.at(job * len(places) + vector):
                along = thread.lane(width)
                total = thread.storage[sums].load((column - first + along,))
                thread.finish(nest, replaced(row, product.column, column + along), [total])

    work = typical(product.depth) * streams * vectors * 4
    return CpuLaunch("single row", ceil_div(count, streams), work, emit)
