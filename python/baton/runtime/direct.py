"""The fast path into a plan, for inputs that need no conversion.

runtime/c/direct.c makes the checks and reads the addresses. It only says whether the inputs fit, so
any others take the slow path, which converts them or explains what is wrong.
"""

import ctypes
import struct
from collections.abc import Sequence
from ctypes import POINTER, c_int64, c_void_p, py_object

import numpy as np

from baton.runtime.library import Library
from baton.runtime.manifest import Manifest
from baton.runtime.measuring import MEASURE, Measurer, Needs
from baton.runtime.signature import TensorInfo

_BIND, _CALL = "baton_bind", "baton_call"


class _Input(ctypes.Structure):
    _fields_ = (("dtype", py_object), ("rank", c_int64), ("shape", POINTER(c_int64)))


class _Call(ctypes.Structure):
    _fields_ = (
        ("header_bytes", c_int64),
        ("tuple_bytes", c_int64),
        ("array_type", py_object),
        ("input_count", c_int64),
        ("output_count", c_int64),
        ("inputs", POINTER(_Input)),
        *((name, c_void_p) for name in ("run", "measure", "session", "arena", "pointers")),
        ("extents", POINTER(c_int64)),
        ("measured", c_void_p),
    )


def has_direct_call(manifest: Manifest, library: Library) -> bool:
    """False for an older artifact, and for a plan with an output whose shape depends on data."""
    return _BIND in library and all(None not in (x.shape or ()) for x in manifest.outputs)


class DirectCall:
    """One session's fast path. `addresses` are those of its state, its arena and its pointers."""

    def __init__(
        self, manifest: Manifest, library: Library, measurer: Measurer, addresses: Sequence[int]
    ) -> None:
        inputs = manifest.inputs
        self._measurer = measurer
        layout = struct.Struct(f"{measurer.result_count}q")
        self._results, self._unpack = ctypes.create_string_buffer(layout.size), layout.unpack
        self._last: tuple[bytes, Needs] | None = None
        self._values = [
            (position, manifest.values[info.name])
            for position, info in enumerate(inputs)
            if info.name in manifest.values
        ]
        self._call = _Call(
            object.__basicsize__,
            tuple.__basicsize__,
            np.ndarray,
            len(inputs),
            len(manifest.outputs),
            (_Input * len(inputs))(*map(_describe, inputs)),
            library.address("baton_run"),
            library.address(MEASURE) if manifest.sizes else None,
            *addresses,
            (c_int64 * len(manifest.sizes))(),
            ctypes.addressof(self._results),
        )
        self._address = c_void_p(ctypes.addressof(self._call))
        # This one keeps Python's lock, so that no other thread reshapes an array meanwhile.
        self._bind = ctypes.PYFUNCTYPE(c_int64, c_void_p, py_object)(library.address(_BIND))
        self._run = library.function(_CALL, c_int64, c_void_p, py_object)

    def bind(self, inputs: tuple[np.ndarray, ...]) -> Needs | None:
        """What a run on these inputs needs, or None unless the plan can take them as they are."""
        if self._bind(self._address, inputs):
            return None
        for position, value in self._values:
            if inputs[position].tobytes().hex() != value:
                return None
        results, last = self._results.raw, self._last
        if not last or last[0] != results:
            self._last = last = results, self._measurer.needs(self._unpack(results))
        return last[1]

    def run(self, outputs: tuple[np.ndarray, ...]) -> int:
        """Gives the run's error code, or 0. The outputs must have the shapes that `bind` gave."""
        return self._run(self._address, outputs)


def _describe(info: TensorInfo) -> _Input:
    shape = [extent if isinstance(extent, int) else -1 for extent in info.shape or ()]
    return _Input(info.dtype, len(shape), (c_int64 * len(shape))(*shape))
