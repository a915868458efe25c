"""A thread for each element, or for each vector of them. This can run any nest."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

from baton.passes.codegen.emit import Idx, Number, ceil_div, delinearize, less, when
from baton.passes.codegen.gpu.launch import GpuLaunch, GpuThread, GpuWorkspace, accesses, known
from baton.passes.codegen.gpu.memory import widest_vector
from baton.passes.codegen.gpu.threads import WARP
from baton.passes.codegen.kernels.nests import is_regular
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Generic, Procedure
from baton.passes.codegen.kernels.statements import Position
from baton.passes.codegen.kernels.sums import fold_reduction

# A window this small is unrolled, so that all its loads are under way at once.
_MOST_UNROLLED = 9


@dataclass(frozen=True)
class ElementwiseConfig:
    threads: int
    lanes: int


def default_elementwise(workspace: GpuWorkspace, nest: Nest) -> ElementwiseConfig:
    if not is_regular(nest.anchor or nest.root):
        return ElementwiseConfig(128, 1)
    size = math.prod(known(nest.shape))
    most = workspace.most_lanes(accesses(nest, delinearize(0, nest.shape)))
    lanes = widest_vector(size, most, lambda at: accesses(nest, delinearize(at, nest.shape)))
    return ElementwiseConfig(min(128, ceil_div(size // lanes, WARP) * WARP), lanes)


def elementwise(nest: Nest, config: ElementwiseConfig) -> GpuLaunch:
    def emit(thread: GpuThread, position: Idx) -> None:
        index = delinearize(position * config.lanes + thread.lane(config.lanes), nest.shape)
        sums = _reduce(thread, nest.anchor, index, config.lanes) if nest.anchor else []
        thread.finish(nest, index, sums)

    name = "window" if nest.anchor else "elementwise"
    count = math.prod(nest.shape) // config.lanes
    return one_thread_each(f"{name} x{config.lanes}", count, config.threads, emit)


def procedure(stage: Procedure) -> GpuLaunch:
    return one_thread_each("procedure", stage.jobs, WARP, lambda t, job: t.run_job(stage, job))


def one_thread_each(
    name: str, count: Idx, threads: int, job: Callable[[GpuThread, Idx], None]
) -> GpuLaunch:
    def emit(thread: GpuThread) -> None:
        position = thread.block * threads + thread.number
        with when(less(position, count)):
            job(thread, position)

    return GpuLaunch(name, ceil_div(count, threads), threads, emit)


def _reduce(thread: GpuThread, stage: Generic, index: Position, lanes: int) -> list[Number]:
    sums = thread.starts(stage, lanes)
    if not is_regular(stage) or math.prod(known(stage.extents)) > _MOST_UNROLLED:
        return fold_reduction(
            stage, stage.extents, sums, lambda k, s: thread.step(stage, index, k, s)
        )
    for inner in itertools.product(*map(range, known(stage.extents))):
        sums = thread.step(stage, index, inner, sums)
    return sums
