"""A product's right operand, stored as narrow panels in the order in which a tile reads it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from baton.ir.index import is_open, typical
from baton.passes.codegen.cpu.launch import CpuLaunch, CpuThread, CpuWorkspace, shifted
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.emit import Idx, Number, ceil_div, delinearize, linearize, loop
from baton.passes.codegen.kernels.axes import replaced
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.product import Product, gather
from baton.passes.codegen.kernels.stages import Array, Read
from baton.passes.codegen.kernels.statements import Position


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
            self.launches = [
                CpuLaunch("packing", math.prod(shape[:-2]), typical(self.size), self._copy_panel)
            ]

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
        """What a panel holds at this step for the result at `index`."""
        product, stage = self.product, self.product.stage
        inner = dict(zip(stage.inner, delinearize(step, product.depths), strict=True))
        read = product.right.at(stage.bind(index) | inner)
        return thread.read(read.array, read.index)

    def _pack(self, source: Read, data: np.ndarray) -> np.ndarray:
        return in_panels(self.matrices(source, data), self.width, len(self.product.batch))

    def _copy_panel(self, thread: CpuThread, origin: Position, job: Idx) -> None:
        product, stage, memory = self.product, self.product.stage, thread.memory(self.array)
        *batch, panel = delinearize(job, self.array.shape[:-2])
        along_batch = dict(zip(product.batch, batch, strict=True))
        index = shifted(origin, [along_batch.get(axis, 0) for axis in range(len(stage.shape))])
        for start, size in Tiling.by_size(self.breadth, self.width).at(panel):
            with loop(self.steps) as k:
                for along, _ in thread.vectors(0, size, self.lanes):
                    point = replaced(index, product.column, index[product.column] + start + along)
                    memory.store((*batch, panel, k, along), self.element(thread, point, k))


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
