"""A real GPU, through the CUDA driver's API."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from baton.errors import DeviceError
from baton.runtime.gpu.device import Device, pack_arguments
from baton.runtime.manifest import CudaManifest, GpuManifest

ORDINAL = 0
"""CUDA_VISIBLE_DEVICES decides which GPU that is."""

DEFAULT_STREAM = 1
"""CUDA's legacy default stream, which has this number in both the driver and DLPack."""

_TOO_OLD = "the NVIDIA driver is too old"
_MEANINGS = {
    "CUDA_ERROR_NO_DEVICE": "there is no NVIDIA GPU",
    "CUDA_ERROR_STUB_LIBRARY": "there is no NVIDIA driver, only a stub of one",
    "CUDA_ERROR_OUT_OF_MEMORY": "the GPU is out of memory",
    "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": _TOO_OLD,
    "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH": "the NVIDIA driver's library and kernel module differ",
    "CUDA_ERROR_JIT_COMPILER_NOT_FOUND": "the NVIDIA driver's PTX compiler is missing",
    "CUDA_ERROR_NOT_INITIALIZED": "CUDA cannot be used, as after a fork",
}

_opening = threading.Lock()
_opened: list[CudaDevice] = []


def open_gpu() -> CudaDevice:
    with _opening:
        if not _opened:
            _opened.append(CudaDevice())
        return _opened[0]


class _Handle:
    """Something of the driver's, which is destroyed with this object."""

    def __init__(self, device: CudaDevice, value: Any, destroy: str) -> None:
        self.value = value
        device.tie(self, partial(device.call, destroy, value))


@dataclass(frozen=True)
class _Kernel:
    function: Any
    module: _Handle


