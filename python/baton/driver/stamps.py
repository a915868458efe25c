"""Hashes of the compiler itself, so that changing it invalidates what it has cached.

They are of content: a version, a size or a date can stay the same across a change.
"""

import functools
from pathlib import Path

import baton.passes
from baton.driver.surroundings import hash_file, outdated_process
from baton.ir.native import PLUGIN_PATH, native


@functools.cache
def plugin_stamp() -> tuple[str, str]:
    """Identifies the native code, which decides what LLVM makes of a kernel."""
    return native.llvm_version, hash_file(PLUGIN_PATH)


@functools.cache
def compiler_stamp() -> tuple[object, ...]:
    """Identifies the native code and the source files, which together decide a plan."""
    folders = {Path(baton.__file__).parent, *map(Path, baton.passes.__path__)}
    sources = (
        (str(file.relative_to(folder)), hash_file(file))
        for folder in folders
        for pattern in ("*.py", "*.c")
        for file in folder.rglob(pattern)
    )
    objects = map(hash_file, sorted(PLUGIN_PATH.parent.glob("*.o")))
    return plugin_stamp(), outdated_process(), *objects, *sorted(sources)
