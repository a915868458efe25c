"""Scalar loops, which can run any stage: procedures, and shapes known only at run time."""

import math

from baton.passes.codegen.cpu.schedule import Phase, Task
from baton.passes.codegen.emit import Idx, delinearize, loops
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Procedure
from baton.passes.codegen.kernels.steps import For, Position, While
from baton.passes.codegen.kernels.sums import fold_reduction

_UNKNOWN_LOOP = 64


def _work(*extents: Idx) -> float:
    return math.prod(extent if isinstance(extent, int) else _UNKNOWN_LOOP for extent in extents)


def plain(nest: Nest) -> Phase:
    outer, inner, anchor = nest.shape[:-1], nest.shape[-1:], nest.anchor

    def emit(task: Task, _origin: Position, job: Idx) -> None:
        with loops(inner) as last:
            index = (*delinearize(job, outer), *last)
            sums = []
            if anchor:
                starts = task.starts(anchor, 1)
                sums = fold_reduction(
                    anchor, anchor.extents, starts, lambda k, s: task.step(anchor, index, k, s)
                )
            task.finish(nest, index, sums)

    return Phase(
        "scalar", math.prod(outer), 4 * _work(*inner, *(anchor.extents if anchor else ())), emit
    )


def procedure(stage: Procedure) -> Phase:
    steps = list(stage.body.walk())
    work = len(steps) * _UNKNOWN_LOOP ** min(sum(isinstance(s, For | While) for s in steps), 2)
    return Phase("procedure", stage.jobs, work, lambda task, _origin, job: task.run_job(stage, job))