class CudaDevice(Device):
    """Other libraries that hand over an array make `input_stream` wait until it is written.

    They cannot be given `stream` for that, since another thread may be capturing it.
    """

    has_graphs = True

    def __init__(self) -> None:
        super().__init__()
        try:
            from cuda.bindings import driver
        except ImportError:
            raise DeviceError("running on a GPU needs the package cuda-bindings") from None
        self._api = driver
        self._relaxed = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        try:
            self.call("cuInit", 0)
        except DeviceError:
            raise
        except (OSError, RuntimeError):
            raise DeviceError("there is no NVIDIA driver: libcuda.so.1 cannot be loaded") from None

        device, attributes = self.call("cuDeviceGet", ORDINAL), driver.CUdevice_attribute
        major, minor = (
            self.call("cuDeviceGetAttribute", attribute, device)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.capability = 10 * major + minor
        name = self.call("cuDeviceGetName", 256, device)
        self.name = name.partition(b"\0")[0].decode(errors="replace")
        # PyTorch, CuPy and cuDNN use the primary context, so its addresses are valid for them.
        self._context = self.call("cuDevicePrimaryCtxRetain", device)
        with self.current():
            # The default stream cannot be captured.
            flags = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
            self._stream = self.call("cuStreamCreate", flags)
            self.input_stream = int(self.call("cuStreamCreate", flags))
            untimed = int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING)
            self._event = self.call("cuEventCreate", untimed)
        self.stream = int(self._stream)

    def call(self, name: str, *arguments: Any) -> Any:
        """Each function of the bindings gives a status, and then its result if it has one."""
        status, *results = getattr(self._api, name)(*arguments)
        if status != self._api.CUresult.CUDA_SUCCESS:
            meaning = _MEANINGS.get(status.name, "the CUDA driver failed")
            raise DeviceError(f"{meaning} ({name} gave {status.name})")
        return results[0] if results else None

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Sets the thread's context and capture mode, and then restores the caller's.

        In any mode but the relaxed one, allocating, freeing or waiting can invalidate a graph that
        another library is capturing.
        """
        with contextlib.ExitStack() as restoring:
            self.call("cuCtxPushCurrent", self._context)
            restoring.callback(self._api.cuCtxPopCurrent)
            mode = self.call("cuThreadExchangeStreamCaptureMode", self._relaxed)
            restoring.callback(self._api.cuThreadExchangeStreamCaptureMode, mode)
            yield

    def load(self, manifest: GpuManifest, code: bytes) -> Mapping[str, Any]:
        assert isinstance(manifest, CudaManifest)
        if self.capability < manifest.capability:
            raise DeviceError(
                f"the model is compiled for sm_{manifest.capability}, but this GPU "
                f"({self.name}) is sm_{self.capability}, which is older"
            )
        kernels = {}
        for names, text in zip(manifest.modules, code.split(b"\0")[:-1], strict=True):
            module = _Handle(self, self.call("cuModuleLoadData", text + b"\0"), "cuModuleUnload")
            for name in names:
                function = self.call("cuModuleGetFunction", module.value, name.encode())
                kernels[name] = _Kernel(function, module)
        return kernels

    def allocate(self, size: int) -> int:
        try:
            return int(self.call("cuMemAlloc", size))
        except DeviceError as error:
            raise DeviceError(f"cannot allocate {size:,} bytes: {error}") from None

    def free(self, address: int) -> None:
        self.call("cuMemFree", address)

    def upload(self, address: int, array: np.ndarray) -> None:
        # The driver has read pageable memory by the time it returns. Memory that a caller has
        # pinned is read later, but a run holds its inputs until it has waited.
        if array.nbytes:
            self.call("cuMemcpyHtoDAsync", address, array.ctypes.data, array.nbytes, self._stream)

    def download(self, array: np.ndarray, address: int) -> None:
        if array.nbytes:
            self.call("cuMemcpyDtoHAsync", array.ctypes.data, address, array.nbytes, self._stream)
        self.wait()

    def copy(self, destination: int, source: int, size: int) -> None:
        self.call("cuMemcpyDtoDAsync", destination, source, size, self._stream)

    def clear(self, address: int, size: int) -> None:
        self.call("cuMemsetD8Async", address, 0, size, self._stream)

    def launch(self, kernel: Any, blocks: int, threads: int, arguments: Sequence[int]) -> None:
        # The driver copies the arguments before it returns, in a capture too.
        packed, sizes = pack_arguments(arguments), (blocks, 1, 1, threads, 1, 1)
        self.call("cuLaunchKernel", kernel.function, *sizes, 0, self._stream, packed.ctypes.data, 0)

    def wait(self) -> None:
        # Never for the whole context: in any mode, that invalidates every capture.
        self.call("cuStreamSynchronize", self._stream)

    def follow(self, streams: Iterable[int]) -> bool:
        wanted = set(streams)
        usable = set(filter(self._can_record_on, wanted))
        for stream in usable:
            self.call("cuEventRecord", self._event, stream)
            self.call("cuStreamWaitEvent", self._stream, self._event, 0)
        return usable == wanted

    def _can_record_on(self, stream: int) -> bool:
        # A stream of another library's own may have been destroyed since it was named.
        if stream != DEFAULT_STREAM:
            return stream == self.input_stream
        # The default stream is unusable while a blocking stream is captured. Asking does no harm.
        status, _ = self._api.cuStreamIsCapturing(stream)
        return bool(status == self._api.CUresult.CUDA_SUCCESS)

    def capture(self, enqueue: Callable[[], object]) -> Callable[[], None]:
        self.call("cuStreamBeginCapture", self._stream, self._relaxed)
        try:
            enqueue()
        except BaseException:
            # The stream is of no use until its capture has ended.
            with contextlib.suppress(DeviceError):
                self.call("cuGraphDestroy", self.call("cuStreamEndCapture", self._stream))
            raise
        graph = self.call("cuStreamEndCapture", self._stream)
        try:
            ready = _Handle(self, self.call("cuGraphInstantiate", graph, 0), "cuGraphExecDestroy")
        finally:
            self.call("cuGraphDestroy", graph)
        return lambda: self.call("cuGraphLaunch", ready.value, self._stream)
