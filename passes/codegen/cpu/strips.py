"""Runs several nests strip by strip, so that what passes between them stays in the cache.

An axis of the last nest is shared if each element along it needs only the matching element of
every nest before. A softmax shares all its axes but one; attention shares heads and queries.
"""

import itertools
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from baton.ir.index import Size, ceil_div, is_open, least, symbols_of, typical
from baton.passes.codegen.cpu.elementwise import has_narrow_rows
from baton.passes.codegen.cpu.knobs import strip_knobs
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.registers import usual_panel
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.emit import Idx, bounds, delinearize, loop
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.axes import Axes, last_long_axis, trace_axis
from baton.passes.codegen.kernels.placement import Nest, through_moves
from baton.passes.codegen.kernels.pointers import Memory
from baton.passes.codegen.kernels.product import match_product
from baton.passes.codegen.kernels.stages import Array, Procedure
from baton.passes.codegen.kernels.statements import Position

# With fewer strips than this, threads would go idle unless there is little to do anyway.
_FEWEST_STRIPS = 8
_LITTLE = 1 << 14

# How many rows of a product make it worth loading its right operand.
_PRODUCT_ROWS = 48


@dataclass(frozen=True)
class StripsConfig:
    rows: int | None
    """About how many of a product's rows a strip has. With None, the nests run one by one."""


@dataclass(frozen=True)
class Strips:
    """Nests that run strip by strip, their shared axes, and how each of those is cut."""

    nests: Sequence[Nest]
    axes: Sequence[Axes]
    tilings: Sequence[Tiling]

    def extents(self, nest: Nest, sizes: Sequence[Idx]) -> list[Idx]:
        extents = _extents(nest)
        for axis, size in zip(self.axes, sizes, strict=True):
            extents[axis[nest]] = size
        return extents

    @property
    def largest(self) -> list[int]:
        return [tiling.largest for tiling in self.tilings]


def _extents(nest: Nest) -> list[Idx]:
    return list(nest.root.shape)


def _tiling(extent: Idx, size: int) -> Tiling:
    """Cuts an extent into strips. If the last one's size is open, all share its code."""
    if isinstance(extent % size, int):
        return Tiling.by_size(extent, size)
    return Tiling(((ceil_div(extent, size), Size("?", 1, size, hint=size).index),), extent)


def find_strips(
    workspace: CpuWorkspace, nests: Sequence[Nest], rows: int = _PRODUCT_ROWS
) -> Strips | None:
    """How to run all of `nests` in strips, or None if that is impossible or would not pay."""
    if any(output in workspace.kernel.results for n in nests[:-1] for output in n.root.outputs):
        return None
    if any(isinstance(nest.root, Procedure) or nest.shape != nest.root.shape for nest in nests):
        return None
    shape = _extents(nests[-1])
    traced = (trace_axis(nests, axis) for axis, extent in enumerate(shape) if extent != 1)
    axes = [axis for axis in traced if axis]
    if not axes:
        return None

    sizes = _sizes(workspace, nests, axes, rows)
    tilings = [_tiling(shape[a[nests[-1]]], size) for a, size in zip(axes, sizes, strict=True)]
    strips = Strips(nests, axes, tilings)
    held = sum(
        math.prod(strips.extents(nest, strips.largest)) * output.dtype.itemsize
        for nest in nests[:-1]
        for output in nest.root.outputs
    )
    # The threads' memory is set up before the run.
    if is_open(held) and not workspace.kernel.is_measured:
        return None
    count = typical(math.prod(tiling.count for tiling in tilings))
    products = [
        product for nest in nests if nest.anchor and (product := match_product(nest.anchor))
    ]
    if count < _FEWEST_STRIPS and (products or typical(math.prod(shape)) > _LITTLE):
        return None
    # Every strip reads all the weights, so they must stay in the cache too.
    weights = [array for p in products if (array := through_moves(p.right).array).is_constant]
    needed = typical(held) + sum(array.typical_bytes for array in weights)
    return strips if needed <= workspace.target.cache_bytes(2) else None


def tuned_strips(workspace: CpuWorkspace, strips: Strips) -> Strips | None:
    """The strips that a tuner chose for the same nests, or None if it chose to have none."""
    if not any(nest.anchor and match_product(nest.anchor) for nest in strips.nests):
        return strips
    default = StripsConfig(_PRODUCT_ROWS)
    config = workspace.chooser.choose(default, partial(strip_knobs, strips.nests))
    if config == default:
        return strips
    return find_strips(workspace, strips.nests, config.rows) if config.rows else None


