"""A product's right operand, stored as narrow panels in the order in which a tile reads it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from baton.ir.index import is_open, typical
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.cpu.transposes import SIDE, turned
from baton.passes.codegen.emit import Idx, Number, ceil_div, delinearize, linearize, loop
from baton.passes.codegen.emit.numbers import FLOAT32
from baton.passes.codegen.kernels.axes import replaced, strides_along
from baton.passes.codegen.kernels.halves import widen
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.product import Product, gather
from baton.passes.codegen.kernels.stages import Array, Read
from baton.passes.codegen.kernels.statements import Position

# Jobs that pack a large operand go along a few of its rows at a time, which memory serves best.
_STEPS_ACROSS_ROWS = 16
_MOST_STEPS_OF_A_JOB = 2048


class Panels:
    """A packed operand, as [batch..., panel, step, column].

    `launches` pack it at run time, unless it is constant. `source` is the read that gives its
    elements, and `extents` is the shape of the part of the result that it serves.
    """

    def __init__(
        self,
        workspace: CpuWorkspace,
        product: Product,
        source: Read,
        extents: Sequence[Idx],
        width: int,
        is_private: bool,
    ) -> None:
        self.product, self.width = product, width
        self.size = self.steps * width
        self.lanes = workspace.lanes(product.stage.outputs[0].dtype)
        self.breadth: Any = extents[product.column]
        self.is_constant = is_packable(product, source, extents)
        batch = [(product.stage.shape if self.is_constant else extents)[a] for a in product.batch]
        shape = (*batch, ceil_div(self.breadth, width), self.steps, width)
        if self.is_constant:
            pack = partial(self._pack, source)
            self.array = workspace.prepare(shape, self.dtype, source.array, pack, product.stage)
            self.launches = []
        else:
            array = Array(shape, self.dtype)
            self.array = workspace.reserve(array, is_private=is_private)
            self.launches = [self._packing(workspace, source)]

    @property
    def steps(self) -> Any:
        return self.product.depth

    @property
    def dtype(self) -> np.dtype:
        return self.product.right.array.dtype

    def start(self, thread: CpuThread, origin: Position, index: Position, column: Idx) -> Pointer:
        """The address of the panel that starts at `column`, for the result at `index`."""
        index = shifted(origin, index) if self.is_constant else index
        position = (*(index[axis] for axis in self.product.batch), column // self.width, 0, 0)
        return thread.pointers[self.array] + linearize(position, self.array.shape)

    def matrices(self, source: Read, data: np.ndarray) -> np.ndarray:
        """A constant operand as [batch..., step..., column]."""
        stage = self.product.stage
        batch = [stage.symbols[axis] for axis in self.product.batch]
        return gather(data, source, [*batch, *stage.inner, stage.symbols[self.product.column]])

    def element(self, thread: CpuThread, index: Position, step: Idx) -> Number:
        """Emits the element that a panel holds at `step`, for the result at `index`."""
        return _right_element(self.product, thread, index, step)

    def _pack(self, source: Read, data: np.ndarray) -> np.ndarray:
        return in_panels(self.matrices(source, data), self.width, len(self.product.batch))

    def _packing(self, workspace: CpuWorkspace, source: Read) -> CpuLaunch:
        product, stage = self.product, self.product.stage
        *batch_shape, panels, _, _ = self.array.shape
        is_far = source.array.typical_bytes > workspace.target.cache_bytes(2)
        is_turned = _runs_along_depth(product) and self.steps == product.depth
        most = _STEPS_ACROSS_ROWS if is_far and not is_turned else _MOST_STEPS_OF_A_JOB
        pieces = Tiling.by_size(self.steps, most) if is_far else Tiling.of((1, self.steps))

        def emit(thread: CpuThread, origin: Position, job: Idx) -> None:
            *batch, piece, panel = delinearize(job, [*batch_shape, pieces.count, panels])
            along_batch = dict(zip(product.batch, batch, strict=True))
            index = shifted(origin, [along_batch.get(axis, 0) for axis in range(len(stage.shape))])
            start = thread.pointers[self.array] + linearize((*batch, panel, 0, 0), self.array.shape)
            copier = _Copier(thread, product, self.element, self.width, self.lanes, is_turned)
            for column, size in Tiling.by_size(self.breadth, self.width).at(panel):
                for first, count in pieces.at(piece):
                    copier.copy(start, index, column, size, first, count)

        jobs = math.prod(batch_shape) * pieces.count * panels
        work = typical(self.size) / max(typical(pieces.count), 1)
        return CpuLaunch("packing", jobs, work, emit)


class OwnPanel:
    """A job's own copy of some steps of the panels of one tile, in this `shape`.

    It is widened from `halves`, which are panels of half floats, or else packed from the operand.
    """

    def __init__(
        self,
        workspace: CpuWorkspace,
        product: Product,
        halves: Panels | None,
        shape: tuple[int, int, int],
    ) -> None:
        self._product, self._halves = product, halves
        self._lanes = workspace.lanes(product.stage.outputs[0].dtype)
        self.width, self.size = shape[2], shape[1] * shape[2]
        array = Array(shape, FLOAT32 if halves else product.right.array.dtype)
        self._array = workspace.reserve(array, is_private=True)

    def fill(
        self, thread: CpuThread, index: Position, column: Idx, breadth: Idx, first: Idx, count: Idx
    ) -> Pointer:
        """Copies `count` steps from `first` on. Gives the address that step 0 would have."""
        start = thread.pointers[self._array] + -first * self.width
        for offset, size in Tiling.by_size(breadth, self.width).each():
            panel = start + offset // self.width * self.size
            if self._halves:
                source = self._halves.start(thread, (), index, column + offset)
                self._widen(thread, source + first * self.width, panel + first * self.width, count)
            else:
                element = partial(_right_element, self._product)
                is_turned = _runs_along_depth(self._product)
                copier = _Copier(thread, self._product, element, self.width, self._lanes, is_turned)
                copier.copy(panel, index, column + offset, size, first, count)
        return start

    def _widen(self, thread: CpuThread, source: Pointer, destination: Pointer, steps: Idx) -> None:
        with loop(steps * (self.width // self._lanes)) as i:
            place = i * self._lanes + thread.lane(self._lanes)
            vector = widen(source.load(place), source.dtype, thread.machine.converts_halves)
            destination.store(place, vector)


def _right_element(product: Product, thread: CpuThread, index: Position, step: Idx) -> Number:
    read = product.right.at(product.stage.bind_step(index, delinearize(step, product.depths)))
    return thread.read(read.array, read.index)


def _runs_along_depth(product: Product) -> bool:
    """Whether the steps of each of the right operand's columns lie side by side."""
    inner = product.stage.inner
    return len(inner) == 1 and strides_along([through_moves(product.right)], inner[0]) == [1]


