"""Runs a plan on the CPU, with one native call."""

import ctypes
import math
import os
import weakref
from collections.abc import Sequence
from ctypes import c_int64, c_void_p

import numpy as np

from baton.errors import InputError
from baton.runtime.library import Library
from baton.runtime.machine import check_machine
from baton.runtime.manifest import CpuManifest
from baton.runtime.memory import Recycler, allocate
from baton.runtime.plan import Plan
from baton.runtime.regions import LoadedRegion, RegionCalls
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

    def run(
        self, arrays: Sequence[np.ndarray], times: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """`times`, if given, has an int64 for each step, to which its nanoseconds are added."""
        session = self._take_session()
        try:
            return session.run(arrays, times)
        finally:
            self._idle.append(session)

    def _take_session(self) -> "Session":
        while True:
            try:
                session = self._idle.pop()
            except IndexError:
                return Session(self._plan, self._library, self._threads, RegionCalls(self._regions))
            # After a fork, a session's threads exist only in the parent.
            if session.process == os.getpid():
                return session


class Session:
    """An arena and a pool of threads."""

    def __init__(self, plan: Plan, library: Library, threads: int, regions: RegionCalls) -> None:
        self._regions = regions
        manifest, self._plan, self.process = plan.manifest, plan, os.getpid()
        assert isinstance(manifest, CpuManifest)
        bring_in(plan.weights)
        self.arena = allocate(manifest.arena_bytes)
        self._state = allocate(manifest.session_bytes + threads * manifest.thread_bytes)
        self._address, self._arena_address = self._state.ctypes.data, self.arena.ctypes.data

        self._places = {info.name: _places_for(info) for info in plan.outputs}
        self._ports = len(plan.inputs) + len(plan.outputs)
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
        start(self._address, threads, manifest.thread_bytes)

    def run(self, arrays: Sequence[np.ndarray], times: np.ndarray | None) -> list[np.ndarray]:
        infos = self._plan.outputs
        outputs = list(map(self._place_output, infos))
        self._pointers[: self._ports] = [array.ctypes.data for array in (*arrays, *outputs)]
        if times is not None:
            self._time_steps(self._address, times.ctypes.data)
        try:
            self._signals.prepare()
            if code := self._run(self._address, self._arena_address, self._pointers):
                self._signals.raise_pending()
                self._regions.raise_failure(code)
                raise InputError(self._plan.manifest.errors[code - 1])
            return list(map(_collect, infos, outputs))
        finally:
            self._release(self._address)
            if times is not None:
                self._time_steps(self._address, None)

    def _place_output(self, info: TensorInfo) -> np.ndarray:
        return self._places[info.name].take()


def _places_for(info: TensorInfo) -> Recycler:
    """For the output itself, or for its address and extents if those depend on the data."""
    assert info.shape is not None
    extents = [extent for extent in info.shape if isinstance(extent, int)]
    if len(extents) < len(info.shape):
        return Recycler([1 + len(info.shape)], np.dtype(np.int64))
    return Recycler(extents, info.dtype)


def _stop(library: Library, state: np.ndarray, process: int) -> None:
    if process == os.getpid():
        library.function("baton_stop", None, c_void_p)(state.ctypes.data)
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(state))


def _collect(info: TensorInfo, place: np.ndarray) -> np.ndarray:
    if place.shape == info.shape:
        return place
    address, *shape = place.tolist()
    output = np.empty(shape, info.dtype)
    ctypes.memmove(output.ctypes.data, address, math.prod(shape) * info.dtype.itemsize)
    return output
