"""Decides which of a kernel's arrays go to memory. Each that does gets a loop nest.

An array is computed inside its reader if that repeats no real work. A reduction runs inside the
nest of its one elementwise reader, so that its sums go from registers straight to the epilogue.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from baton.ir.index import Idx, delinearize, linearize, stride_along, typical
from baton.passes.codegen.kernels.stages import (
    Array,
    Generic,
    Kernel,
    Pad,
    Read,
    Reshape,
    Stage,
    indices_of,
    is_reduction,
)
from baton.passes.codegen.kernels.statements import Apply, Constant, Load, Position, ToIndex

# Limits on fusion: evaluation recurses along a chain of stages, and repeats one for each read.
_LONGEST_CHAIN = 48
_MOST_READS = 8
_REPEATS = 4

_CHEAP = ("arith.add", "arith.sub", "arith.mul", "arith.neg", "arith.ext", "arith.max", "arith.min")


@dataclass(eq=False)
class Nest:
    """A loop nest, which computes the stage `root` and stores its outputs.

    `anchor` is the nest's reduction, if it has one: `root` itself, or a stage whose epilogue is
    `root`. `reads` are its loads from memory, in terms of `root.symbols` and `anchor.inner`.
    """

    root: Stage
    anchor: Generic | None = None
    reads: list[Read] = field(default_factory=list)

    @property
    def shape(self) -> Position:
        """The extents of the nest's parallel loops."""
        return (self.anchor or self.root).shape

    def root_index(self, index: Position) -> Position:
        """Converts an index of the parallel loops to one of the root's output."""
        return _reshaped(index, self.shape, self.root.shape)

    def loads(self, array: Array) -> bool:
        """Whether the nest reads `array` from memory, and does not compute it."""
        return any(read.array is array for read in self.reads)

    def stages(self) -> list[Stage]:
        """The root, and the stages that are computed inside it."""
        found, pending = {self.root: None}, [self.root]
        while pending:
            for array in (read.array for read in pending.pop().reads):
                if (stage := array.producer) and stage not in found and not self.loads(array):
                    found[stage] = None
                    pending.append(stage)
        return list(found)


@dataclass(frozen=True)
class Launch:
    """One parallel loop of a kernel: its template's name and configs, and the nests it works on."""

    name: str
    configs: Sequence[object] = field(default=(), kw_only=True)
    nests: Sequence[Nest] = field(default=(), kw_only=True)
    products_per_lane: int = field(default=1, kw_only=True)
    """How many products an instruction adds to a lane: more than one for narrow integers."""


@dataclass(frozen=True)
class _Use:
    """A read of an array by a nest, through a chain of `depth` stages that are computed in it."""

    nest: Nest
    read: Read
    is_in_anchor: bool
    depth: int = field(compare=False)

    @property
    def count(self) -> float:
        extents = self.nest.anchor.extents if self.nest.anchor and self.is_in_anchor else ()
        return _most(math.prod((*self.nest.root.shape, *extents)))


def _most(extent: Idx) -> float:
    """A typical count of iterations, in which each open size is at least `_REPEATS`.

    A size of 1 would hide how often work repeats.
    """
    return typical(extent, at_least=_REPEATS)


def _reshaped(index: Position, old: Position, new: Position) -> Position:
    return index if old == new else delinearize(linearize(index, old), new)


def without_reshapes(array: Array) -> Array:
    while isinstance(array.producer, Reshape):
        array = array.producer.source
    return array


def through_moves(read: Read, stop: Callable[[Array], bool] = lambda array: False) -> Read:
    """Traces a read back through reshapes, transposes and slices to the array behind them."""
    while (stage := read.array.producer) and stage.is_move and not stop(read.array):
        inner = stage.reads[0].at(stage.bind(read.index))
        read = Read(inner.array, inner.index, read.is_certain)
    return read


