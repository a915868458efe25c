"""A little of PyTorch, on the driver's stand-in. Its streams work only when they are waited for."""

import contextlib
import ctypes
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from cuda.bindings import driver

from baton.runtime.dlpack import tensor_in
from baton.runtime.gpu.arrays import DeviceArray, to_gpu

LEGACY = 1

_current = threading.local()
# Like PyTorch, it frees nothing. Freeing would wait for every stream.
_cached = []


def call(name, *arguments):
    """In the thread's own capture mode, as another library's call is."""
    driver.cuInit(0)
    driver.cuCtxPushCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
    status, *results = getattr(driver, name)(*arguments)
    driver.cuCtxPopCurrent()
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{name} gave {status.name}")
    return results[0] if results else None


def _stream():
    return getattr(_current, "stream", LEGACY)


def new_stream(is_blocking=False):
    stream = int(call("cuStreamCreate", int(not is_blocking)))
    ctypes.CDLL("libcuda.so.1").make_late(ctypes.c_void_p(stream))
    return stream


@contextlib.contextmanager
def _using(stream):
    before, _current.stream = _stream(), stream
    try:
        yield
    finally:
        _current.stream = before


class Graph:
    def replay(self):
        call("cuGraphLaunch", self.ready, _stream())


@contextlib.contextmanager
def _capturing(graph, is_blocking=False):
    with _using(stream := new_stream(is_blocking)):
        call("cuStreamBeginCapture", stream, driver.CUstreamCaptureMode(0))  # the global mode
        try:
            yield
        finally:
            graph.ready = call("cuGraphInstantiate", call("cuStreamEndCapture", stream), 0)


class Tensor:
    def __init__(self, array):
        self.array = array

    def copy_(self, source):
        to, size = self.array.address, self.array.nbytes
        call("cuMemcpyDtoDAsync", to, source.array.address, size, _stream())
        return self

    def clone(self):
        return zeros_like(self).copy_(self)

    def cuda(self):
        return self

    cpu = cuda

    def numpy(self):
        copy = np.empty(self.array.shape, self.array.dtype)
        call("cuMemcpyDtoHAsync", copy.ctypes.data, self.array.address, copy.nbytes, _stream())
        return copy

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream=-1):
        if stream not in (-1, _stream()):
            call("cuEventRecord", event := call("cuEventCreate", 0), _stream())
            call("cuStreamWaitEvent", stream, event, 0)
        return replace(self.array).__dlpack__()


def from_numpy(array):
    _cached.append(to_gpu(array))
    return Tensor(_cached[-1])


def zeros_like(tensor):
    return from_numpy(np.zeros(tensor.array.shape, tensor.array.dtype))


def from_dlpack(value):
    tensor = tensor_in(capsule := value.__dlpack__(stream=_stream()))
    shape, dtype = tuple(tensor.shape[: tensor.ndim]), np.dtype(tensor.dtype_name)
    return Tensor(DeviceArray(tensor.address, shape, dtype, capsule))


cuda = SimpleNamespace(
    CUDAGraph=Graph,
    Stream=new_stream,
    _sleep=lambda _cycles: None,
    default_stream=lambda: LEGACY,
    graph=_capturing,
    is_available=lambda: True,
    stream=_using,
    synchronize=lambda: call("cuCtxSynchronize"),
)
