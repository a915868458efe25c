"""Analyses how a nest's reads move along its axes."""

from collections.abc import Sequence

from baton.ir.index import Counter, Symbol, open_stride_along, stride_along, symbols_of
from baton.passes.codegen.emit import Idx, delinearize
from baton.passes.codegen.kernels.placement import Nest
from baton.passes.codegen.kernels.stages import Generic, Read
from baton.passes.codegen.kernels.statements import Position

type Axes = dict[Nest, int]  # one shared axis, as it is numbered in each nest


def strides_along(reads: Sequence[Read], symbol: Symbol) -> list[int | None]:
    """Each read's stride along `symbol`, in elements, or None where that is not a constant."""
    return [stride_along(read.offset, symbol) for read in reads]


def merged_axes(
    reads: Sequence[Read], symbols: Sequence[Counter], extents: Sequence[Idx]
) -> list[list[int]]:
    """Groups the axes longer than 1 into runs that every read can treat as a single axis."""
    runs: list[list[int]] = []
    for axis in (axis for axis, extent in enumerate(extents) if extent != 1):
        is_whole = extents[axis] == symbols[axis].extent
        if runs and is_whole and all(read.is_certain for read in reads):
            outer, inner = (
                [open_stride_along(read.offset, symbols[a]) for read in reads]
                for a in (runs[-1][-1], axis)
            )
            if all(
                b is not None and a == b * extents[axis] for a, b in zip(outer, inner, strict=True)
            ):
                runs[-1].append(axis)
                continue
        runs.append([axis])
    return runs


def unmerged(
    runs: Sequence[Sequence[int]], extents: Sequence[Idx], index: Sequence[Idx]
) -> Position:
    """Converts an index over the runs of `merged_axes` back to one over the original axes."""
    whole: list[Idx] = [0] * len(extents)
    for run, position in zip(runs, index, strict=True):
        for axis, along in zip(run, delinearize(position, [extents[a] for a in run]), strict=True):
            whole[axis] = along
    return tuple(whole)


def last_long_axis(extents: Sequence[Idx]) -> int:
    """The axis that vectors run along: the last one of more than one element."""
    return max(
        (axis for axis, extent in enumerate(extents) if extent != 1), default=len(extents) - 1
    )


def replaced(index: Sequence[Idx], axis: int, along: Idx) -> Position:
    return (*index[:axis], along, *index[axis + 1 :])


def inner_reads(nest: Nest, anchor: Generic) -> list[Read]:
    """The nest's reads that move along the anchor's reduction."""
    return [r for r in nest.reads if any(strides_along([r], s) != [0] for s in anchor.inner)]


def trace_axis(nests: Sequence[Nest], axis: int) -> Axes | None:
    """The axis of each nest that corresponds to `axis` of the last; None if one has none."""
    owners = {output: nest for nest in nests for output in nest.root.outputs}
    found = {nests[-1]: axis}
    for nest in reversed(nests):
        if nest not in found:
            return None
        symbol = nest.root.symbols[found[nest]]
        for read in (read for read in nest.reads if read.array in owners):
            places = [i for i, along in enumerate(read.index) if symbol in symbols_of(along)]
            if len(places) != 1 or read.index[places[0]] != symbol.index:
                return None
            is_same = found.setdefault(owners[read.array], places[0]) == places[0]
            if not is_same or read.array.shape[places[0]] != symbol.extent:
                return None
    return found
