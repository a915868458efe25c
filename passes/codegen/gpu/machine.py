"""The supported GPUs, and their replacements for arithmetic ops that are slow or missing."""

from collections.abc import Callable, Sequence

from baton.errors import OptionError
from baton.ir.target import Target
from baton.passes.codegen.emit import Number, Operand, call, fma, maximum
from baton.passes.codegen.emit.numbers import FLOAT32, unify
from baton.passes.codegen.gpu.functions import Libdevice
from baton.passes.codegen.kernels.arithmetic import (
    EXTREMES,
    Arithmetic,
    call_by_lane,
    extreme_by_selects,
)
from baton.passes.codegen.kernels.generated_module import GeneratedModule
from baton.passes.codegen.kernels.statements import Apply

CUDA = Target.parse("cuda -arch=sm_80")

# The architectures that this LLVM knows, each with the multiprocessors of a common GPU: the T4,
# A100, A10, Orin, RTX 4090 and H100. Code for one runs on all that are newer.
_PROCESSORS = {75: 40, 80: 108, 86: 72, 87: 16, 89: 128, 90: 132}

# Upstream's lowering calls libdevice for the other functions, but leaves these.
_NOT_LOWERED = {
    f"math.{name}" for name in ("acos", "acosh", "asin", "asinh", "atanh", "cosh", "sinh")
}


def capability_of(target: Target) -> int:
    """The compute capability that the PTX asks for, such as 80."""
    if target.kind != "cuda":
        raise OptionError(f"the GPU back end needs a cuda target, not {target}")
    wanted = int(target.cpu.removeprefix("sm_").removesuffix("a"))
    if wanted < min(_PROCESSORS):
        raise OptionError(f"the oldest architecture is sm_{min(_PROCESSORS)}, not {target.cpu}")
    return max(known for known in _PROCESSORS if known <= wanted)


def processors_of(target: Target) -> int:
    """How many multiprocessors the cost models assume. It only steers tiles and block sizes."""
    return _PROCESSORS[capability_of(target)]


class GpuMachine(Arithmetic):
    def __init__(
        self,
        target: Target,
        generated: GeneratedModule,
        libdevice: Libdevice,
        fail: Callable[[int], None],
    ) -> None:
        super().__init__(generated, fail)
        self.libdevice = libdevice
        self.has_extremes = capability_of(target) >= 80

    def multiply_add(self, left: Operand, right: Operand, addend: Operand) -> Number:
        a, b, c = unify(left, right, addend)
        # The lowering would take a `math.fma` of vectors apart, into a call for each lane.
        return call("vector.fma", a, b, c) if a.lanes > 1 and a.dtype == FLOAT32 else fma(a, b, c)

    def maximum(self, a: Number, b: Number) -> Number:
        return maximum(a, b) if self.has_extremes else extreme_by_selects(">", a, b)

    def substitute(self, statement: Apply, operands: Sequence[Number]) -> Number | None:
        if statement.name in EXTREMES and not (self.has_extremes and statement.dtype == FLOAT32):
            return extreme_by_selects(EXTREMES[statement.name], *operands)
        if statement.name in _NOT_LOWERED:
            return call_by_lane(self.libdevice.call, statement.name, operands)
        return None
