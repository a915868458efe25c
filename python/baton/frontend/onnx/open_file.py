"""Reads a model's files so that their hash always describes the bytes that were read."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

import numpy as np

from baton.errors import ModelError
from baton.ir.native import native
from baton.runtime.parallel import in_parallel
from baton.support.held_file import HeldFile

_BLOCK = 1 << 17
_BLOCKS_READ_AT_ONCE = 4
_SPAN = 32 * _BLOCK


class OpenFile:
    """A file that stays readable if it is moved or replaced, and notices being overwritten.

    Timestamps miss some writes, such as those through a memory map. So each block gets a checksum
    when it is first read, and every later read of it must give the same one.
    """

    def __init__(self, held: HeldFile) -> None:
        self.held, self.path = held, held.path
        self.mark: str | None = None
        """The file's mark when it was hashed. None before that, or if its times are unreliable."""
        self._stamp = self._read_stamp()
        self._checksums: dict[int, int] = {}
        self._digest: bytes | None = None
        self._latest = -1, b""

    @staticmethod
    def at(path: Path, called: str | None = None) -> OpenFile:
        try:
            return OpenFile(HeldFile(path))
        except OSError as error:
            raise ModelError(f"cannot read {called or path.name}: {error.strerror}") from None

    def _read_stamp(self) -> tuple[int, int]:
        status = self.held.status()
        return status.st_size, status.st_mtime_ns

    @property
    def size(self) -> int:
        return self._stamp[0]

    def digest(self) -> bytes:
        """A hash of the content. From now on, reading anything else is an error."""
        if self._digest is None:
            mark = self.held.lasting_mark()
            spans = in_parallel(self._hash_span, range(0, self.size, _SPAN), lambda _: _SPAN)
            checksums = [checksum for _, of_span in spans for checksum in of_span]
            if len(checksums) * _BLOCK < self.size or self._read_stamp() != self._stamp:
                raise self._changed()
            for number, checksum in enumerate(checksums):
                self._check(number, checksum)
            self._digest = hashlib.sha256(b"".join(digest for digest, _ in spans)).digest()
            self.mark = mark
        return self._digest

    def _hash_span(self, start: int) -> tuple[bytes, list[int]]:
        return native.hash_span(self.held.descriptor, start, min(start + _SPAN, self.size), _BLOCK)

    def byte(self, offset: int) -> int:
        return self._block(offset // _BLOCK)[offset % _BLOCK]

    def read(self, offset: int, length: int) -> np.ndarray:
        data = np.empty(length, np.uint8)
        place, done = data.data, 0
        while done < length:
            number, start = divmod(offset + done, _BLOCK)
            if not start and (whole := min((length - done) // _BLOCK, _BLOCKS_READ_AT_ONCE)):
                count = whole * _BLOCK
                self._read_blocks(number, place[done : done + count])
            else:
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
            place = bytearray(min(_BLOCK, self.size - number * _BLOCK))
            self._read_blocks(number, memoryview(place))
            self._latest = number, (data := bytes(place))
        return data

    def _read_blocks(self, first: int, place: memoryview) -> None:
        try:
            count = os.preadv(self.held.descriptor, [place], first * _BLOCK)
        except OSError as error:
            raise ModelError(f"cannot read {self.path.name}: {error.strerror}") from None
        if count != len(place) or self._read_stamp() != self._stamp:
            raise self._changed()
        for number, start in enumerate(range(0, count, _BLOCK), first):
            self._check(number, native.checksum(place[start : start + _BLOCK]))

    def _check(self, number: int, checksum: int) -> None:
        if self._checksums.setdefault(number, checksum) != checksum:
            raise self._changed()

    def _changed(self) -> ModelError:
        return ModelError(f"{self.path.name} has changed since the model was loaded")
