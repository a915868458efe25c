"""Calls a library that `compile_library` wrote, as its header says to, and builds C programs."""

import ctypes
import re
import subprocess
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_void_p

import numpy as np

from baton.runtime.dtypes import dtype_named

STRICT = "-Wall", "-Wextra", "-Wpedantic", "-Werror"


class Tensor(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("data", c_void_p),
        ("dtype", c_int),
        ("rank", c_int32),
        ("shape", c_int64 * 16),
    )


class CError(Exception):
    """The message that a function returned."""


def _check(message, *_):
    if message:
        raise CError(message.decode())


class CLibrary:
    """A library, with a session."""

    def __init__(self, header, threads=3):
        text = header.read_text()
        prefix = re.search(r"^#ifndef (\w+)_H$", text, re.M)[1]
        self.counts = [int(n) for n in re.findall(r"_(?:IN|OUT)PUTS = (\d+)", text)]
        self.dtypes = {
            dtype_named(name.lower()): int(number)
            for name, number in re.findall(r"^  BATON_(\w+) = (\d+)", text, re.M)
        }
        library = ctypes.CDLL(str(header.with_suffix(".so")))
        for name in ("input", "output", "create", "run", "destroy"):
            setattr(self, name, library[f"{prefix}_{name}"])
        self.input.restype = self.output.restype = POINTER(Tensor)
        for function in (self.create, self.run):
            function.restype, function.errcheck = c_char_p, _check
        self._function = lambda name: library[f"{prefix}_{name}"]
        self.session = c_void_p()
        self.create(byref(self.session), threads)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.destroy(self.session)

    def tensor(self, array):
        return Tensor(None, array.ctypes.data, self.dtypes[array.dtype], array.ndim, array.shape)

    def call(self, name, *arguments):
        """Calls a function that may give a message."""
        function = self._function(name)
        function.restype, function.errcheck = c_char_p, _check
        function(*arguments)

    def __call__(self, *arrays, state=None):
        inputs = (Tensor * self.counts[0])(*map(self.tensor, arrays))
        outputs = (Tensor * self.counts[1])()
        if state is None:
            self.run(self.session, inputs, outputs)
        else:
            self.call("run_with_state", self.session, state, inputs, outputs)
        return {tensor.name.decode(): self._take(tensor) for tensor in outputs}

    def _take(self, tensor):
        (dtype,) = (dtype for dtype, number in self.dtypes.items() if number == tensor.dtype)
        array = np.empty(tensor.shape[: tensor.rank], dtype)
        ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
        ctypes.CDLL(None).free(c_void_p(tensor.data))
        return array


def build_command(compiler, source, folder, *libraries):
    """The command that builds `folder/program`, with no warning and no other library."""
    places = f"-I{folder}", f"-L{folder}", "-Wl,-rpath,$ORIGIN"
    linked = (f"-l{name}" for name in libraries)
    return [compiler, *STRICT, source, *places, *linked, "-o", folder / "program"]


def build(*arguments, flags=()):
    command = build_command(*arguments)
    subprocess.run([*command, *flags], check=True)
    return command[-1]
