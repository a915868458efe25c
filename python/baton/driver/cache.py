"""A cache on disk, keyed by content. Any number of processes may share it.

It only ever saves time: an entry that cannot be read or written is worked out again.
"""

import contextlib
import hashlib
import os
import re
import secrets
from collections.abc import Callable
from pathlib import Path

from baton.errors import OutputError
from baton.files import write_atomically

VARIABLE = "BATON_CACHE_DIR"

_MOST_BYTES = {"kernels": 512 << 20, "models": 4 << 30}
_DIGEST_BYTES = 32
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
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        digest, data = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(data).digest() == digest:
            mark_used(path)
            return data
    data = make()
    with contextlib.suppress(OSError, OutputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path, is_durable=False) as file:
            file.write(hashlib.sha256(data).digest() + data)
    # A look through the whole folder is too slow for every kernel.
    if secrets.randbelow(1000) == 0:
        trim(path.parent)
    return data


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
