"""Reads and writes files so that a failure has a clear message and loses nothing."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from baton.errors import BatonError, OutputError


def read_bytes(path: Path, failure: type[BatonError]) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise failure(f"cannot read {path}: {error.strerror}") from None


@contextlib.contextmanager
def write_atomically(path: Path, *, is_durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and, if durable, on the disk."""
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe, such as /dev/stdout, must not be replaced.
            with path.open("wb") as file:
                yield file
            return
        destination = path.resolve()
        partial = destination.with_name(f".baton-{secrets.token_hex(8)}.partial")
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                if is_durable:
                    os.fsync(file.fileno())
            partial.replace(destination)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None
