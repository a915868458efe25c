"""A GPU's stand-in, for tests and debugging. Its code is a library that was built for it."""

import ctypes
import functools
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton.errors import DeviceError
from baton.runtime.gpu.device import Device, pack_arguments
from baton.runtime.library import Library
from baton.runtime.machine import check_machine
from baton.runtime.manifest import EmulatorManifest, GpuManifest
from baton.runtime.memory import allocate

LAUNCH, ENTRY_SUFFIX = "emulate_launch", "_entry"

# As a float of any width this is a NaN, so that what was never written shows.
_UNWRITTEN = 0xFF


@dataclass(frozen=True)
class _Kernel:
    name: str
    library: Library
    launch: Any
    entry: Any


class EmulatedDevice(Device):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, np.ndarray] = {}

    def load(self, manifest: GpuManifest, code: bytes) -> Mapping[str, Any]:
        assert isinstance(manifest, EmulatorManifest)
        check_machine(manifest.architecture, manifest.features)
        library = Library(code)
        launch = library.function(LAUNCH, c_char_p, c_void_p, c_int64, c_int64, c_void_p)
        return {
            name: _Kernel(name, library, launch, library.function(name + ENTRY_SUFFIX, None))
            for names in manifest.modules
            for name in names
        }

    def allocate(self, size: int) -> int:
        try:
            block = allocate(size)
        except MemoryError as error:
            raise DeviceError(str(error)) from None
        block.fill(_UNWRITTEN)
        self._blocks[block.ctypes.data] = block
        return block.ctypes.data

    def free(self, address: int) -> None:
        del self._blocks[address]

    def upload(self, address: int, array: np.ndarray) -> None:
        self.copy(address, array.ctypes.data, array.nbytes)

    def download(self, array: np.ndarray, address: int) -> None:
        self.copy(array.ctypes.data, address, array.nbytes)

    def copy(self, destination: int, source: int, size: int) -> None:
        ctypes.memmove(destination, source, size)

    def clear(self, address: int, size: int) -> None:
        ctypes.memset(address, 0, size)

    def launch(self, kernel: Any, blocks: int, threads: int, arguments: Sequence[int]) -> None:
        packed = pack_arguments(arguments)
        if fault := kernel.launch(kernel.entry, blocks, threads, packed.ctypes.data):
            raise DeviceError(f"in {kernel.name}, {fault.decode()}")

    def wait(self) -> None:
        """Every call has finished by the time it returns."""


@functools.cache
def open_emulator() -> EmulatedDevice:
    return EmulatedDevice()
