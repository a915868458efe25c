"""Runs a plan on the CPU, with one native call."""

import ctypes
import math
import os
import weakref
from collections.abc import Sequence
from ctypes import c_int64, c_void_p
from typing import Any

import numpy as np

from baton.errors import InputError
from baton.runtime.library import Library
from baton.runtime.machine import check_machine
from baton.runtime.manifest import CpuManifest
from baton.runtime.measuring import Measurer, Needs, Shape
from baton.runtime.memory import Recycler, allocate
from baton.runtime.plan import Plan
from baton.runtime.regions import LoadedRegion, RegionCalls
from baton.runtime.room import Budget, Room
from baton.runtime.signals import SignalWatcher
from baton.runtime.signature import TensorInfo
from baton.runtime.weights import bring_in


class CpuRunner:
    """Each run that is under way has a session to itself, so any thread may call `run`."""

    def __init__(self, plan: Plan, threads: int) -> None:
        manifest = plan.manifest
        assert isinstance(manifest, CpuManifest)
        check_machine(manifest.architecture, manifest.features, plan.code)
        self._plan, self._threads = plan, threads
        self._library = Library(plan.code)
        self._regions = [LoadedRegion(each, threads) for each in manifest.regions]
        self._idle: list[Session] = []
        self._budget = Budget()
        self.measure = Measurer(manifest, self._library)

    def run(
        self, arrays: Sequence[np.ndarray], times: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """`times`, if given, has an int64 for each step, to which its nanoseconds are added."""
        session = self._take_session(needs := self.measure(arrays))
        try:
            return session.run(arrays, needs, times)
        finally:
            self._idle.append(session)

    def _take_session(self, needs: Needs) -> "Session":
        """When the room changes, all the idle sessions go, and so give their memory back."""
        room = needs.room if needs.extents is None else self._budget.room_for(needs.room)
        while True:
            try:
                session = self._idle.pop()
            except IndexError:
                return self._new_session(room)
            # After a fork, a session's threads exist only in the parent.
            if session.process == os.getpid() and session.room == room:
                return session
            del session

    def _new_session(self, room: Room) -> "Session":
        regions = RegionCalls(self._regions)
        try:
            return Session(self._plan, self._library, self._threads, regions, room)
        except MemoryError:
            # Later runs must not ask for as much.
            self._budget = Budget()
            raise


class Session:
    """An arena and a pool of threads, for the runs that need no more than `room`."""

    def __init__(
        self, plan: Plan, library: Library, threads: int, regions: RegionCalls, room: Room
    ) -> None:
        self._regions, self.room = regions, room
        manifest, self._plan, self.process = plan.manifest, plan, os.getpid()
        assert isinstance(manifest, CpuManifest)
        bring_in(plan.weights)
        self.arena = allocate(room.arena)
        self._state = allocate(manifest.session_bytes + threads * room.thread)
        self._address, self._arena_address = self._state.ctypes.data, self.arena.ctypes.data

        self._places = {info.name: Recycler(info.dtype) for info in plan.outputs}
        self._ports = len(plan.inputs) + plan.is_open + len(plan.outputs)
        weights = [weight.data.ctypes.data for weight in plan.weights]
        addresses = [0] * self._ports + regions.addresses + weights
        self._pointers = (c_void_p * len(addresses))(*addresses)

        self._run = library.function("baton_run", c_int64, c_void_p, c_void_p, c_void_p)
        self._release = library.function("baton_release", None, c_void_p)
        self._time_steps = library.function("baton_time_steps", None, c_void_p, c_void_p)
        self._signals = SignalWatcher(library, self._address)
        start = library.function("baton_start", None, c_void_p, c_int64, c_int64)
        # Python's shutdown must not free the state, which the workers read until they are stopped.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._state))
        weakref.finalize(self, _stop, library, self._state, self.process).atexit = False
        start(self._address, threads, room.thread)

    def run(
        self, arrays: Sequence[np.ndarray], needs: Needs, times: np.ndarray | None
    ) -> list[np.ndarray]:
        infos = self._plan.outputs
        outputs = list(map(self._place_output, infos, needs.outputs))
        addresses: list[Any] = [array.ctypes.data for array in (*arrays, *outputs)]
        if needs.extents is not None:
            addresses.insert(len(arrays), ctypes.addressof(needs.extents))
        self._pointers[: self._ports] = addresses
        if times is not None:
            self._time_steps(self._address, times.ctypes.data)
        try:
            self._signals.prepare()
            if code := self._run(self._address, self._arena_address, self._pointers):
                self._signals.raise_pending()
                self._regions.raise_failure(code)
                raise InputError(self._plan.manifest.errors[code - 1])
            return list(map(_collect, infos, needs.outputs, outputs))
        finally:
            self._release(self._address)
            if times is not None:
                self._time_steps(self._address, None)

    def _place_output(self, info: TensorInfo, shape: Shape | None) -> np.ndarray:
        """For the output itself, or for its address and extents if those depend on the data."""
        if shape is None:
            return np.empty(1 + len(info.shape or ()), np.int64)
        return self._places[info.name].take(shape)


def _stop(library: Library, state: np.ndarray, process: int) -> None:
    if process == os.getpid():
        library.function("baton_stop", None, c_void_p)(state.ctypes.data)
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(state))


def _collect(info: TensorInfo, known: Shape | None, place: np.ndarray) -> np.ndarray:
    if known is not None:
        return place
    address, *shape = place.tolist()
    output = np.empty(shape, info.dtype)
    ctypes.memmove(output.ctypes.data, address, math.prod(shape) * info.dtype.itemsize)
    return output
