"""Identifies this installation and this processor, without loading the compiler."""

import contextlib
import functools
import hashlib
import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path

from baton.runtime.features import host_features
from baton.runtime.machine import host_caches
from baton.support.held_file import mark_of
from baton.support.installation import IMPORTED_AT

_SUFFIXES = (".py", ".c", ".so", ".o", ".json")

# Each is replaced as a whole, so one of its files stands for it.
_DEPENDENCIES = ("onnx", "numpy", "ml_dtypes")

_NAMING_A_PROCESSOR = {
    *("vendor_id", "cpu family", "model", "stepping"),
    *("CPU implementer", "CPU part", "CPU variant"),
}


@functools.cache
def installation_stamp() -> tuple[object, ...]:
    """Changes whenever one of Baton's files is written, or a dependency is installed again."""
    marks = [(path, mark_of(status) or hash_file(path)) for path, status in _statuses().items()]
    return outdated_process(), *marks


def outdated_process() -> int | None:
    """If Baton has changed since its import, a number that keeps this process's entries apart.

    The process may then be running older code than any stamp describes.
    """
    is_outdated = any(status.st_ctime_ns > IMPORTED_AT for status in _statuses().values())
    return IMPORTED_AT if is_outdated else None


def hash_file(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _statuses() -> dict[str, os.stat_result]:
    # In an editable install, these three lie in different folders.
    folders = {os.path.dirname(x) for x in _origins("baton", "baton.passes", "baton._native")}
    paths = {path for folder in folders for path in _files_in(folder)}
    statuses = {}
    for path in (*sorted(paths), *_origins(*_DEPENDENCIES)):
        with contextlib.suppress(FileNotFoundError):
            statuses[path] = os.stat(path)
    return statuses


def _origins(*modules: str) -> list[str]:
    return [x.origin for x in map(importlib.util.find_spec, modules) if x and x.origin]


def _files_in(folder: str) -> Iterator[str]:
    for parent, children, names in os.walk(folder):
        children[:] = (each for each in children if each != "__pycache__")
        yield from (os.path.join(parent, name) for name in names if name.endswith(_SUFFIXES))


def processor_stamp() -> tuple[object, ...]:
    """All that the target "llvm" takes from this machine."""
    named = []
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as file:
        for line in iter(lambda: file.readline().strip(), ""):
            if line.partition(":")[0].strip() in _NAMING_A_PROCESSOR:
                named.append(line)
    return named, sorted(host_features()), sorted(host_caches().items())
