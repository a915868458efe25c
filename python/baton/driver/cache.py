"""A cache on disk, keyed by content. Any number of processes may share it.

It only ever saves time: an entry that cannot be read or written is worked out again. Plans hold
weights, and kernels hold small constants, so only their owner may read entries.
"""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Callable
from pathlib import Path

from baton.errors import OutputError
from baton.support.files import write_atomically

VARIABLE = "BATON_CACHE_DIR"

_MOST_BYTES = {"kernels": 512 << 20, "models": 4 << 30}
_DIGEST_BYTES = 32
_OTHERS = stat.S_IRWXG | stat.S_IRWXO
# An entry, or what a killed process left of one. The user's folder may hold other files too.
_OURS = re.compile(r"[0-9a-f]{64}|\.baton-[0-9a-f]+\.partial")


def cache_path(kind: str, *key: object) -> Path:
    return _cache_folder() / kind / hashlib.sha256(repr(key).encode()).hexdigest()


def _cache_folder() -> Path:
    if chosen := os.environ.get(VARIABLE):
        return Path(chosen)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "baton/compiled"
    except RuntimeError:
        # A container's user may have no home. Nothing can be read or written under this path.
        return Path(os.devnull)


def cached_bytes(path: Path, make: Callable[[], bytes]) -> bytes:
    """The entry at `path`, which is made if it is missing or damaged."""
    if (data := read_entry(path)) is None:
        write_entry(path, data := make())
    return data


def read_entry(path: Path) -> bytes | None:
    """An entry's bytes, or None if it is missing or damaged."""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        digest, data = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(data).digest() == digest:
            mark_used(path)
            return data
    return None


def write_entry(path: Path, data: bytes) -> None:
    with contextlib.suppress(OSError, OutputError):
        make_folder_for(path)
        with write_atomically(path, is_durable=False, is_private=True) as file:
            file.write(hashlib.sha256(data).digest() + data)
    # A look through the whole folder is too slow for every kernel.
    if os.urandom(1) == b"\0":
        trim(path.parent)


def make_folder_for(entry: Path) -> None:
    for folder in (entry.parent.parent, entry.parent):
        folder.mkdir(0o700, parents=True, exist_ok=True)


def make_private() -> None:
    """Close a cache that is open to other users. Files that are not entries keep their modes,
    and so do the folders that hold any."""
    for folder in (_cache_folder() / kind for kind in _MOST_BYTES):
        with contextlib.suppress(OSError):
            if folder.stat().st_mode & _OTHERS:
                paths = list(folder.iterdir())
                entries = [p for p in paths if _OURS.fullmatch(p.name) and not p.is_symlink()]
                for entry in entries:
                    _shut_out_others(entry)
                if entries and entries == paths:
                    _shut_out_others(folder)


def _shut_out_others(path: Path) -> None:
    with contextlib.suppress(OSError):
        status = path.stat()
        if status.st_uid == os.geteuid() and status.st_mode & _OTHERS:
            path.chmod(stat.S_IMODE(status.st_mode) & ~_OTHERS)


def mark_used(path: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(path)


def trim(folder: Path) -> None:
    """Delete the entries that have gone unused for longest, until the rest fit the limit."""
    with contextlib.suppress(OSError):
        entries = {path: path.stat() for path in folder.iterdir() if _OURS.fullmatch(path.name)}
        room = _MOST_BYTES[folder.name]
        for path, status in sorted(entries.items(), key=lambda entry: -entry[1].st_mtime):
            if (room := room - status.st_size) < 0:
                path.unlink(missing_ok=True)
