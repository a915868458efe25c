"""The part of oneDNN's C API that the back end uses. The numbers are those of version 3."""

from __future__ import annotations

import ctypes
import functools
import math
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any

from baton.errors import BackendError

LIBRARY = "libdnnl.so.3"

FLOAT32 = 3
INFERENCE = 0x60
_CPU = IN_ORDER = _ANY_LAYOUT = 1
_MOST_AXES = 12
_IMPLEMENTATION = 0x8
_PAUSE_SOFT = 1
_AVX2_FAMILY = (0x7, 0xF, 0x1F)
_BLOCKS_OF_EIGHT = {3: 69, 4: 102, 5: 142}  # aBc8b, aBcd8b and aBcde8b, by rank

ALGORITHMS = {
    "convolution": 0x1,
    "relu": 0x20,
    "tanh": 0x21,
    "elu": 0x22,
    "abs": 0x24,
    "logistic": 0x29,
    "clip": 0x2E,
    "gelu_tanh": 0x2B,
    "gelu_erf": 0x31,
    "max": 0x1FF,
    "average_with_padding": 0x2FF,
    "average": 0x3FF,
    "add": 0x1FFF0,
    "multiply": 0x1FFF1,
    "subtract": 0x1FFF5,
    "softmax": 0x30000,
}


class Role(IntEnum):
    """What a tensor is to a primitive."""

    SOURCE = 0x1
    SECOND_SOURCE = 0x2
    DESTINATION = 0x11
    WEIGHTS = 0x21
    BIAS = 0x29
    MEAN = 0x31
    VARIANCE = 0x32
    SCALE = 0x33
    SHIFT = 0x34
    SCRATCHPAD = 0x50


_QUERIES = {Role.SOURCE: 0x81, Role.WEIGHTS: 0x83, Role.DESTINATION: 0x85, Role.SCRATCHPAD: 0x88}


class Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


@functools.cache
def library() -> Any:
    folders = dict.fromkeys(Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix))
    for path in (*(str(folder / LIBRARY) for folder in folders), LIBRARY):
        with suppress(OSError):
            found = ctypes.CDLL(path)
            found.dnnl_status2str.restype = c_char_p
            found.dnnl_memory_desc_get_size.restype = c_size_t
            found.dnnl_primitive_desc_query_md.restype = c_void_p
            _stop_workers_before_forks(found)
            return found
    raise BackendError(
        f"oneDNN ({LIBRARY}) is not installed; get version 3 from your distribution, or with "
        "`conda install -c conda-forge onednn`"
    )


def _stop_workers_before_forks(dnnl: Any) -> None:
    """GNU's OpenMP would have a forked child wait for workers that only its parent has.

    They belong to the thread that forks, and start again when needed. LLVM's OpenMP, known by its
    `kmp_` functions, sees to this itself.
    """
    if hasattr(dnnl, "omp_pause_resource_all") and not hasattr(dnnl, "kmp_get_blocktime"):
        os.register_at_fork(before=lambda: dnnl.omp_pause_resource_all(_PAUSE_SOFT))


def check(status: int, name: str) -> None:
    if status:
        raise BackendError(f"dnnl_{name} failed: {library().dnnl_status2str(status).decode()}")


def call(name: str, *arguments: Any) -> None:
    check(getattr(library(), f"dnnl_{name}")(*arguments), name)


class Handle:
    """An object of oneDNN's of the type `kind`, which the function `creator` makes."""

    def __init__(self, kind: str, creator: str, *arguments: Any) -> None:
        self._as_parameter_ = pointer = c_void_p()
        call(creator, byref(pointer), *arguments)
        weakref.finalize(self, getattr(library(), f"dnnl_{kind}_destroy"), pointer).atexit = False

    @property
    def address(self) -> int | None:
        return self._as_parameter_.value


def extents(numbers: Sequence[int]) -> Any:
    return (c_int64 * _MOST_AXES)(*numbers)


