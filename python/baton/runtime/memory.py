"""Memory for weights and arenas."""

import contextlib
import mmap

import numpy as np

ALIGNMENT = 64
_HUGE_PAGE = 2 << 20


def aligned(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment


def allocate(size: int) -> np.ndarray:
    """Zeroed bytes, on huge pages where the system allows: kernels stride over a lot of memory."""
    is_large = size >= _HUGE_PAGE // 2
    length = aligned(size, _HUGE_PAGE) + _HUGE_PAGE if is_large else max(size, 1)
    try:
        region = mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    except (OSError, OverflowError):
        raise MemoryError(f"cannot allocate {size} bytes") from None
    if is_large:
        with contextlib.suppress(OSError):
            region.madvise(mmap.MADV_HUGEPAGE)
    whole = np.frombuffer(region, np.uint8)
    start = -whole.ctypes.data % _HUGE_PAGE if is_large else 0
    return whole[start : start + size]
