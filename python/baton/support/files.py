"""Reads and writes files so that a failure has a clear message and loses nothing."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from baton.errors import BatonError, OptionError, OutputError

_DESCRIPTORS = Path("/proc/self/fd")

_C_LIBRARY = ctypes.CDLL(None)
_SYNC_FILE_RANGE_WRITE = 2
_FEWEST_WRITTEN_THROUGH, _WRITTEN_AT_ONCE = 1 << 20, 16 << 20


def read_bytes(path: Path, failure: type[BatonError]) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise failure(f"cannot read {path}: {error.strerror}") from None


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {folder}: {error.strerror}") from None


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    """Links to a file count as that file. `inputs` is not read unless the output exists."""
    if os.path.exists(output) and any(os.path.exists(p) and output.samefile(p) for p in inputs):
        raise OptionError(f"{output} is an input of this command, so it cannot be its output")


@contextlib.contextmanager
def write_atomically(
    path: Path, *, is_durable: bool = True, is_private: bool = False
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and, if durable, on the disk.

    Only its owner may read a private one. Any other keeps the mode of the file that it replaces.
    """
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe, such as /dev/stdout, must not be replaced.
            with path.open("wb") as file:
                yield file
            return
        with _replacing(path.resolve(), is_private) as file:
            yield file
            file.flush()
            if is_durable:
                os.fsync(file.fileno())
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None


def write_through(file: BinaryIO, data: memoryview) -> None:
    """Writes bytes and has the disk start on them, so that `fsync` has less to wait for."""
    for start in range(0, len(data), _WRITTEN_AT_ONCE):
        if file.write(data[start : start + _WRITTEN_AT_ONCE]) >= _FEWEST_WRITTEN_THROUGH:
            whole = ctypes.c_int64(0), ctypes.c_int64(0)
            _C_LIBRARY.sync_file_range(file.fileno(), *whole, _SYNC_FILE_RANGE_WRITE)


@contextlib.contextmanager
def _replacing(destination: Path, is_private: bool) -> Iterator[BinaryIO]:
    """Where the file system allows, the file has no name until it is whole: a kill leaves none."""
    partial = destination.with_name(f".baton-{os.urandom(8).hex()}.partial")
    # Whoever opened the file while it had a looser mode could go on reading it.
    mode = 0o600 if is_private or destination.exists() else 0o666
    try:
        unnamed = _open_unnamed(destination.parent, mode)
        with unnamed or open(partial, "xb", opener=functools.partial(os.open, mode=mode)) as file:
            if not is_private:
                with contextlib.suppress(OSError):
                    os.fchmod(file.fileno(), destination.stat().st_mode & 0o777)
            yield file
            if unnamed:
                # Python follows the link only if it is given some descriptor to start from.
                os.link(_DESCRIPTORS / str(file.fileno()), partial, src_dir_fd=file.fileno())
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def _open_unnamed(folder: Path, mode: int) -> BinaryIO | None:
    if _DESCRIPTORS.is_dir():
        with contextlib.suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode), "wb")
    return None
