"""Identifies this installation and this processor, without loading the compiler."""

import contextlib
import functools
import hashlib
import importlib.util
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from baton.runtime.features import host_features
from baton.runtime.machine import host_caches
from baton.support.held_file import mark_of
from baton.support.installation import IMPORTED_AT

_SUFFIXES = (".py", ".c", ".so", ".o", ".json")
_BLOCK = 1 << 16

# Each is replaced as a whole, so the mark of one of its files shows a new install.
_DEPENDENCIES = ("onnx", "numpy", "ml_dtypes")

_NAMING_A_PROCESSOR = {
    *("vendor_id", "cpu family", "model", "stepping"),
    *("CPU implementer", "CPU part", "CPU variant"),
}


@functools.cache
def installation_stamp() -> tuple[object, ...]:
    """Changes whenever one of Baton's files is written, or a dependency is installed again."""
    statuses = _statuses()
    marks = [(path, mark_of(status) or hash_file(path)) for path, status in statuses.items()]
    return outdated_process(statuses), *marks


def outdated_process(statuses: Mapping[str, os.stat_result] | None = None) -> int | None:
    """If Baton has changed since its import, a number that keeps this process's entries apart.

    The process may then be running older code than any stamp describes.
    """
    statuses, now = statuses or _statuses(), time.time_ns()
    is_outdated = any(IMPORTED_AT < each.st_ctime_ns <= now for each in statuses.values())
    return IMPORTED_AT if is_outdated else None


def hash_file(path: str | Path) -> str:
    # `hashlib.file_digest` would clear a large buffer for each of hundreds of small files.
    hasher = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(_BLOCK):
            hasher.update(block)
    return hasher.hexdigest()


def own_files() -> Iterator[tuple[str, str]]:
    """Each of Baton's files, as a name that holds wherever it is installed, and as a path."""
    # In an editable install, these three lie in different folders.
    for top in {os.path.dirname(x) for x in _origins("baton", "baton.passes", "baton._native")}:
        for folder, children, names in os.walk(top):
            children[:] = (each for each in children if each != "__pycache__")
            paths = (f"{folder}/{name}" for name in names if name.endswith(_SUFFIXES))
            yield from ((path.removeprefix(top), path) for path in paths)


def _statuses() -> dict[str, os.stat_result]:
    statuses = {}
    for path in (*sorted({path for _, path in own_files()}), *_origins(*_DEPENDENCIES)):
        with contextlib.suppress(FileNotFoundError):
            statuses[path] = os.stat(path)
    return statuses


def _origins(*modules: str) -> list[str]:
    return [x.origin for x in map(importlib.util.find_spec, modules) if x and x.origin]


def processor_stamp() -> tuple[object, ...]:
    """All that the target "llvm" takes from this machine."""
    named = []
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as file:
        for line in iter(lambda: file.readline().strip(), ""):
            if line.partition(":")[0].strip() in _NAMING_A_PROCESSOR:
                named.append(line)
    return named, sorted(host_features()), sorted(host_caches().items())
