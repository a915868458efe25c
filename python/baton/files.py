"""Reads and writes files so that a failure has a clear message and loses nothing."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from baton.errors import BatonError, OutputError

_DESCRIPTORS = Path("/proc/self/fd")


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
        with _replacing(path.resolve()) as file:
            yield file
            file.flush()
            if is_durable:
                os.fsync(file.fileno())
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None


@contextlib.contextmanager
def _replacing(destination: Path) -> Iterator[BinaryIO]:
    """Where the file system allows, the file has no name until it is whole: a kill leaves none."""
    partial = destination.with_name(f".baton-{secrets.token_hex(8)}.partial")
    try:
        unnamed = _open_unnamed(destination.parent)
        with unnamed or partial.open("xb") as file:
            with contextlib.suppress(OSError):
                os.fchmod(file.fileno(), destination.stat().st_mode & 0o777)
            yield file
            if unnamed:
                # Python follows the link only if it is given some descriptor to start from.
                os.link(_DESCRIPTORS / str(file.fileno()), partial, src_dir_fd=file.fileno())
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def _open_unnamed(folder: Path) -> BinaryIO | None:
    if _DESCRIPTORS.is_dir():
        with contextlib.suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
