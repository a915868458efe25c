"""Keeps PyTorch's idle threads off the cores that Baton's are about to use.

After an eager op, OpenMP's workers spin: LLVM's for 0.2 s, and GCC's for some milliseconds.
"""

import ctypes
import time
from collections.abc import Callable

import torch

_SOFT_PAUSE = 1

# GCC's runtime ends its workers, and a shorter run would not repay starting them again.
_WORTH_PAUSING_SECONDS = 1e-3

# This finds the functions of whichever runtime PyTorch is linked with.
_OPENMP = ctypes.CDLL(torch._C.__file__)


def _rest_workers() -> None:
    if hasattr(_OPENMP, "kmp_set_blocktime"):
        # LLVM's and Intel's workers decide how long to spin as they leave a parallel region. So
        # they get one more, in which they call a harmless function.
        before = _OPENMP.kmp_get_blocktime()
        _OPENMP.kmp_set_blocktime(0)
        _OPENMP.GOMP_parallel(_OPENMP.omp_get_thread_num, None, 0, 0)
        _OPENMP.kmp_set_blocktime(before)
    elif hasattr(_OPENMP, "omp_pause_resource_all"):
        _OPENMP.omp_pause_resource_all(_SOFT_PAUSE)


class Quieter:
    """Makes calls with OpenMP at rest, if the last one took long enough for that to pay."""

    def __init__(self) -> None:
        self._seconds = 0.0

    def call[T, R](self, function: Callable[[T], R], argument: T) -> R:
        if self._seconds > _WORTH_PAUSING_SECONDS and torch.get_num_threads() > 1:
            _rest_workers()
        start = time.perf_counter()
        result = function(argument)
        self._seconds = time.perf_counter() - start
        return result
