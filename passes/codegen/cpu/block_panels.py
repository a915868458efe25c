"""Weights that are quantized in blocks, packed as panels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from baton.ir.index import Counter
from baton.passes.codegen.cpu.launch import CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.panels import in_panels
from baton.passes.codegen.emit import Idx, Number, ceil_div, constant
from baton.passes.codegen.emit.numbers import FLOAT32, INT32
from baton.passes.codegen.kernels.block_product import WORD_BYTES, BlockProduct
from baton.passes.codegen.kernels.product import gather
from baton.passes.codegen.kernels.stages import Array, Read
from baton.passes.codegen.plan.arena import ALIGNMENT
from baton.passes.linalg.tensor import static_shape

PANEL_VECTORS = 2

# Enough to cover the wait for main memory.
_BYTES_AHEAD = 2048


class BlockPanels:
    """The packed codes, scales and zero points of one product.

    The codes are [panel, word, column], where a word is four bytes of a column as they came. The
    scales are [panel, block, column], and so are the zero points, unless all are `zero`.
    """

    def __init__(self, workspace: CpuWorkspace, stage: BlockProduct) -> None:
        self.stage, self.lanes = stage, workspace.lanes(FLOAT32)
        units, self.blocks, self.size = static_shape(*stage.weights.shape)
        self.width = PANEL_VECTORS * self.lanes
        self.count = ceil_div(units, self.width)
        self.per_word = 8 * WORD_BYTES // stage.bits
        self.words = self.size // self.per_word
        """How many words a column has in one block."""

        def prepare(
            read: Read, steps: int, dtype: np.dtype, pack: Callable[..., np.ndarray]
        ) -> Array:
            shape = self.count, steps, self.width
            return workspace.prepare(shape, dtype, read.array, pack, stage)

        def by_block(read: Read) -> Array:
            return prepare(read, self.blocks, read.array.dtype, partial(self._pack_blocks, read))

        self.codes = prepare(stage.codes.read, self.blocks * self.words, INT32, self._pack_codes)
        self.scales = by_block(stage.scales.read)
        zero_points = workspace.kernel.constants[stage.zero_points.read.array]
        self.zero = _only_value(zero_points, stage.zero_points.dtype)
        self.zero_points = by_block(stage.zero_points.read) if self.zero is None else None

    def _pack_codes(self, data: np.ndarray) -> np.ndarray:
        unit, block, code = self.stage.weights.symbols
        byte = Counter(self.words * WORD_BYTES)
        read = self.stage.codes.read.at({code: byte.index * (8 // self.stage.bits)})
        rows = np.ascontiguousarray(gather(data, read, [unit, block, byte]))
        return in_panels(rows.reshape(len(rows), -1).view(INT32).T, self.width)

    def _pack_blocks(self, read: Read, data: np.ndarray) -> np.ndarray:
        unit, block, _ = self.stage.weights.symbols
        return in_panels(gather(data, read, [block, unit]), self.width)


@dataclass(frozen=True)
class Panel:
    """Emits the reads of one panel. Each gives all its vectors."""

    thread: CpuThread
    panels: BlockPanels
    number: Idx

    @property
    def columns(self) -> list[Idx]:
        return [along for along, _ in self.thread.vectors(0, self.panels.width, self.panels.lanes)]

    def words(self, block: Idx, word: Idx) -> list[Number]:
        return self._read(self.panels.codes, block * self.panels.words + word)

    def scales(self, block: Idx) -> list[Number]:
        return [each.astype(FLOAT32) for each in self._read(self.panels.scales, block)]

    def zero_points(self, block: Idx, dtype: np.dtype) -> list[Number]:
        panels, stored = self.panels, self.panels.stage.zero_points.dtype
        if not panels.zero_points:
            return [constant(panels.zero or 0, dtype)] * PANEL_VECTORS
        vectors = self._read(panels.zero_points, block)
        return [(x.bitcast(stored) if stored.kind in "iu" else x).astype(dtype) for x in vectors]

    def _read(self, array: Array, step: Idx) -> list[Number]:
        reads = (Read(array, (self.number, step, column)) for column in self.columns)
        return list(map(self.thread.read_widened, reads))

    def prefetch(self, block: Idx, word: Idx, words: int) -> None:
        """Prefetches what lies some way behind these words. The next panel follows on."""
        panels, pointers = self.panels, self.thread.pointers
        ahead = ceil_div(_BYTES_AHEAD, panels.width * WORD_BYTES)
        block += self.number * panels.blocks
        first = (block * panels.words + word + ahead) * panels.width
        for offset in range(0, words * panels.width, ALIGNMENT // WORD_BYTES):
            pointers[panels.codes].prefetch(first + offset)
        pointers[panels.scales].prefetch((block + ceil_div(ahead, panels.words)) * panels.width)


def _only_value(arrays: Sequence[np.ndarray], dtype: np.dtype) -> float | None:
    """The value of all the elements, if they have just one. `dtype` gives them their sign."""
    first = arrays[0].flat[0]
    is_only = all((array == first).all() for array in arrays)
    return np.asarray(first).view(dtype).item() if is_only else None
