"""Opens `.npy` and `.npz` files, so that a header can be judged before its array is read.

Nothing is ever unpickled.
"""

import contextlib
import io
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from baton.errors import BatonError, InputError
from baton.support.file_kinds import HEAD_BYTES, describe_other
from baton.support.limits import MOST_AXES

UNNAMED = "arr_0"
"""What NumPy calls the first array that is saved without a name."""

_CHUNK = 1 << 20


class _DamageError(Exception):
    pass


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (BatonError, MemoryError):
        raise
    except Exception as error:
        # For damaged bytes, NumPy and zipfile raise errors of a dozen kinds.
        raise _DamageError(str(error).partition("\n")[0] or "it ends too soon") from None


class StoredArray:
    """An array whose header has been read. `size` is that of its whole `.npy` form."""

    def __init__(self, name: str, stream: IO[bytes], size: int) -> None:
        self._stream = stream
        is_first = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        self.shape, self.is_fortran, self.dtype = read_header(stream)
        if self.dtype.hasobject:
            raise InputError(f"{name!r} holds objects, and Python objects are never unpickled")
        is_shape = len(self.shape) <= MOST_AXES and all(0 <= n < 2**63 for n in self.shape)
        if not is_shape or self.dtype.shape or not self.dtype.itemsize:
            raise ValueError(f"the header of {name!r} makes no sense")
        if (needed := math.prod(self.shape) * self.dtype.itemsize) > size - stream.tell():
            raise ValueError(f"{name!r} needs {needed} bytes, but has {size - stream.tell()}")

    def read_next(self, count: int) -> np.ndarray:
        """The next `count` elements, in the order in which they are stored."""
        data = np.empty(count * self.dtype.itemsize, np.uint8)
        with _decoding():
            for start in range(0, data.size, _CHUNK):
                part = data[start : start + _CHUNK]
                if len(chunk := self._stream.read(part.size)) < part.size:
                    raise EOFError
                part[:] = np.frombuffer(chunk, np.uint8)
        return data.view(self.dtype)

    def read_whole(self) -> np.ndarray:
        elements = self.read_next(math.prod(self.shape))
        with _decoding():
            return elements.reshape(self.shape, order="F" if self.is_fortran else "C")


@contextlib.contextmanager
def open_arrays(path: Path) -> Iterator[dict[str, StoredArray]]:
    """The file's arrays by name. An `InputError` in the block gets the file's name too."""
    try:
        with contextlib.ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if not file.seekable():
                file = io.BytesIO(file.read())
            with _decoding():
                arrays = _read_headers(file, stack)
            yield arrays
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except _DamageError as error:
        raise InputError(f"{path} is damaged or truncated: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_headers(file: IO[bytes], stack: contextlib.ExitStack) -> dict[str, StoredArray]:
    head, size = file.read(HEAD_BYTES), file.seek(0, io.SEEK_END)
    file.seek(0)
    if head.startswith(npy.MAGIC_PREFIX):
        return {UNNAMED: StoredArray(UNNAMED, file, size)}
    if not head.startswith(b"PK"):
        reason = describe_other(head)
        raise InputError("this is not an .npz or .npy file" + (f": {reason}" if reason else ""))
    archive, arrays = stack.enter_context(zipfile.ZipFile(file)), {}
    for member in archive.infolist():
        if (name := member.filename.removesuffix(".npy")) == member.filename:
            reason = describe_other(head, "zip", "npz") or f"it has {name!r}"
            raise InputError(f"this is a zip file, but not one of NumPy arrays: {reason}")
        stream = stack.enter_context(archive.open(member))
        arrays[name] = StoredArray(name, stream, member.file_size)
    return arrays
