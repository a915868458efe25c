"""Gives a program's buffers memory, and runs its primitives."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from ctypes import c_void_p

import numpy as np

from baton.offload.backend import Entry, view
from baton.offload.dnnl import api
from baton.offload.dnnl.api import Argument, Handle, Role
from baton.offload.dnnl.program import Buffer, Place, PrimitiveCall, Program
from baton.runtime.locks import ProcessLock
from baton.runtime.memory import aligned, allocate

# Longer than the pause between two primitives, and short enough to do no harm after the last.
_SPIN_MILLISECONDS = 1


class Executable:
    """Holds what sessions share: the primitives, and the constants in their layouts."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._constants: dict[Buffer, int] | None = None
        self._memory = np.empty(0)
        self._preparing = ProcessLock()

    def make_entry(self) -> Entry:
        runner: _Runner | None = None

        def entry(addresses: Sequence[int], _stream: int) -> None:
            nonlocal runner
            with api.using_threads(self._program.threads):
                runner = runner or _Runner(self._program.calls, self._prepared(addresses))
                runner.run(addresses)

        return entry

    def _prepared(self, addresses: Sequence[int]) -> dict[Buffer, int]:
        """The addresses of the reordered constants. The first run makes them."""
        with self._preparing:
            if self._constants is None:
                calls = self._program.preparations
                lasting = {each: (0, 0) for each in _lifetimes(calls) if each.is_constant}
                self._memory, constants = _lay_out(lasting)
                _Runner(calls, constants).run(addresses)
                self._constants = constants
            return self._constants


class _Runner:
    """One session's memory, and the primitives that work on it."""

    def __init__(self, calls: Sequence[PrimitiveCall], constants: Mapping[Buffer, int]) -> None:
        passing = {key: span for key, span in _lifetimes(calls).items() if key not in constants}
        self._memory, own = _lay_out(passing)
        self._addresses = {**constants, **own}
        self._stream = Handle("stream", "stream_create", api.engine(), api.IN_ORDER)
        self._tensors: dict[int | None, list[Handle]] = defaultdict(list)  # by port
        self._bound: Sequence[int] = ()
        self._launches = [
            _Launch(call, self._stream, {role: self._tensor(x) for role, x in call.places.items()})
            for call in calls
        ]

    def _floats(self, place: Place) -> np.ndarray:
        port = place.buffer.port
        address = self._addresses[place.buffer] if port is None else self._bound[port]
        return view(address, [place.layout.bytes // 4], "float32")

    def _tensor(self, place: Place) -> Handle:
        address = c_void_p(self._addresses.get(place.buffer))
        tensor = Handle("memory", "memory_create", place.layout, api.engine(), address)
        self._tensors[place.buffer.port].append(tensor)
        return tensor

    def run(self, addresses: Sequence[int]) -> None:
        bound, self._bound = self._bound, ()
        for port, address in enumerate(addresses):
            if not bound or bound[port] != address:
                for tensor in self._tensors[port]:
                    api.call("memory_set_data_handle", tensor, c_void_p(address))
        self._bound = addresses
        api.let_workers_spin(_SPIN_MILLISECONDS)
        for launch in self._launches:
            if launch is self._launches[-1]:
                # Baton's own threads need the cores next.
                api.let_workers_spin(0)
            if repair := launch.call.repair:
                source, result = (launch.call.places[x] for x in (Role.SOURCE, Role.DESTINATION))
                repair(launch.run_on, self._floats(source), self._floats(result))
            else:
                launch.run()
        api.call("stream_wait", self._stream)


class _Launch:
    """A primitive with its arguments, ready to be passed."""

    def __init__(self, call: PrimitiveCall, stream: Handle, tensors: Mapping[Role, Handle]) -> None:
        self.call, self._source, self._stream = call, tensors[Role.SOURCE], stream
        given = [Argument(role, tensor.address) for role, tensor in tensors.items()]
        array = (Argument * len(given))(*given)
        self._execute = api.executor()
        self._arguments = call.primitive.address, stream.address, len(given), array

    def run(self) -> None:
        api.check(self._execute(*self._arguments), "primitive_execute")

    def run_on(self, source: np.ndarray) -> None:
        api.call("memory_set_data_handle", self._source, c_void_p(source.ctypes.data))
        self.run()
        api.call("stream_wait", self._stream)


def _lifetimes(calls: Sequence[PrimitiveCall]) -> dict[Buffer, tuple[int, int]]:
    """The first and the last call that use each of the back end's own buffers."""
    found: dict[Buffer, tuple[int, int]] = {}
    for time, call in enumerate(calls):
        for buffer in (each.buffer for each in call.places.values() if each.buffer.port is None):
            found[buffer] = found.get(buffer, (time,))[0], time
    return found


def _lay_out(lifetimes: Mapping[Buffer, tuple[int, int]]) -> tuple[np.ndarray, dict[Buffer, int]]:
    """New memory, and addresses in it. Each buffer takes the lowest gap that is free for it."""
    offsets: dict[Buffer, int] = {}
    live: list[Buffer] = []
    for buffer, (first, _) in lifetimes.items():
        live = sorted((x for x in live if lifetimes[x][1] >= first), key=offsets.__getitem__)
        offset = 0
        for other in live:
            if offset + buffer.size <= offsets[other]:
                break
            offset = max(offset, aligned(offsets[other] + other.size))
        offsets[buffer] = offset
        live.append(buffer)
    memory = allocate(max((offset + key.size for key, offset in offsets.items()), default=0))
    return memory, {key: memory.ctypes.data + offset for key, offset in offsets.items()}
