"""Runs a plan on a GPU: one arena, weights uploaded once, and the launches replayed as a graph."""

import math
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from baton.errors import UnsupportedError
from baton.offload.registry import blaming
from baton.runtime.gpu.arrays import DeviceArray
from baton.runtime.gpu.device import Device, Memory
from baton.runtime.gpu.driver import open_gpu
from baton.runtime.gpu.emulator import open_emulator
from baton.runtime.gpu.program import STATUS_BYTES, Program
from baton.runtime.manifest import GpuManifest
from baton.runtime.plan import Plan
from baton.runtime.regions import LoadedRegion
from baton.runtime.signature import TensorInfo
from baton.runtime.weights import bring_in

DEVICES: dict[str, Callable[[], Device]] = {"cuda": open_gpu, "cuda-emulator": open_emulator}

# What kernels assume of every array.
_ALIGNMENT = 16

# A graph holds addresses, so each set of a caller's arrays has its own.
_MOST_GRAPHS = 16
_MOST_SPARE_OUTPUTS = 2

# An output's memory that its caller has let go of, and the streams that may still be reading it.
_Spare = tuple[Memory, set[int]]


def _size(info: TensorInfo) -> int | None:
    """None if the shape depends on data."""
    extents = [extent for extent in info.shape or () if isinstance(extent, int)]
    is_known = len(extents) == len(info.shape or ())
    return math.prod(extents) * info.dtype.itemsize if is_known else None


class GpuRunner:
    """If any input is on the GPU, the outputs stay there. `uses_graph` may change at any time."""

    def __init__(self, plan: Plan) -> None:
        manifest, self._plan, self.uses_graph = plan.manifest, plan, True
        assert isinstance(manifest, GpuManifest)
        self.device = device = DEVICES[manifest.device]()
        self._graphs: dict[tuple[int, ...], tuple[Callable[[], None], list[int]]] = {}
        self._staging: dict[int, Memory] = {}
        self._spares = [deque[_Spare](maxlen=_MOST_SPARE_OUTPUTS) for _ in plan.outputs]
        with device.use():
            self._program = Program(manifest, device, device.load(manifest, plan.code))
            for symbol, info in manifest.regions.items():
                region = LoadedRegion(info, threads=1)
                self._program.regions[symbol] = partial(
                    _run_region, region, region.make_entry(), device
                )
            bring_in(plan.weights)
            self._weights = [device.weight(weight) for weight in plan.weights]
            self._status, self._arena = (
                Memory(device, STATUS_BYTES),
                Memory(device, manifest.arena_bytes),
            )

    def run(self, arrays: Sequence[Any], times: np.ndarray | None = None) -> list[Any]:
        if times is not None:
            raise UnsupportedError("only a model for the CPU can be profiled; on a GPU, use nsys")
        given = [array for array in arrays if isinstance(array, DeviceArray)]
        device, infos, stays = self.device, self._plan.outputs, bool(given)
        with device.use():
            if given:
                device.follow(set().union(*(array.streams for array in given)))
            inputs = [self._place_input(slot, array) for slot, array in enumerate(arrays)]
            places = [self._place_output(i, len(arrays), stays) for i in range(len(infos))]
            try:
                returned = iter(self.enqueue([*inputs, *(place.address for place in places)]))
                self._program.raise_failure(self._status.address)
                outputs = [self._collect(i, x, returned, stays) for i, x in enumerate(places)]
                device.wait()
                return outputs
            finally:
                self._program.heap.clear()

    def enqueue(self, ports: Sequence[int]) -> list[int]:
        """Queue one run on inputs and outputs at these addresses, inside `device.use()`."""
        program, device = self._program, self.device
        addresses = [self._status.address, self._arena.address, *ports]
        addresses += [weight.address for weight in self._weights]
        if not (self.uses_graph and device.has_graphs) or program.needs_host:
            return program.run(addresses)

        if not (entry := self._graphs.pop(key := tuple(ports), None)):
            if program.regions:
                # A library may set itself up for new addresses, which a capture does not allow.
                program.run(addresses)
            returned: list[int] = []
            entry = device.capture(lambda: returned.extend(program.run(addresses))), returned
        self._graphs[key] = replay, returned = entry
        if len(self._graphs) > _MOST_GRAPHS:
            del self._graphs[next(iter(self._graphs))]
        replay()
        return returned

    def _stage(self, slot: int, size: int) -> Memory:
        if slot not in self._staging:
            self._staging[slot] = Memory(self.device, size)
        return self._staging[slot]

    def _place_input(self, slot: int, array: np.ndarray | DeviceArray) -> int:
        if isinstance(array, DeviceArray) and array.address % _ALIGNMENT == 0:
            return array.address
        address = self._stage(slot, array.nbytes).address
        if isinstance(array, np.ndarray):
            self.device.upload(address, array)
        elif array.nbytes:
            self.device.copy(address, array.address, array.nbytes)
        return address

    def _place_output(self, position: int, first_slot: int, stays: bool) -> Memory:
        size, spares = _size(self._plan.outputs[position]), self._spares[position]
        if not stays or size is None:
            return self._stage(first_slot + position, size or 0)
        if spares:
            memory, readers = spares.pop()
            if self.device.follow(readers):
                return memory
            # It is freed instead. That relies on `cuMemFree` waiting for every stream.
        return Memory(self.device, size)

    def _collect(self, position: int, place: Memory, returned: Any, stays: bool) -> Any:
        info = self._plan.outputs[position]
        is_open = _size(info) is None
        address = next(returned) if is_open else place.address
        shape: Any = tuple(next(returned) for _ in info.shape or ()) if is_open else info.shape
        if not stays:
            self.device.download(array := np.empty(shape, info.dtype), address)
            return array
        if is_open:
            place = Memory(self.device, math.prod(shape) * info.dtype.itemsize)
            if place.size:
                self.device.copy(place.address, address, place.size)
        output = DeviceArray(place.address, shape, info.dtype, place)
        if not is_open:
            # The same address in a later run finds its graph again.
            spare = place, output.streams
            weakref.finalize(output, self._spares[position].append, spare).atexit = False
        return output


def _run_region(region: LoadedRegion, entry: Any, device: Device, addresses: Sequence[int]) -> None:
    with blaming(region.backend, f"run {region.name}"):
        entry(addresses, device.stream)
