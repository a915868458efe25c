"""C or C++ source that a code generator returns. It is all in Baton that needs a C compiler."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from baton.errors import BackendError, CompileError, OptionError, UnsupportedError
from baton.runtime.library import Library

__all__ = ["CSourceModuleCreate"]

_HEADER = Path(__file__).with_suffix(".h")
_HEADER_NAMES = (
    "dlpack/dlpack.h",
    *(f"tvm/runtime/{name}.h" for name in ("c_backend_api", "c_runtime_api", "packed_func")),
)

# TVM gives the format "c" to a C++ compiler, so such source often is C++.
_SIGNS_OF_CPP = re.compile(r'extern\s*"C"|TVM_DLL_EXPORT_TYPED_FUNC|std::|#\s*include\s*<\w+>')


class CSourceModule:
    type_key = "c"

    def __init__(self, code: str, fmt: str) -> None:
        self._code, self.format = code, fmt

    def get_source(self, fmt: str = "") -> str:
        return self._code

    def code_for(self, symbol: str) -> bytes:
        """A shared library for this machine, which exports `symbol`."""
        if symbol not in Library(self._library):
            raise BackendError(f"its C source exports no function {symbol!r}")
        return self._library

    @cached_property
    def _library(self) -> bytes:
        is_cpp = self.format != "c" or _SIGNS_OF_CPP.search(self._code)
        variable, default, source = ("CXX", "c++", "code.cc") if is_cpp else ("CC", "cc", "code.c")
        compiler = shlex.split(os.environ.get(variable, "")) or [default]
        if not shutil.which(compiler[0]):
            raise CompileError(
                f"a C source module needs a compiler, and there is no {compiler[0]!r}; "
                f"install one, or name it in ${variable}"
            )
        with tempfile.TemporaryDirectory(prefix="baton-") as folder:
            for header in (Path(folder, name) for name in _HEADER_NAMES):
                header.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(_HEADER, header)
            Path(folder, source).write_text(self._code, encoding="utf-8")
            # Without -Bsymbolic, a function that is named like one of the process's would lose.
            flags = "-O2", "-shared", "-fPIC", "-I.", "-Wl,-z,defs,-Bsymbolic"
            command = [*compiler, *flags, source, "-lm", "-o", "code.so"]
            done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
            if done.returncode:
                raise CompileError(f"{compiler[0]} failed: {done.stderr.strip()}")
            return Path(folder, "code.so").read_bytes()


def CSourceModuleCreate(
    code: str,
    fmt: str = "c",
    func_names: Sequence[str] | None = None,
    const_vars: Sequence[str] | None = None,
) -> CSourceModule:
    """The compiled code itself says which functions it has, so `func_names` is not read."""
    if fmt not in ("c", "cc", "cpp"):
        raise OptionError(f'the format of a C source module is "c", "cc" or "cpp", not {fmt!r}')
    if const_vars:
        raise UnsupportedError("const_vars are not loaded; write the constants into the source")
    return CSourceModule(str(code), fmt)
