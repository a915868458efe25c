"""Loops as they are written, for procedures and for reductions over nothing."""

import math

from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread
from baton.passes.codegen.emit import Idx, delinearize, loops
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Procedure
from baton.passes.codegen.kernels.statements import For, Position, While
from baton.passes.codegen.kernels.sums import fold_reduction

_UNKNOWN_LOOP = 64


def _work(*extents: Idx) -> float:
    return math.prod(extent if isinstance(extent, int) else _UNKNOWN_LOOP for extent in extents)


def plain(nest: Nest) -> CpuLaunch:
    outer, inner, anchor = nest.shape[:-1], nest.shape[-1:], nest.anchor

    def emit(thread: CpuThread, _origin: Position, job: Idx) -> None:
        with loops(inner) as last:
            index = (*delinearize(job, outer), *last)
            sums = []
            if anchor:
                starts = thread.starts(anchor, 1)
                sums = fold_reduction(
                    anchor, anchor.extents, starts, lambda k, s: thread.step(anchor, index, k, s)
                )
            thread.finish(nest, index, sums)

    return CpuLaunch(
        "scalar", math.prod(outer), 4 * _work(*inner, *(anchor.extents if anchor else ())), emit
    )


def procedure(stage: Procedure) -> CpuLaunch:
    steps = list(stage.body.walk())
    work = len(steps) * _UNKNOWN_LOOP ** min(sum(isinstance(s, For | While) for s in steps), 2)

    def emit(thread: CpuThread, _origin: Position, job: Idx) -> None:
        thread.run_job(stage, job, thread.machine.target.vector_bytes // FLOAT32.itemsize)

    return CpuLaunch("procedure", stage.jobs, work, emit)