def _vector_axes(nest: Nest, lanes: int) -> set[int]:
    """The last long axis, and the one before it too if vectors may run down narrow rows."""
    shape = _extents(nest)
    last = last_long_axis(shape)
    is_narrow = not nest.anchor and last > 0 and has_narrow_rows(shape, shape[last], lanes)
    return {last, last_long_axis(shape[:last])} if is_narrow else {last}


def _sizes(
    workspace: CpuWorkspace, nests: Sequence[Nest], axes: Sequence[Axes], wanted: int
) -> list[int]:
    """A strip's extent along each shared axis: 1, unless vectors or a product's rows need more."""
    lanes = workspace.lanes(nests[-1].root.outputs[0].dtype)
    products = {n: p for n in nests if n.anchor and (p := match_product(n.anchor))}
    counts = {nest: typical(math.prod(_extents(nest)), at_least=2) for nest in nests}
    large = [nest for nest in nests if nest in products or counts[nest] == max(counts.values())]

    sizes, rows = [], 1
    for axis in reversed(axes):
        extent = int(min(bounds(_extents(nests[-1])[axis[nests[-1]]])[1], sys.maxsize))
        if any(axis[nest] in _vector_axes(nest, lanes) for nest in large):
            size = lanes * (usual_panel(workspace.target) if products else 4)
        elif any(axis[nest] in product.rows for nest, product in products.items()):
            size = max(wanted // rows, 1)
            size = extent if extent < 3 * size else size
            rows *= min(size, extent)
        else:
            size = 1
        sizes.append(min(size, extent))
    return sizes[::-1]


def _roomy_axis(workspace: CpuWorkspace, strips: Strips, nest: Nest) -> int | None:
    """The last axis of the nest's box, if strips cut that into pieces of whole vectors."""
    last, lanes = last_long_axis(_extents(nest)), workspace.lanes(FLOAT32)
    cuts = zip(strips.axes, strips.tilings, strict=True)
    is_roomy = any(axis[nest] == last and tiling.largest % lanes == 0 for axis, tiling in cuts)
    return last if is_roomy else None


def strip_launch(
    workspace: CpuWorkspace,
    strips: Strips,
    schedule: Callable[[Nest, Sequence[Idx]], list[CpuLaunch]],
) -> CpuLaunch:
    """One launch whose jobs are strips. `schedule` gives a nest's launches for one strip."""
    held = {
        output: workspace.reserve(
            Array(tuple(strips.extents(nest, strips.largest)), output.dtype), is_private=True
        )
        for nest in strips.nests
        for output in nest.root.outputs
        if output not in workspace.kernel.results
    }
    variants = {
        sizes: {nest: schedule(nest, strips.extents(nest, sizes)) for nest in strips.nests}
        for sizes in itertools.product(*([size for _, size in t.runs] for t in strips.tilings))
    }

    def emit_strip(thread: CpuThread, starts: Sequence[Idx], sizes: tuple[Idx, ...]) -> None:
        for nest, launches in variants[sizes].items():
            origin: list[Idx] = [0] * len(nest.shape)
            for axis, start in zip(strips.axes, starts, strict=True):
                origin[axis[nest]] = start
            for output in held.keys() & nest.root.outputs:
                box = held[output]
                thread.storage[output] = Memory(
                    thread.pointers[box], box.shape, origin, _roomy_axis(workspace, strips, nest)
                )
            for launch in launches:
                with loop(launch.jobs) as job:
                    launch.emit(thread, tuple(origin), job)

    def emit(thread: CpuThread, _origin: Position, job: Idx) -> None:
        tiles = delinearize(job, [tiling.count for tiling in strips.tilings])

        def descend(starts: tuple[Idx, ...], sizes: tuple[Idx, ...]) -> None:
            if len(sizes) == len(tiles):
                emit_strip(thread, starts, sizes)
                return
            tiling, tile = strips.tilings[len(sizes)], tiles[len(sizes)]
            if tiling.end is not None:
                ((_, size),), start = tiling.runs, tile * tiling.largest
                (length,) = symbols_of(size)
                length.emit = partial(index_value, least(tiling.end - start, tiling.largest))
                descend((*starts, start), (*sizes, size))
                return
            for start, size in tiling.at(tile):
                descend((*starts, start), (*sizes, size))

        descend((), ())

    launches = [launch for each in next(iter(variants.values())).values() for launch in each]
    work = sum(typical(launch.jobs) * launch.work for launch in launches)
    name = " + ".join(dict.fromkeys(launch.name for launch in launches))
    jobs = math.prod(tiling.count for tiling in strips.tilings)
    configs = [f"strips of {strips.largest}", *(each for x in launches for each in x.configs)]
    whole = CpuLaunch(f"strips({name})", jobs, work, emit, configs=configs, nests=strips.nests)
    return replace(whole, products_per_lane=max(each.products_per_lane for each in launches))
