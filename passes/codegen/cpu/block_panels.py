"""Weights that are quantized in blocks, packed as panels of one vector's columns."""

from collections.abc import Callable, Sequence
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

# Enough to cover the wait for main memory.
_BYTES_AHEAD = 2048


class BlockPanels:
    """The codes are [panel, word, column], where a word is four bytes of a column as they came.
    The scales are [panel, block, column], and so are the zero points, unless all are `zero`."""

    def __init__(self, workspace: CpuWorkspace, stage: BlockProduct) -> None:
        self.stage, self.lanes = stage, workspace.lanes(FLOAT32)
        units, self.blocks, self.size = static_shape(*stage.weights.shape)
        self.count = ceil_div(units, self.lanes)
        self.per_word = 8 * WORD_BYTES // stage.bits
        self.words = self.size // self.per_word
        """In one block."""

        def prepare(
            read: Read, steps: int, dtype: np.dtype, pack: Callable[..., np.ndarray]
        ) -> Array:
            shape = self.count, steps, self.lanes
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
        return in_panels(rows.reshape(len(rows), -1).view(INT32).T, self.lanes)

    def _pack_blocks(self, read: Read, data: np.ndarray) -> np.ndarray:
        unit, block, _ = self.stage.weights.symbols
        return in_panels(gather(data, read, [block, unit]), self.lanes)

    def word(self, thread: CpuThread, panel: Idx, block: Idx, word: Idx) -> Number:
        return thread.read(self.codes, (panel, block * self.words + word, thread.lane(self.lanes)))

    def scale(self, thread: CpuThread, panel: Idx, block: Idx) -> Number:
        return self._of_block(thread, self.scales, panel, block).astype(FLOAT32)

    def zero_point(self, thread: CpuThread, panel: Idx, block: Idx, dtype: np.dtype) -> Number:
        if self.zero is not None:
            return constant(self.zero, dtype)
        assert self.zero_points
        source = self.stage.zero_points.dtype
        value = self._of_block(thread, self.zero_points, panel, block)
        return (value.bitcast(source) if source.kind in "iu" else value).astype(dtype)

    def _of_block(self, thread: CpuThread, array: Array, panel: Idx, block: Idx) -> Number:
        return thread.read_widened(Read(array, (panel, block, thread.lane(self.lanes))))

    def prefetch(self, thread: CpuThread, panel: Idx, block: Idx, word: Idx, words: int) -> None:
        """Prefetches what lies some way behind these words. The next panel follows on."""
        ahead = ceil_div(_BYTES_AHEAD, self.lanes * WORD_BYTES)
        first = ((panel * self.blocks + block) * self.words + word + ahead) * self.lanes
        for offset in range(0, words * self.lanes, ALIGNMENT // WORD_BYTES):
            thread.pointers[self.codes].prefetch(first + offset)
        later = panel * self.blocks + block + ceil_div(ahead, self.words)
        thread.pointers[self.scales].prefetch(later * self.lanes)


def _only_value(arrays: Sequence[np.ndarray], dtype: np.dtype) -> float | None:
    """The value of all the elements, if they have just one. `dtype` gives them their sign."""
    first = arrays[0].flat[0]
    is_only = all((array == first).all() for array in arrays)
    return np.asarray(first).view(dtype).item() if is_only else None
