"""Runs a plan on the CPU, with one native call."""

import ctypes
import os
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_int64, c_void_p
from typing import Any, NoReturn

import numpy as np

from baton.errors import InputError
from baton.runtime.direct import DirectCall, has_direct_call
from baton.runtime.library import Library
from baton.runtime.machine import check_machine
from baton.runtime.manifest import CpuManifest
from baton.runtime.measuring import Measurer, Needs, Shape
from baton.runtime.memory import LEAST_RECYCLED_BYTES, Recycler, allocate
from baton.runtime.plan import Plan
from baton.runtime.regions import LoadedRegion, RegionCalls
from baton.runtime.room import Budget, Room
from baton.runtime.signals import SignalWatcher
from baton.runtime.signature import TensorInfo
from baton.runtime.weights import bring_in

Placer = Callable[[Plan, Sequence[Shape | None]], dict[int, np.ndarray]]
"""Provides the memory for some of a plan's outputs, by position, given the shapes of all."""


class CpuRunner:
    """Runs one plan. Each run under way has a session to itself, so any thread may call `run`."""

    def __init__(self, plan: Plan, threads: int) -> None:
        manifest = plan.manifest
        assert isinstance(manifest, CpuManifest)
        check_machine(manifest.architecture, manifest.features, plan.code)
        self.plan, self._threads = plan, threads
        self._library = Library(plan.code)
        self._regions = [LoadedRegion(each, threads) for each in manifest.regions]
        self._idle: list[Session] = []
        self._budget = Budget()
        self.measure = Measurer(manifest, self._library)
        self._inputs = [info.name for info in plan.inputs]
        self._outputs = [info.name for info in plan.outputs]

    def run(
        self,
        arrays: Sequence[np.ndarray],
        times: np.ndarray | None = None,
        place: Placer | None = None,
    ) -> list[np.ndarray]:
        """`times`, if given, has an int64 for each step, to which its nanoseconds are added."""
        session = self._take_session(needs := self.measure(arrays))
        try:
            return session.run(arrays, needs, times, place)
        finally:
            self._idle.append(session)

    def run_directly(
        self, inputs: dict[str, Any], place: Placer | None = None
    ) -> dict[str, np.ndarray] | None:
        """The outputs, if an idle session can take these inputs as they are. Else None, at once."""
        try:
            session = self._idle.pop()
        except IndexError:
            return None
        try:
            direct = session.direct
            if not direct or len(inputs) != len(self._inputs) or session.process != os.getpid():
                return None
            arrays: Any = tuple(map(inputs.get, self._inputs))
            if not (needs := direct.bind(arrays)):
                return None
            if self.plan.is_open and self._budget.room_for(needs.room) != session.room:
                return None
            outputs = session.place_outputs(needs, place)
            session.signals.prepare()
            if code := direct.run(outputs):
                session.fail(code)
            return dict(zip(self._outputs, outputs))  # noqa: B905
        finally:
            self._idle.append(session)

    def _take_session(self, needs: Needs) -> "Session":
        """An idle session with the right room, or a new one. Those with another room are freed."""
        room = self._budget.room_for(needs.room) if self.plan.is_open else needs.room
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
            session = Session(self.plan, self._library, self._threads, regions, room)
        except MemoryError:
            # Later runs must not ask for as much.
            self._budget = Budget()
            raise
        if has_direct_call(manifest := self.plan.manifest, self._library):
            session.direct = DirectCall(manifest, self._library, self.measure, session.addresses)
        return session


class Session:
    """An arena and a pool of threads, for the runs that need no more than `room`."""

    direct: DirectCall | None = None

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
        self._dtypes = [info.dtype for info in plan.outputs]
        self._ports = len(plan.inputs) + plan.is_open + len(plan.outputs)
        weights = [weight.data.ctypes.data for weight in plan.weights]
        addresses = [0] * self._ports + regions.addresses + weights
        self._pointers = (c_void_p * len(addresses))(*addresses)

        self._run = library.function("baton_run", c_int64, c_void_p, c_void_p, c_void_p)
        self._release = library.function("baton_release", None, c_void_p)
        self._time_steps = library.function("baton_time_steps", None, c_void_p, c_void_p)
        self.signals = SignalWatcher(library, self._address)
        start = library.function("baton_start", None, c_void_p, c_int64, c_int64)
        # Python's shutdown must not free the state, which the workers read until they are stopped.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._state))
        weakref.finalize(self, _stop, library, self._state, self.process).atexit = False
        start(self._address, threads, room.thread)

    @property
    def addresses(self) -> tuple[int, int, int]:
        """The arguments of the plan's entry."""
        return self._address, self._arena_address, ctypes.addressof(self._pointers)

    def run(
        self,
        arrays: Sequence[np.ndarray],
        needs: Needs,
        times: np.ndarray | None,
        place: Placer | None = None,
    ) -> list[np.ndarray]:
        infos, outputs = self._plan.outputs, self._place_each(needs, place)
        addresses: list[Any] = [array.ctypes.data for array in (*arrays, *outputs)]
        if needs.extents is not None:
            addresses.insert(len(arrays), ctypes.addressof(needs.extents))
        self._pointers[: self._ports] = addresses
        if times is not None:
            self._time_steps(self._address, times.ctypes.data)
        try:
            self.signals.prepare()
            if code := self._run(self._address, self._arena_address, self._pointers):
                self.fail(code)
            return list(map(self._collect, infos, needs.outputs, outputs))
        finally:
            self._release(self._address)
            if times is not None:
                self._time_steps(self._address, None)

    def fail(self, code: int) -> NoReturn:
        """Raises the reason why a run has ended with this code."""
        self.signals.raise_pending()
        self._regions.raise_failure(code)
        raise InputError(self._plan.manifest.errors[code - 1])

    def place_outputs(self, needs: Needs, place: Placer | None) -> tuple[np.ndarray, ...]:
        """Memory for the outputs, whose shapes must all be known."""
        if place or needs.room.outputs >= LEAST_RECYCLED_BYTES:
            return self._place_each(needs, place)
        shapes: Any = needs.outputs
        return tuple(map(np.empty, shapes, self._dtypes))

    def _place_each(self, needs: Needs, place: Placer | None) -> tuple[np.ndarray, ...]:
        placed = place(self._plan, needs.outputs) if place else {}
        pairs = enumerate(zip(self._plan.outputs, needs.outputs, strict=True))
        return tuple([placed[i] if i in placed else self._place_output(*x) for i, x in pairs])

    def _place_output(self, info: TensorInfo, shape: Shape | None) -> np.ndarray:
        """Memory for an output, or for its address and extents if those depend on the data."""
        if shape is None:
            return np.empty(1 + len(info.shape or ()), np.int64)
        return self._places[info.name].take(shape)

    def _collect(self, info: TensorInfo, known: Shape | None, place: np.ndarray) -> np.ndarray:
        if known is not None:
            return place
        address, *shape = place.tolist()
        output = self._places[info.name].take(shape)
        ctypes.memmove(output.ctypes.data, address, output.nbytes)
        return output


def _stop(library: Library, state: np.ndarray, process: int) -> None:
    if process == os.getpid():
        library.function("baton_stop", None, c_void_p)(state.ctypes.data)
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(state))
