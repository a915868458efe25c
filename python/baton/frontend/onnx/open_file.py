"""Reads a model's files so that their hash always describes the bytes that were read."""

import hashlib
import os
import weakref
from pathlib import Path

import numpy as np

from baton.errors import ModelError

_BLOCK = 1 << 17


class OpenFile:
    """A file that stays readable if it is moved or replaced, and notices being overwritten.

    Timestamps miss some writes, such as those of `cp -p` or through a memory map. So each block
    is hashed when it is first read, and every later read of it must give the same hash.
    """

    def __init__(self, path: Path, called: str | None = None) -> None:
        self.path = path
        try:
            # Without O_NONBLOCK, opening a pipe would wait for a writer.
            self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise ModelError(f"cannot read {called or path.name}: {error.strerror}") from None
        weakref.finalize(self, os.close, self.descriptor)
        self._stamp = self._read_stamp()
        self._hashes: dict[int, bytes] = {}
        self._latest = -1, b""

    def _read_stamp(self) -> tuple[int, int]:
        status = os.fstat(self.descriptor)
        return status.st_size, status.st_mtime_ns

    @property
    def size(self) -> int:
        return self._stamp[0]

    def digest(self) -> bytes:
        """A hash of the content. From now on, reading anything else is an error."""
        numbers = range(-(-self.size // _BLOCK))
        for number in numbers:
            if number not in self._hashes:
                self._read_block(number)
        return hashlib.sha256(b"".join(self._hashes[number] for number in numbers)).digest()

    def byte(self, offset: int) -> int:
        return self._block(offset // _BLOCK)[offset % _BLOCK]

    def read(self, offset: int, length: int) -> np.ndarray:
        data = np.empty(length, np.uint8)
        place, done = data.data, 0
        while done < length:
            number, start = divmod(offset + done, _BLOCK)
            count = min(_BLOCK - start, length - done)
            place[done : done + count] = memoryview(self._block(number))[start : start + count]
            done += count
        if self._read_stamp() != self._stamp:
            raise self._changed()
        if offset + length == self.size:
            # A model may have a file for each of thousands of tensors.
            self._latest = -1, b""
        return data

    def _block(self, number: int) -> bytes:
        latest, data = self._latest
        if latest != number:
            self._latest = number, (data := self._read_block(number))
        return data

    def _read_block(self, number: int) -> bytes:
        try:
            data = os.pread(self.descriptor, _BLOCK, number * _BLOCK)
        except OSError as error:
            raise ModelError(f"cannot read {self.path.name}: {error.strerror}") from None
        found = hashlib.sha256(data).digest()
        if (
            len(data) != min(_BLOCK, self.size - number * _BLOCK)
            or self._read_stamp() != self._stamp
            or self._hashes.setdefault(number, found) != found
        ):
            raise self._changed()
        return data

    def _changed(self) -> ModelError:
        return ModelError(f"{self.path.name} has changed since the model was loaded")
