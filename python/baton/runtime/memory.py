"""Memory for weights, arenas and states."""

import contextlib
import math
import mmap
import weakref
from collections import deque
from collections.abc import Sequence

import numpy as np

ALIGNMENT = 64
HUGE_PAGE = 2 << 20
LEAST_RECYCLED_BYTES = 2 * HUGE_PAGE

_MAP_NORESERVE = 0x4000


def aligned(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment


def allocate(size: int) -> np.ndarray:
    """Zeroed bytes, on huge pages where the system allows: kernels stride over a lot of memory."""
    is_large = size >= HUGE_PAGE // 2
    length = aligned(size, HUGE_PAGE) + HUGE_PAGE if is_large else max(size, 1)
    try:
        region = mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    except (OSError, OverflowError):
        raise MemoryError(f"cannot allocate {size} bytes") from None
    if is_large:
        with contextlib.suppress(OSError):
            region.madvise(mmap.MADV_HUGEPAGE)
    whole = np.frombuffer(region, np.uint8)
    start = -whole.ctypes.data % HUGE_PAGE if is_large else 0
    return whole[start : start + size]


def reserve(size: int) -> mmap.mmap:
    """Address space, of which only the pages that are written take memory."""
    try:
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
        region = mmap.mmap(-1, max(size, 1), flags=flags)
    except (OSError, OverflowError):
        raise MemoryError(f"cannot allocate {size} bytes") from None
    with contextlib.suppress(OSError):
        region.madvise(mmap.MADV_HUGEPAGE)
    return region


class Recycler:
    """Gives arrays of one dtype. A large one reuses the memory of one that nothing holds any more.

    Fresh pages cost more to fault in and give back than a kernel takes to fill them.
    """

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype
        self._spare: deque[np.ndarray] = deque(maxlen=1)

    def take(self, shape: Sequence[int]) -> np.ndarray:
        if (size := math.prod(shape) * self._dtype.itemsize) < LEAST_RECYCLED_BYTES:
            return np.empty(shape, self._dtype)
        try:
            memory = self._spare.pop()
        except IndexError:
            memory = None
        # The caller may keep the array, which should then not hold on to much more than itself.
        if memory is None or not size <= memory.size <= 2 * size:
            memory = allocate(size)
        # Through a memoryview, so that this array, and not `memory`, is the base of every view.
        owner = np.frombuffer(memory.data[:size], self._dtype)
        weakref.finalize(owner, self._spare.append, memory).atexit = False
        return owner.reshape(shape)
