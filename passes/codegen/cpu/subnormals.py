"""Where subnormal floats may count as zero: inside products and convolutions, and nowhere else.

Many x86 processors take a hundred times as long to multiply one, and trained weights often hold
them. An op that is fused to a product must still see them.
"""

import numpy as np

from baton.passes.codegen.cpu.launch import CpuWorkspace
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.arithmetic import EXTREMES
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Array, Generic, Pad, Read, Stage
from baton.passes.codegen.kernels.statements import Apply, Constant, Load


def may_flush(workspace: CpuWorkspace, nest: Nest) -> bool:
    """Whether the nest's anchor is a sum of products, and computes nothing else on the way."""
    anchor = nest.anchor
    if not anchor or not anchor.combiner or anchor.combiner.name != "math.fma":
        return False
    others = [x for x in anchor.body.statements if isinstance(x, Apply) and x != anchor.combiner]
    return all(x.name == "arith.extf" for x in others) and may_flush_reads(workspace, anchor.reads)


def may_flush_reads(workspace: CpuWorkspace, reads: list[Read]) -> bool:
    """Whether these factors of a product may be read in the mode that flushes."""
    # Without the instruction, a float16 is widened by way of a subnormal float32.
    is_widened = any(read.array.dtype == np.float16 for read in reads)
    return workspace.flushes_subnormals and ("f16c" in workspace.target.features or not is_widened)


def are_only_moved(nest: Nest, reads: list[Read]) -> bool:
    """Whether these elements come from memory, so that reading them takes no arithmetic."""
    stages = [read.array.producer for read in reads if not nest.loads(read.array)]
    return all(
        stage and (stage.is_move or isinstance(stage, Pad)) and are_only_moved(nest, stage.reads)
        for stage in stages
    )


def may_have_subnormals(workspace: CpuWorkspace, array: Array) -> bool:
    constants = workspace.kernel.constants.get(array)
    return constants is None or any(map(_has_subnormals, constants))


def _has_subnormals(data: np.ndarray | float) -> bool:
    magnitudes = np.abs(np.asarray(data, np.float64))
    return bool(((magnitudes > 0) & (magnitudes < np.finfo(FLOAT32).smallest_normal)).any())


def only_clamps(stage: Stage, source: Array) -> bool:
    """Whether all between `source` and this stage only moves or clamps, as a ReLU does. The mode
    makes no difference to that, if `source` has no subnormals."""
    if source in stage.outputs:
        return True
    for each in stage.body.statements if isinstance(stage, Generic) else ():
        is_bound = isinstance(each, Constant) and not _has_subnormals(each.value)
        is_extreme = isinstance(each, Apply) and each.name in EXTREMES
        if not (is_bound or is_extreme or isinstance(each, Load)):
            return False
    producers = [read.array.producer for read in stage.reads]
    return all(each and only_clamps(each, source) for each in producers)
