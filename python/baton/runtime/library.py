"""Loads a shared library from bytes, and unloads it when nothing needs it."""

import _ctypes
import ctypes
import os
import weakref
from typing import Any

from baton.errors import ArtifactError

_CLOSE_ON_EXEC = 1


class Library:
    def __init__(self, code: bytes) -> None:
        # The library leaves its mathematical functions to whichever C library is here.
        ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
        descriptor = memory_file(code)
        try:
            self._library = ctypes.CDLL(f"/proc/self/fd/{descriptor}")
        except OSError as error:
            os.close(descriptor)
            raise ArtifactError(f"cannot load the model's code: {error}") from None
        # The loader knows a library by its path, so the descriptor must not be reused before this.
        weakref.finalize(self, _unload, self._library._handle, descriptor).atexit = False

    def function(self, name: str, result: Any, *parameters: Any) -> Any:
        """A call of it releases the GIL."""
        return ctypes.CFUNCTYPE(result, *parameters)((name, self._library))


def memory_file(data: bytes) -> int:
    """The descriptor of a file that has these bytes and is on no disk."""
    # Pythons that were built for an old C library, as conda's are, have no `os.memfd_create`.
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"baton", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise ArtifactError(f"cannot load the model: {os.strerror(ctypes.get_errno())}")
    try:
        with open(descriptor, "wb", closefd=False) as file:
            file.write(data)
    except OSError as error:
        os.close(descriptor)
        raise ArtifactError(f"cannot load the model: {error.strerror}") from None
    return descriptor


def _unload(handle: int, descriptor: int) -> None:
    _ctypes.dlclose(handle)
    os.close(descriptor)