def place(kernel: Kernel, must_store: Callable[[Generic], set[Array]]) -> list[Nest]:
    """The nests, in the order in which they run.

    `must_store` names the arrays that a reduction's schedule needs in memory. Afterwards, each of
    `kernel.results` is the output of a nest's root, though perhaps in another shape.
    """
    results: list[Array] = []
    for result in map(without_reshapes, kernel.results):
        if not result.producer or result in results:
            kernel.stages.append(Generic.copy_of(result))
            result = kernel.stages[-1].outputs[0]
        results.append(result)
    kernel.results = results

    stored = set(results)
    uses: dict[Array, dict[_Use, None]] = {}
    nests: list[Nest] = []
    for stage in reversed(kernel.stages):
        own = [use for output in stage.outputs for use in uses.get(output, ())]
        if not own and stored.isdisjoint(stage.outputs):
            continue
        if stored.isdisjoint(stage.outputs) and _can_inline(stage, own):
            places = [(use, use.read.index) for use in own]
        else:
            for use in own:
                use.nest.reads.append(use.read)
            nests.append(Nest(stage))
            whole = indices_of(stage.symbols)
            places = [(_Use(nests[-1], Read(stage.outputs[0], whole), False, 0), whole)]
        if isinstance(stage, Generic) and stage.extents:
            places[0][0].nest.anchor = stage
            stored |= must_store(stage)
        for use, index in places:
            for read in stage.reads:
                inner = read.at(stage.bind(index))
                inner = Read(inner.array, inner.index, inner.is_certain and use.read.is_certain)
                is_in_anchor = use.is_in_anchor or is_reduction(stage)
                uses.setdefault(read.array, {})[
                    _Use(use.nest, inner, is_in_anchor, use.depth + 1)
                ] = None

    for array, own_uses in uses.items():
        if not array.producer:
            for use in own_uses:
                use.nest.reads.append(use.read)
    return nests[::-1]


def _can_inline(stage: Stage, uses: list[_Use]) -> bool:
    """Whether to compute the stage where it is read, and not store it."""
    if len(stage.outputs) > 1 or len(uses) > _MOST_READS:
        return False
    if max(use.depth for use in uses) > _LONGEST_CHAIN:
        return False
    if is_reduction(stage):
        return len(uses) == 1 and _is_epilogue(uses[0])
    if isinstance(stage, Reshape | Pad):
        return True
    if stage.is_move:
        return not _gathers_repeatedly(stage, uses)
    if not isinstance(stage, Generic):
        return False
    if not all(read.is_certain for read in stage.reads) and any(map(_is_across, uses)):
        # Its branches would be taken one lane at a time.
        return False
    if len(uses) > 1 and any(isinstance(statement, ToIndex) for statement in stage.body.walk()):
        # Its reads would look alike from every use, so a chain of such stages could grow unseen.
        return False
    if sum(use.count for use in uses) <= _most(stage.outputs[0].size):
        return True
    is_broadcast = len(uses) == 1 and not uses[0].is_in_anchor
    return is_broadcast and _is_cheap(stage)


def _gathers_repeatedly(stage: Stage, uses: list[_Use]) -> bool:
    """Whether a transposing stage is read so often that it should be stored.

    Reads by a matrix product do not count, since that handles any layout, and nor do those of one
    element for a whole vector. Reads by a padded window do.
    """
    long = [symbol for symbol in stage.symbols if symbol.high > 0]
    if not long or stride_along(stage.reads[0].offset, long[-1]) in (0, 1):
        return False
    readers = [use for use in uses if not use.is_in_anchor or not use.read.is_certain]
    readers = [use for use in readers if use.is_in_anchor or _last_stride(use) != 0]
    return sum(use.count for use in readers) >= _REPEATS * _most(stage.outputs[0].size)


def _last_stride(use: _Use) -> int | None:
    """The read's stride along its nest's last long axis."""
    long = [symbol for symbol in use.nest.root.symbols if symbol.high > 0]
    return stride_along(use.read.offset, long[-1]) if long else 0


def _is_across(use: _Use) -> bool:
    """Whether the read is strided, not contiguous or broadcast, along the nest's last axis."""
    return _last_stride(use) not in (0, 1, None)


def _is_epilogue(use: _Use) -> bool:
    """Whether the nest reads a reduction's result in order, and so can be its epilogue."""
    root = use.nest.root
    if use.nest.anchor or not use.read.is_certain or root.outputs[0].size != use.read.array.size:
        return False
    return use.read.offset == linearize(indices_of(root.symbols), root.shape)


def _is_cheap(stage: Generic) -> bool:
    return all(
        statement.name.startswith(_CHEAP)
        if isinstance(statement, Apply)
        else isinstance(statement, Constant | Load)
        for statement in stage.body.statements
    ) and not any(is_reduction(without_reshapes(read.array).producer) for read in stage.reads)
