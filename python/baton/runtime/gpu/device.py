"""What a plan needs of a GPU. The CUDA driver and the emulator both provide it."""

from __future__ import annotations

import contextlib
import threading
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from baton.errors import DeviceError
from baton.runtime.manifest import GpuManifest
from baton.runtime.weights import Weight


class Memory:
    """A block on the device, which is freed when nothing refers to this object."""

    def __init__(self, device: Device, size: int) -> None:
        self.size = size
        self.address = device.allocate(max(size, 1))
        device.tie(self, partial(device.free, self.address))


class Device(ABC):
    """Work is queued in order. Addresses are integers, and all calls belong inside `use()`."""

    stream = 0
    has_graphs = False

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._releases: deque[Callable[[], None]] = deque()
        self._weights: weakref.WeakKeyDictionary[Weight, Memory] = weakref.WeakKeyDictionary()

    @contextlib.contextmanager
    def use(self) -> Iterator[None]:
        """One thread at a time, since a GPU gains little from more, and a capture forbids much."""
        with self._lock, self.current():
            self._release()
            yield
            self._release()

    def tie(self, owner: object, release: Callable[[], None]) -> None:
        """Call `release` after `owner` has gone, once that is safe."""
        weakref.finalize(owner, self._retire, release).atexit = False

    def _retire(self, release: Callable[[], None]) -> None:
        # The collector may run at any moment, even in the middle of a capture.
        self._releases.append(release)
        if self._lock.acquire(blocking=False):
            try:
                with contextlib.suppress(DeviceError), self.current():
                    self._release()
            finally:
                self._lock.release()

    def _release(self) -> None:
        while self._releases:
            self._releases.popleft()()

    def weight(self, weight: Weight) -> Memory:
        """Uploaded once, for all the plans that share it."""
        if weight not in self._weights:
            memory = Memory(self, weight.size)
            self.upload(memory.address, weight.data)
            self._weights[weight] = memory
        return self._weights[weight]

    def current(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    @abstractmethod
    def load(self, manifest: GpuManifest, code: bytes) -> Mapping[str, Any]:
        """The kernels by name. Each keeps its code loaded."""

    @abstractmethod
    def allocate(self, size: int) -> int: ...

    @abstractmethod
    def free(self, address: int) -> None: ...

    @abstractmethod
    def upload(self, address: int, array: np.ndarray) -> None: ...

    @abstractmethod
    def download(self, array: np.ndarray, address: int) -> None:
        """Waits for the work that is queued."""

    @abstractmethod
    def copy(self, destination: int, source: int, size: int) -> None: ...

    @abstractmethod
    def clear(self, address: int, size: int) -> None:
        """Fills with zeros. Unlike an upload, a graph can hold this."""

    @abstractmethod
    def launch(self, kernel: Any, blocks: int, threads: int, arguments: Sequence[int]) -> None: ...

    @abstractmethod
    def wait(self) -> None: ...

    def follow(self, streams: Iterable[int]) -> bool:
        """Puts later work after all that these streams have queued. False if it cannot."""
        return True

    def capture(self, enqueue: Callable[[], object]) -> Callable[[], None]:
        """Record what `enqueue` queues, without running it, and give what runs it."""
        raise DeviceError("this device has no graphs")


def pack_arguments(arguments: Sequence[int]) -> np.ndarray:
    """What `cuLaunchKernel` takes: the address of each argument. The values follow them.

    A narrower argument is read from the low bytes of its eight.
    """
    count = len(arguments)
    packed = np.empty(2 * count, np.int64)
    packed[:count] = packed.ctypes.data + 8 * np.arange(count, 2 * count)
    packed[count:] = arguments
    return packed
