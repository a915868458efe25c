"""Loads a shared library from bytes, and unloads it when nothing needs it."""

import _ctypes
import ctypes
import itertools
import os
import weakref
from typing import Any

from baton.errors import ArtifactError

_CLOSE_ON_EXEC = 1
_loads = itertools.count(1)


class Library:
    def __init__(self, code: bytes) -> None:
        # The library leaves its mathematical functions to whichever C library is here.
        ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
        descriptor = memory_file(code)
        try:
            self._library = ctypes.CDLL(_new_path_to(descriptor))
        except OSError as error:
            raise ArtifactError(f"cannot load the model's code: {error}") from None
        finally:
            os.close(descriptor)
        weakref.finalize(self, _ctypes.dlclose, self._library._handle).atexit = False

    def __contains__(self, name: str) -> bool:
        return hasattr(self._library, name)

    def address(self, name: str) -> int:
        return ctypes.cast(self._library[name], ctypes.c_void_p).value or 0

    def function(self, name: str, result: Any, *parameters: Any) -> Any:
        """The library's function of this name. Calling it releases the GIL."""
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


def _new_path_to(descriptor: int) -> str:
    """The loader answers a path that it knows with the old library, and descriptors are reused.

    So each load spells its own number in binary, with steps that lead nowhere.
    """
    steps = "".join("./" if bit == "1" else "/" for bit in f"{next(_loads):b}")
    return f"/proc/self/fd/{steps}{descriptor}"
