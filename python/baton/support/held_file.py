"""Open files, and marks that tell without reading a file that it has not changed."""

import ctypes
import os
import time
import weakref
from pathlib import Path

_NANOSECONDS = 10**9

# Two writes within one tick of the kernel's clock get one time, and a write takes a while.
_SETTLED_NANOSECONDS = _NANOSECONDS

# The file systems that date every change, by their numbers in statfs(2). tmpfs misses writes
# through a memory map, and a network's or FUSE's times come from a cache or from another program.
_DATING_EVERY_CHANGE = {
    0xEF53: "ext4",
    0x58465342: "xfs",
    0x9123683E: "btrfs",
    0xF2F52010: "f2fs",
    0x794C7630: "overlay",
}


def mark_of(status: os.stat_result) -> str | None:
    """Which file this is, and when it last changed. None if its times are too coarse to tell.

    A program can put the modification time back, but not the change time.
    """
    if status.st_ctime_ns % _NANOSECONDS == 0:
        return None
    place = f"{status.st_dev} {status.st_ino}"
    return f"{place} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class HeldFile:
    """A file that stays readable if it is moved or replaced. Opening it may raise an `OSError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Without O_NONBLOCK, opening a pipe would wait for a writer.
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        weakref.finalize(self, os.close, self.descriptor)

    def status(self) -> os.stat_result:
        return os.fstat(self.descriptor)

    def lasting_mark(self) -> str | None:
        """Its mark, provided that any write from now on will change that."""
        status = self.status()
        is_settled = time.time_ns() - status.st_ctime_ns >= _SETTLED_NANOSECONDS
        if not is_settled or self._file_system() not in _DATING_EVERY_CHANGE:
            return None
        try:
            # A write through a memory map is dated only if it finds its page clean.
            os.fdatasync(self.descriptor)
        except OSError:
            return None
        return mark_of(status)

    def _file_system(self) -> int | None:
        # Python has only statvfs, which leaves out the type. That is the first word of a statfs.
        words = (ctypes.c_ulong * 32)()
        return None if ctypes.CDLL(None).fstatfs(self.descriptor, words) else words[0]
