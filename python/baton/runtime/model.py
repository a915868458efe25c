"""A compiled model: its plans, and the choice of one for each run."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from baton.errors import ArtifactError, InputError
from baton.runtime.artifact import MAGIC, read_artifact, write_artifact
from baton.runtime.cpu import CpuRunner
from baton.runtime.library import memory_file
from baton.runtime.machine import thread_count
from baton.runtime.plan import Plan, join_tensors, show_plans, show_shapes
from baton.runtime.signature import TensorInfo, conform_inputs

if TYPE_CHECKING:
    from baton.runtime.gpu.runner import GpuRunner

type Runner = CpuRunner | GpuRunner


class Model:
    """Get one from `baton.compile` or `baton.runtime.load`."""

    cuda_graph = True
    """Whether a GPU replays the launches that it captured in the first run."""

    def __init__(self, plans: Sequence[Plan], threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self._plans = list(plans)
        self._runners: dict[Plan, Runner] = {}
        self._inputs = join_tensors([plan.inputs for plan in plans])

    @property
    def inputs(self) -> dict[str, TensorInfo]:
        return {info.name: info for info in self._inputs}

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        return {info.name: info for info in join_tensors([plan.outputs for plan in self._plans])}

    def run(self, inputs: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """The outputs by name, in arrays that belong to the caller. Any thread may call this.

        A model for a GPU also takes arrays that lie there, by DLPack. Its outputs then do too.
        """
        arrays = conform_inputs(inputs, self._inputs)
        plan = self._plan_for(arrays)
        outputs = self._runner(plan, arrays).run(arrays)
        return {info.name: output for info, output in zip(plan.outputs, outputs, strict=True)}

    def save(self, path: str | os.PathLike[str]) -> None:
        write_artifact(self._plans, Path(path))

    def _time_steps(self, inputs: Mapping[str, Any]) -> tuple[list[dict[str, Any]], np.ndarray]:
        """Runs once, and gives the plan's steps with the nanoseconds that each took."""
        arrays = conform_inputs(inputs, self._inputs)
        plan = self._plan_for(arrays)
        times = np.zeros(len(plan.manifest["steps"]), np.int64)
        self._runner(plan, arrays).run(arrays, times)
        return plan.manifest["steps"], times

    def _plan_for(self, arrays: Sequence[np.ndarray]) -> Plan:
        if plan := next((plan for plan in self._plans if plan.fits(arrays)), None):
            return plan
        shapes: list[Any] = [array.shape for array in arrays]
        known = [[info.shape for info in plan.inputs] for plan in self._plans]
        if shapes in known:
            fixed = ", ".join(map(repr, self._plans[known.index(shapes)].manifest["values"]))
            raise InputError(f"the model is compiled for other values of {fixed}")
        given = [replace(info, shape=x.shape) for info, x in zip(self._inputs, arrays, strict=True)]
        raise InputError(
            f"the model is not compiled for {show_shapes(given)}, but for {show_plans(self._plans)}"
        )

    def _runner(self, plan: Plan, arrays: Sequence[Any] = ()) -> Runner:
        device = plan.manifest["device"]
        for info, array in zip(plan.inputs, arrays, strict=False):
            if device != "cuda" and not isinstance(array, np.ndarray):
                raise InputError(f"the input {info.name!r} is on a GPU, but the model is not")
        if not (runner := self._runners.get(plan)):
            runner = self._runners.setdefault(plan, _start_runner(plan, self.threads))
        if not isinstance(runner, CpuRunner):
            runner.uses_graph = self.cuda_graph
        return runner


def _start_runner(plan: Plan, threads: int) -> Runner:
    if (device := plan.manifest["device"]) == "cpu":
        return CpuRunner(plan, threads)
    from baton.runtime.gpu.runner import DEVICES, GpuRunner

    if device not in DEVICES:
        raise ArtifactError(f"this Baton cannot run a model on {device!r}")
    return GpuRunner(plan)


def is_artifact(path: Path) -> bool:
    if path.suffix == ".baton":
        return True
    # Looking into a pipe would use it up.
    if not os.path.isfile(path):
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
    return False


def load(path: str | os.PathLike[str], threads: int | None = None) -> Model:
    """Open an artifact. It holds native code, so trust it only as you would a program."""
    model = Model(read_artifact(Path(path)), threads)
    try:
        for plan in model._plans:
            model._runner(plan)
    except ArtifactError as error:
        raise ArtifactError(f"{path}: {error}") from None
    return model


def load_bytes(data: bytes, threads: int | None = None) -> Model:
    descriptor = memory_file(data)
    try:
        return load(path := f"/proc/self/fd/{descriptor}", threads)
    except ArtifactError as error:
        raise ArtifactError(str(error).replace(path, "the artifact")) from None
    finally:
        os.close(descriptor)