@dataclass(frozen=True)
class _Copier:
    """Emits the copy of elements into a panel of this `width`. If `is_turned`, they are loaded
    along the depth, and transposed in registers."""

    thread: CpuThread
    product: Product
    element: Callable[[CpuThread, Position, Idx], Number]
    width: int
    lanes: int
    is_turned: bool

    def copy(
        self, panel: Pointer, index: Position, column: Idx, size: Idx, first: Idx, count: Idx
    ) -> None:
        thread, axis = self.thread, self.product.column

        def element(along: Idx, step: Idx) -> Number:
            return self.element(thread, replaced(index, axis, index[axis] + column + along), step)

        is_square = self.is_turned and isinstance(size, int) and size % SIDE == 0
        squares = count // SIDE if is_square else 0
        if squares != 0:
            lane = thread.lane(SIDE)
            with loop(size // SIDE) as group, loop(squares) as square:
                step = first + square * SIDE
                rows = [element(group * SIDE + i, step + lane).broadcast(SIDE) for i in range(SIDE)]
                for i, vector in enumerate(turned(rows)):
                    panel.store((step + i) * self.width + group * SIDE + lane, vector)
        if count - squares * SIDE != 0:
            with loop(count, start=squares * SIDE) as k:
                for along, _ in thread.vectors(0, size, self.lanes):
                    panel.store((first + k) * self.width + along, element(along, first + k))


def in_panels(matrices: np.ndarray, width: int, batch_axes: int = 0) -> np.ndarray:
    """[batch..., step..., column] as [batch..., panel, step..., column], filled up with zeros."""
    *leading, breadth = matrices.shape
    whole, rest = divmod(breadth, width)
    shape = (*leading[:batch_axes], whole + (rest > 0), *leading[batch_axes:], width)
    panels = np.zeros(shape, matrices.dtype)
    by_step, end = np.moveaxis(panels, batch_axes, -2), whole * width
    by_step[..., :whole, :] = matrices[..., :end].reshape(*leading, whole, width)
    if rest:
        by_step[..., whole, :rest] = matrices[..., end:]
    return panels


def is_packable(product: Product, source: Read, extents: Sequence[Idx]) -> bool:
    """Whether the panels can be made at compile time."""
    is_whole = extents[product.column] == product.stage.shape[product.column]
    packed = [product.depth, *(product.stage.shape[a] for a in (*product.batch, product.column))]
    # A slice of a constant may start where a size says.
    is_fixed = not any(map(is_open, (*packed, *source.index)))
    return source.array.is_constant and is_whole and is_fixed
