"""Hashes of the compiler itself, so that changing it invalidates what it has cached.

They are of content: a version, a size or a date can stay the same across a change.
"""

import functools

from baton.driver.surroundings import hash_file, outdated_process, own_files
from baton.ir.native import NATIVE_PATH, native


@functools.cache
def plugin_stamp() -> tuple[str, str]:
    """Identifies the native code, which decides what LLVM makes of a kernel."""
    return native.llvm_version, hash_file(NATIVE_PATH)


@functools.cache
def compiler_stamp() -> tuple[object, ...]:
    """Identifies the native code and the source files, which together decide a plan."""
    files = ((name, path) for name, path in own_files() if not name.endswith(".so"))
    return plugin_stamp(), outdated_process(), *sorted((name, hash_file(x)) for name, x in files)