class Layout(Handle):
    """A memory descriptor: a shape of floats, and where each element lies."""

    def __init__(self, shape: Sequence[int], creator: str, *arguments: Any) -> None:
        super().__init__("memory_desc", f"memory_desc_{creator}", *arguments)
        self.shape = tuple(shape)

    @staticmethod
    def plain(shape: Sequence[int]) -> Layout:
        strides = extents([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
        return Layout(shape, "create_with_strides", len(shape), extents(shape), FLOAT32, strides)

    @staticmethod
    def open(shape: Sequence[int]) -> Layout:
        """Leaves the choice to the primitive."""
        return Layout(shape, "create_with_tag", len(shape), extents(shape), FLOAT32, _ANY_LAYOUT)

    @staticmethod
    def blocked(shape: Sequence[int]) -> Layout:
        """With blocks of eight channels innermost. Fewer channels leave the choice open."""
        tag = _BLOCKS_OF_EIGHT[len(shape)] if shape[1] >= 8 else _ANY_LAYOUT
        return Layout(shape, "create_with_tag", len(shape), extents(shape), FLOAT32, tag)

    @staticmethod
    def channels_last(shape: Sequence[int]) -> Layout:
        order = [0, *range(2, len(shape)), 1]
        return Layout.plain([shape[axis] for axis in order]).transposed(inverse(order))

    @staticmethod
    def chosen(plan: Handle, role: Role, shape: Sequence[int]) -> Layout:
        """The layout that a primitive descriptor wants for one of its tensors."""
        found = library().dnnl_primitive_desc_query_md(plan, _QUERIES[role], 0)
        return Layout(shape, "clone", c_void_p(found))

    @property
    def bytes(self) -> int:
        return library().dnnl_memory_desc_get_size(self)

    @property
    def is_padded(self) -> bool:
        """Whether its last block of channels is filled up with zeros."""
        return self.bytes > 4 * math.prod(self.shape)

    def equals(self, other: Layout) -> bool:
        return bool(library().dnnl_memory_desc_equal(self, other))

    def transposed(self, order: Sequence[int]) -> Layout:
        """The same memory, with its axes named as by `np.transpose`."""
        places = (c_int * len(order))(*inverse(order))
        return Layout([self.shape[axis] for axis in order], "permute_axes", self, places)

    def reshaped(self, shape: Sequence[int]) -> Layout | None:
        """The same memory with another shape, unless its blocks do not allow that."""
        if tuple(shape) == self.shape:
            return self
        with suppress(BackendError):
            return Layout(shape, "reshape", self, len(shape), extents(shape))
        return None


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def prefers_blocks() -> bool:
    """With AVX2, oneDNN would choose channels last, though its blocked kernels are the faster."""
    return library().dnnl_get_effective_cpu_isa() in _AVX2_FAMILY


def is_generated(plan: Handle) -> bool:
    """Whether a primitive descriptor has a kernel made for it, and not a general fallback."""
    name = c_char_p()
    call("primitive_desc_query", plan, _IMPLEMENTATION, 0, byref(name))
    return (name.value or b"").startswith(b"jit")


@functools.cache
def engine() -> Handle:
    return Handle("engine", "engine_create", _CPU, c_size_t(0))


def executor() -> Callable[..., int]:
    """`dnnl_primitive_execute`, declared so that a call of it converts little."""
    prototype = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, POINTER(Argument))
    return prototype(("dnnl_primitive_execute", library()))


@functools.cache
def _openmp(name: str) -> Callable[..., int]:
    """A function of the OpenMP that oneDNN uses. One that it lacks does nothing."""
    return getattr(library(), name, lambda *_: 0)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """OpenMP's settings belong to the calling thread, which gets its own back afterwards."""
    before, patience = _openmp("omp_get_max_threads")(), _openmp("kmp_get_blocktime")()
    _openmp("omp_set_num_threads")(count)
    try:
        yield
    finally:
        _openmp("omp_set_num_threads")(before)
        let_workers_spin(patience)


def let_workers_spin(milliseconds: int) -> None:
    """How long OpenMP's threads wait for more work after the next primitive, before they sleep."""
    _openmp("kmp_set_blocktime")(milliseconds)
