"""What a back end implements."""

import ctypes
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from baton.offload.region import Region

Entry = Callable[[Sequence[int], int], None]
"""`entry(addresses, stream)` runs a region, and raises if it fails.

The addresses are those of the inputs, the constants, the outputs and last the workspace. Tensors
are dense and row-major. Only outputs and the workspace may be written. A constant's address never
changes, but the others may from run to run. On a GPU all are the device's, and the entry only
enqueues work on `stream`, so that a CUDA graph can capture it. On a CPU, `stream` is 0.
"""

NativeEntry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_void_p))
"""On a CPU an entry may be `int64_t run(void **addresses)`, which gives 0 on success.

The plan calls it with no Python in between.
"""


@dataclass(frozen=True)
class CompiledRegion:
    """What the artifact keeps of a region."""

    description: Any  # anything that JSON can hold
    constants: Sequence[np.ndarray] = ()
    workspace_bytes: int = 0  # of the arena, for the time of one call


class Backend:
    """Only `load` runs where a model is deployed. Import the compiler inside the other methods."""

    name: str
    device = "cpu"  # or "cuda"
    merges_regions = True  # if not, each composite or operator is a region of its own

    def is_installed(self) -> bool:
        """Whether this machine has the library that `load` needs."""
        return True

    def patterns(self) -> Sequence[tuple[Any, ...]]:
        """The table for MergeComposite. Each name is this back end's, a dot, and anything."""
        return ()

    def supports(self, call: Any) -> bool:
        """Whether this typed `relay.Call` of an operator can run here, outside any composite."""
        return False

    def keeps(self, function: Any) -> bool:
        """Whether the region in this typed `relay.Function` is worth offloading."""
        return True

    def compile(self, region: Region) -> CompiledRegion:
        raise NotImplementedError(f"{type(self).__name__} does not define compile")

    def load(self, description: Any, threads: int) -> Callable[[], Entry]:
        """Prepare what all runs of a region share, and give a function that makes entries.

        Runs that overlap in time never share an entry.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define load")


def view(address: int, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """The tensor at an address in the host's memory, without a copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = (ctypes.c_char * size).from_address(address) if size else b""
    return np.frombuffer(memory, dtype).reshape(shape)
