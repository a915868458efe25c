"""Runs compiled code so that its faults of memory show.

All that a kernel may write starts as NaN. The arena, the inputs and the outputs lie between
guards, which read as NaN and must stay as they are. The GPU emulator fills its own memory.
"""

from functools import partial

import numpy as np

from baton.errors import CompileError
from baton.ir.comparison import Arrays
from baton.passes.codegen.cpu.session import HEADER_BYTES, RECORD_BYTES
from baton.runtime import Model
from baton.runtime.cpu import Session
from baton.runtime.inputs import conform_inputs
from baton.runtime.library import Library
from baton.runtime.machine import check_machine
from baton.runtime.manifest import CpuManifest, EmulatorManifest
from baton.runtime.measuring import Measurer, Shape
from baton.runtime.memory import allocate
from baton.runtime.plan import Plan
from baton.runtime.regions import LoadedRegion, RegionCalls
from baton.runtime.signature import TensorInfo
from baton.support.isolation import isolated

# Both are NaN as floats of any width. They differ, so that copying one over the other shows.
_UNWRITTEN = 0xFF
_GUARD = np.tile(np.array([0xFE, 0xFF], np.uint8), 2048)


class StrayWriteError(CompileError):
    """Compiled code wrote where it must not."""


class _GuardedSession(Session):
    """A session for one run, with guards round no more memory than the plan asks for."""

    def __init__(self, plan: Plan, threads: int, arrays: list[np.ndarray]) -> None:
        manifest = plan.manifest
        assert isinstance(manifest, CpuManifest)
        check_machine(manifest.architecture, manifest.features)
        regions = [LoadedRegion(each, threads) for each in manifest.regions]
        library = Library(plan.code)
        self._arrays, self._needs = arrays, Measurer(manifest, library)(arrays)
        super().__init__(plan, library, threads, RegionCalls(regions), self._needs.room)
        self._guarded: dict[str, np.ndarray] = {}
        self.arena = self._guard("the arena", self.arena)
        self.arena.fill(_UNWRITTEN)
        self._arena_address = self.arena.ctypes.data
        self._state[HEADER_BYTES:].reshape(threads, -1)[:, RECORD_BYTES:] = _UNWRITTEN

    def _guard(self, label: str, array: np.ndarray) -> np.ndarray:
        whole = self._guarded[label] = allocate(array.nbytes + 2 * _GUARD.size)
        whole[: _GUARD.size] = whole[-_GUARD.size :] = _GUARD
        copy = whole[_GUARD.size : -_GUARD.size].view(array.dtype).reshape(array.shape)
        copy[...] = array
        return copy

    def _place_output(self, info: TensorInfo, shape: Shape | None) -> np.ndarray:
        place = self._guard(f"the output {info.name!r}", super()._place_output(info, shape))
        place.reshape(-1).view(np.uint8).fill(_UNWRITTEN)
        return place

    def run_once(self) -> list[np.ndarray]:
        arrays = self._arrays
        labels = [f"the input {info.name!r}" for info in self._plan.inputs]
        copies = list(map(self._guard, labels, arrays))
        outputs = self.run(copies, self._needs, None)
        for label, whole in self._guarded.items():
            for side, guard in (("before", whole[: _GUARD.size]), ("after", whole[-_GUARD.size :])):
                if not np.array_equal(guard, _GUARD):
                    raise StrayWriteError(f"the code wrote {side} {label}")
        for label, copy, array in zip(labels, copies, arrays, strict=True):
            if copy.tobytes() != array.tobytes():
                raise StrayWriteError(f"the code changed {label}")
        return outputs


def run_guarded(plan: Plan, inputs: Arrays, threads: int) -> dict[str, np.ndarray]:
    """Runs the plan once, in a child process if it can. A crash there raises a `CrashError`."""
    run = partial(_run, plan, inputs, threads)
    # Neither a GPU's driver nor a library's threads survive a fork.
    manifest = plan.manifest
    can_fork = isinstance(manifest, CpuManifest | EmulatorManifest) and not manifest.regions
    return isolated(run) if can_fork else run()


def _run(plan: Plan, inputs: Arrays, threads: int) -> dict[str, np.ndarray]:
    if plan.manifest.device != "cpu":
        return Model([plan], threads).run(inputs)
    outputs = _GuardedSession(plan, threads, conform_inputs(inputs, plan.inputs)).run_once()
    return {info.name: output for info, output in zip(plan.outputs, outputs, strict=True)}
