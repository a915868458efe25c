"""The left operand of Winograd's inner product: a scaled copy of each row, and its corrections.

A row's copy is about 1 in size. Its `scale` undoes that, and its `excess` is the sum of the
products of its pairs, which the method adds to every column.
"""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise

import numpy as np

from baton.passes.codegen.cpu.launch import CpuThread, CpuWorkspace
from baton.passes.codegen.cpu.softmax import higher
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.emit import (
    Idx,
    Number,
    ceil_div,
    compare,
    constant,
    delinearize,
    fold,
    loop,
    maximum,
    minimum,
    select,
)
from baton.passes.codegen.emit.numbers import BOOL, FLOAT32, INT32
from baton.passes.codegen.kernels.lanes import across_lanes, shuffle
from baton.passes.codegen.kernels.pointers import Pointer
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Array
from baton.passes.codegen.kernels.statements import Position

SIGNS = (1, 0, 0, -1, 0, 0)
"""A round of steps. One with a sign is paired with the next, and the others are taken directly.

That keeps the adders and the multipliers equally busy. With both signs, the products within pairs
do not pile up in data that is all positive.
"""

# A row is multiplied directly unless its mean square is within this many powers of two from 1.
_RANGE = 96

# An element is large if it is over `_LARGE` times the row's size. A row is also multiplied directly
# unless it has `_MARGIN` more large elements than any column has gaps. Otherwise their rounding
# errors could swamp a result that hardly depends on them.
_LARGE, _MARGIN = 2.0**-4, 8

_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


def piece_steps(lanes: int) -> int:
    """The fewest steps that make both whole rounds and whole vectors."""
    return math.lcm(lanes, len(SIGNS))


class ScaledRows:
    """Memory for `count` rows, as [block of the depth, row, step], and the code that fills it."""

    def __init__(
        self,
        workspace: CpuWorkspace,
        product: Product,
        step_scales: Array,
        gaps: Array,
        block_depth: int,
        count: Idx,
        *,
        is_private: bool,
    ) -> None:
        self._product, self._step_scales, self._block_depth = product, step_scales, block_depth
        self._gaps = gaps
        self._lanes = workspace.lanes(FLOAT32)
        self._piece = piece_steps(self._lanes)
        self._pieces = ceil_div(product.depth, self._piece)

        def reserve(shape: Position, dtype: np.dtype) -> Array:
            return workspace.reserve(Array(shape, dtype), is_private=is_private)

        self._copies = reserve((ceil_div(product.depth, block_depth), count, block_depth), FLOAT32)
        self.scale, self.excess = reserve((count,), FLOAT32), reserve((count,), FLOAT32)
        self.is_direct = reserve((count,), BOOL)
        line = Array((self._pieces * self._piece,), FLOAT32)
        self._line = workspace.reserve(line, is_private=True)

    def start(self, thread: CpuThread, block: Idx, slot: Idx) -> Pointer:
        memory = thread.memory(self._copies)
        return memory.pointer + memory.offset((block, slot, 0))

    def fill(self, thread: CpuThread, index: Position, slot: Idx) -> None:
        """Prepares the row that the result at `index` needs."""
        self._gather(thread, index)
        squares, largest = self._measure(thread)
        exponent = (squares * (2 / self._product.depth)).bitcast(INT32) >> _MANTISSA_BITS
        exponent = (exponent & 0xFF) - _EXPONENT_BIAS
        half = minimum(maximum(exponent, -_RANGE), _RANGE) >> 1
        excess, large = self._store(thread, slot, _two_to_the(-half))
        is_spread = (abs(exponent) <= _RANGE) & (
            large >= thread.pointers[self._gaps].load() + _MARGIN
        )
        # Rows of zeros are common, as padding. Their scale makes them exact by either method.
        is_zero = compare("==", squares + largest, 0)
        thread.pointers[self.scale].store(slot, select(is_zero, 0, _two_to_the(half)))
        thread.pointers[self.excess].store(slot, select(is_spread, excess, 0))
        thread.pointers[self.is_direct].store(slot, ~(is_spread | is_zero))

    def _gather(self, thread: CpuThread, index: Position) -> None:
        """Puts the row in one line, times the weights' scales, and filled up with zeros."""
        product, line = self._product, thread.pointers[self._line]
        if product.depth % self._piece:
            for along in self._vectors(thread, self._pieces - 1):
                line.store(along, constant(0, FLOAT32))
        *taps, channels = product.depths
        with loop(math.prod(taps)) as tap:
            for first, size in Tiling.by_size(channels, 2 * self._lanes).each():
                along = first + thread.lane(size)
                values = product.stage.bind_step(index, (*delinearize(tap, taps), along))
                element = thread.read_widened(product.left.at(values))
                step = tap * channels + along
                line.store(step, element * thread.pointers[self._step_scales].load(step))

    def _measure(self, thread: CpuThread) -> tuple[Number, Number]:
        """The sum of the line's squares, and its largest magnitude, whose square may underflow."""
        count = self._piece // self._lanes

        def step(piece: Idx, state: list[Number]) -> list[Number]:
            vectors = self._load(thread, piece)
            sums = map(thread.machine.multiply_add, vectors, vectors, state)
            return [*sums, *map(higher, state[count:], map(abs, vectors))]

        state = fold(self._pieces, [constant(0, FLOAT32, self._lanes)] * 2 * count, step)
        return _total(Number.__add__, state[:count]), _total(higher, state[count:])

    def _store(self, thread: CpuThread, slot: Idx, factor: Number) -> tuple[Number, Number]:
        """Stores the line times `factor`. Gives its excess, and how many elements are large."""
        lanes, zero = self._lanes, constant(0, FLOAT32, self._lanes)

        def step(piece: Idx, state: list[Number]) -> list[Number]:
            large, *products = state
            vectors = [each * factor for each in self._load(thread, piece)]
            block, place = divmod(piece, self._block_depth // self._piece)
            for along, vector in zip(self._vectors(thread, place), vectors, strict=True):
                self.start(thread, block, slot).store(along, vector)
                large = select(abs(vector) > _LARGE, large + 1, large)
            following = (shuffle(*pair, range(1, lanes + 1)) for pair in pairwise([*vectors, zero]))
            return [large, *map(thread.machine.multiply_add, vectors, following, products)]

        def signed(first: int, products: Number) -> Number:
            signs = [SIGNS[(first + i) % len(SIGNS)] for i in range(lanes)]
            picks = [i + lanes * (sign < 0) for i, sign in enumerate(signs)]
            kept = [i + lanes * (not sign) for i, sign in enumerate(signs)]
            return shuffle(shuffle(products, -products, picks), zero, kept)

        firsts = range(0, self._piece, lanes)
        large, *products = fold(
            self._pieces, [constant(0, INT32, lanes), *[zero] * len(firsts)], step
        )
        excess = _total(Number.__add__, map(signed, firsts, products))
        return excess, across_lanes(Number.__add__, large)

    def _vectors(self, thread: CpuThread, piece: Idx) -> list[Idx]:
        return [along for along, _ in thread.vectors(piece * self._piece, self._piece, self._lanes)]

    def _load(self, thread: CpuThread, piece: Idx) -> list[Number]:
        return list(map(thread.pointers[self._line].load, self._vectors(thread, piece)))


def _total(combine: Callable[[Number, Number], Number], vectors: Iterable[Number]) -> Number:
    return across_lanes(combine, reduce(combine, vectors))


def _two_to_the(exponent: Number) -> Number:
    return ((exponent + _EXPONENT_BIAS) << _MANTISSA_BITS).bitcast(FLOAT32)
