"""Reads MLIR's text and bytecode.

MLIR's readers trust their input: damaged bytecode or deep nesting can crash them, or have them
allocate without end. So a child process reads the file first, and this one reads only what MLIR's
writer has made of it there.
"""

import mmap
import os
import re
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mlir import ir

from baton.errors import BatonError, ModelError
from baton.ir.limits import check_limits
from baton.ir.module import parse_module, to_bytecode
from baton.support.file_kinds import describe_other
from baton.support.files import read_bytes
from baton.support.isolation import CrashError, bytes_from_fork
from baton.support.limits import MOST_NESTING

_BYTECODE = b"ML\xefR"
# The child answers with one of these, and then bytecode or a message.
_SOUND, _REFUSED = b"+", b"-"
# Far less than any caller has, so that what fits the child's stack is safe here.
_STACK_BYTES = 1 << 20


def read_module(path: Path) -> ir.Module:
    """A module that is valid, and within Baton's limits."""
    source = read_bytes(path, ModelError).removeprefix(b"\xef\xbb\xbf")
    if reason := describe_other(source, "bytecode"):
        raise ModelError(f"{path} is not MLIR: {reason}")
    kind, answer = _ask_child(source)
    if kind == _SOUND:
        del source
        return parse_module(answer)
    reason = answer.decode() if kind == _REFUSED else "MLIR's reader cannot get through it"
    if source.startswith(_BYTECODE) and "limit" not in reason:
        reason = f"the bytecode is truncated, damaged or from a newer MLIR: {reason}"
    elif kind != _REFUSED:
        reason += f"; it is damaged, or nests past the limit of {MOST_NESTING}"
    raise ModelError(f"{path}: {reason}")


def _ask_child(source: bytes) -> tuple[bytes, bytes]:
    try:
        answer = bytes_from_fork(lambda: _answer_in_confinement(source))
    except CrashError:
        answer = b""
    return answer[:1], answer[1:]


def _answer_in_confinement(source: bytes) -> bytes:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    _restrict(len(source))
    threading.stack_size(_STACK_BYTES)
    try:
        return _SOUND + ThreadPoolExecutor(1).submit(_rewritten, source).result()
    except BatonError as error:
        return _REFUSED + str(error).encode()
    except UnicodeDecodeError:
        return _REFUSED + b"it has a name or a string that is not UTF-8"


def _restrict(file_bytes: int) -> None:
    """Allows many times the memory and the time that a sound file of this size takes."""
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    for kind, most in (
        (resource.RLIMIT_AS, in_use + (1 << 30) + 256 * file_bytes),
        (resource.RLIMIT_CPU, 10 + file_bytes // 20_000),
        (resource.RLIMIT_CORE, 0),
    ):
        soft, hard = resource.getrlimit(kind)
        if soft == resource.RLIM_INFINITY or most < soft:
            resource.setrlimit(kind, (most, hard))


def _rewritten(source: bytes) -> bytes:
    module = parse_module(source)
    check_limits(module)
    # MLIR's strings are bytes, which it prints with escapes. Python needs them to be UTF-8.
    text = module.operation.get_asm(
        binary=True, large_elements_limit=0, enable_debug_info=True, assume_verified=True
    )
    re.sub(rb"\\(\\|[0-9A-F]{2})", _unescaped, text).decode()
    parse_module(bytecode := to_bytecode(module))
    return bytecode


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)])
