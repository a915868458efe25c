"""Picks a template for each loop nest of a kernel."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from baton.passes.codegen.emit import Number
from baton.passes.codegen.gpu.attention import attending, gather_attention
from baton.passes.codegen.gpu.elementwise import elementwise, procedure
from baton.passes.codegen.gpu.knobs import (
    attention_config,
    elementwise_config,
    matmul_config,
    rows_config,
)
from baton.passes.codegen.gpu.launch import GpuLaunch, GpuThread, GpuWorkspace
from baton.passes.codegen.gpu.matmul import Matmul, tiled_product
from baton.passes.codegen.gpu.rows import by_rows, find_rows
from baton.passes.codegen.gpu.transposes import find_crossing_axis, transposing
from baton.passes.codegen.kernels.attention import Attention
from baton.passes.codegen.kernels.nests import is_regular
from baton.passes.codegen.kernels.placement import Nest, place, through_moves, without_reshapes
from baton.passes.codegen.kernels.stages import Array, Generic, Pad, Procedure, Read, indices_of
from baton.passes.codegen.kernels.statements import Position

_MOST_FUSED_NESTS = 12

# Fused nests are computed inside each other, and evaluation recurses along their stages.
_MOST_FUSED_STAGES = 64


def choose_launches(workspace: GpuWorkspace) -> tuple[list[Nest], list[GpuLaunch]]:
    """The kernel's nests, and the launches that run them, in order."""
    gather_attention(workspace.kernel)
    nests = place(workspace.kernel, _needs_in_memory)
    launches: list[GpuLaunch] = []
    first = 0
    while first < len(nests):
        count, more = _next_launches(workspace, nests[first:])
        launches += [replace(launch, nests=nests[first : first + count]) for launch in more]
        first += count
        for output in nests[first - 1].root.outputs:
            if output not in workspace.kernel.results:
                workspace.reserve(output)
    return nests, launches


def _needs_in_memory(stage: Generic) -> set[Array]:
    """The operands of a tiled stage that must be stored, or each tile would recompute them."""
    if isinstance(stage, Attention):
        factors = stage.factors
    else:
        factors = stage.reads if tiled_product(stage) else []
    arrays = {through_moves(read).array for read in factors}
    return {
        without_reshapes(a.producer.source) if isinstance(a.producer, Pad) else a for a in arrays
    }


def _is_tiled(nest: Nest) -> bool:
    return isinstance(nest.anchor, Attention) or tiled_product(nest.anchor) is not None


def _next_launches(workspace: GpuWorkspace, nests: Sequence[Nest]) -> tuple[int, list[GpuLaunch]]:
    """How many of the first nests run together, and the launches that run them."""
    nest = nests[0]
    if isinstance(nest.root, Procedure):
        return 1, [procedure(nest.root)]
    if 0 in nest.shape:
        return 1, []
    if _is_tiled(nest):
        launches = _tiled(workspace, nest)
        if _are_private(workspace, nests, 2) and (read := _reordering_read(*nests[:2])):
            return 2, [*launches[:-1], _forwarding(launches[-1], nests[1], read)]
        return 1, launches
    most = _MOST_FUSED_NESTS if len(workspace.kernel.stages) <= _MOST_FUSED_STAGES else 1
    for count in range(min(len(nests), most), 0, -1):
        is_possible = not any(map(_is_tiled, nests[:count])) and _are_private(
            workspace, nests, count
        )
        if is_possible and (rows := find_rows(workspace, nests[:count])):
            teams = rows_config(workspace, rows)
            return count, [replace(by_rows(workspace, rows, teams), configs=[teams])]
    if is_regular(nest.root) and (axis := find_crossing_axis(nest)) is not None:
        return 1, [transposing(nest, axis)]
    config = elementwise_config(workspace, nest)
    return 1, [replace(elementwise(nest, config), configs=[config])]


def _tiled(workspace: GpuWorkspace, nest: Nest) -> list[GpuLaunch]:
    if isinstance(nest.anchor, Attention):
        queries = attention_config(workspace, nest.anchor)
        return [replace(attending(workspace, nest, nest.anchor, queries), configs=[queries])]
    product = tiled_product(nest.anchor)
    assert product
    config = matmul_config(workspace, product)
    first, *rest = Matmul(workspace, nest, product, config).launches
    return [replace(first, configs=[config]), *rest]


def _are_private(workspace: GpuWorkspace, nests: Sequence[Nest], count: int) -> bool:
    """Whether the first `count - 1` nests' results are used only within the first `count`."""
    needed = {*workspace.kernel.results, *(r.array for nest in nests[count:] for r in nest.reads)}
    inner = (output for nest in nests[: count - 1] for output in nest.root.outputs)
    return count <= len(nests) and needed.isdisjoint(inner)


def _reordering_read(producer: Nest, reader: Nest) -> Read | None:
    """The reader's one read of the producer, if that only reorders the leading axes."""
    (array,), root = producer.root.outputs, reader.root
    reads = {read for read in reader.reads if read.array is array}
    if reader.anchor or not isinstance(root, Generic) or not is_regular(root) or len(reads) != 1:
        return None
    (read,), index = reads, indices_of(root.symbols)
    long = [along for along in read.index if along != 0]
    is_whole = root.outputs[0].size == array.size and len(root.outputs) == 1
    reorders = long and Counter(long) == Counter(along for along in index if along != 0)
    keeps_last = reorders and long[-1] == [along for along in index if along != 0][-1]
    return read if read.is_certain and is_whole and keeps_last else None


@dataclass(frozen=True)
class _Forwarded:
    """A stand-in for storage, which passes each stored element straight to the reading nest."""

    thread: GpuThread
    reader: Nest
    read: Read

    def load(self, index: Position) -> Number:
        raise AssertionError("only the reader reads this array, and it is supplied")

    def store(self, index: Position, element: Number) -> None:
        along = dict(zip(self.read.index, index, strict=True))
        own = tuple(0 if i == 0 else along[i] for i in indices_of(self.reader.root.symbols))
        with self.thread.supplying({self.read.array: lambda: element}):
            self.thread.finish(self.reader, own)


def _forwarding(launch: GpuLaunch, reader: Nest, read: Read) -> GpuLaunch:
    def emit(thread: GpuThread) -> None:
        thread.storage[read.array] = _Forwarded(thread, reader, read)
        launch.emit(thread)

    return replace(launch, emit=emit)
