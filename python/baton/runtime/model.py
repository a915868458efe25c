"""A compiled model: its plans, and the choice of one for each run."""

import contextlib
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from baton.errors import ArtifactError, InputError
from baton.runtime.artifact import MAGIC, read_artifact, write_artifact
from baton.runtime.cpu import CpuRunner
from baton.runtime.inputs import conform_inputs, fed_among
from baton.runtime.library import memory_file
from baton.runtime.machine import thread_count
from baton.runtime.manifest import Step
from baton.runtime.measuring import GuardError
from baton.runtime.plan import Plan, join_tensors, show_plans, show_shapes
from baton.runtime.signature import TensorInfo
from baton.support.files import refuse_overwriting

if TYPE_CHECKING:
    from baton.runtime.gpu.runner import GpuRunner

type Runner = CpuRunner | GpuRunner


class Model:
    """Get one from `baton.compile` or `baton.runtime.load`."""

    cuda_graph = True
    """Whether a GPU replays the launches that it captured in the first run."""

    _sources: Sequence[Path] = ()
    """The files that it was compiled from, which `save` must not replace."""

    def __init__(self, plans: Sequence[Plan], threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self._plans = list(plans)
        self._runners: dict[Plan, Runner] = {}
        self._inputs = join_tensors([plan.as_declared(plan.manifest.required) for plan in plans])
        fed: dict[str, list[list[TensorInfo]]] = {}
        for plan in plans:
            for info in plan.as_declared(plan.inputs):
                if info.name in plan.manifest.defaults:
                    fed.setdefault(info.name, []).append([info])
        self._defaults = tuple(join_tensors(variants)[0] for variants in fed.values())
        names = plans[0].manifest.defaults if plans else ()
        self._frozen = frozenset(names) - fed.keys()

    @property
    def inputs(self) -> dict[str, TensorInfo]:
        """Those that every run must be given."""
        return {info.name: info for info in self._inputs}

    @property
    def optional_inputs(self) -> dict[str, TensorInfo]:
        """Those that have a default, which a run may replace."""
        return {info.name: info for info in self._defaults}

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        # A general plan follows the open one that has the same inputs, and has longer formulas.
        plans = {plan.inputs if plan.is_open else plan: plan for plan in reversed(self._plans)}
        variants = [plan.as_declared(plan.outputs) for plan in reversed(plans.values())]
        return {info.name: info for info in join_tensors(variants)}

    def run(self, inputs: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """The outputs by name, in arrays that belong to the caller. Any thread may call this.

        A model for a GPU also takes arrays that lie there, by DLPack. Its outputs then do too.
        """
        plan, arrays = self._prepare(inputs)
        outputs = self._runner(plan, arrays).run(arrays)
        return {info.name: output for info, output in zip(plan.outputs, outputs, strict=True)}

    def save(self, path: str | os.PathLike[str]) -> None:
        refuse_overwriting(Path(path), self._sources)
        write_artifact(self._plans_to_save(), Path(path))

    def _plans_to_save(self) -> Sequence[Plan]:
        return self._plans

    def _time_steps(self, inputs: Mapping[str, Any]) -> tuple[Sequence[Step], np.ndarray]:
        """Runs once, and gives the plan's steps with the nanoseconds that each took."""
        plan, arrays = self._prepare(inputs)
        times = np.zeros(len(plan.manifest.steps), np.int64)
        self._runner(plan, arrays).run(arrays, times)
        return plan.manifest.steps, times

    def _wanted(self, names: Collection[str]) -> Sequence[TensorInfo]:
        """The inputs of a run that is given these names."""
        if frozen := ", ".join(repr(name) for name in names if name in self._frozen):
            raise InputError(
                f"the artifact has the default of {frozen} compiled in; to replace it, run the "
                "ONNX model itself, or feed it once under `baton.compile` and then save the model"
            )
        return *self._inputs, *fed_among(self._defaults, names)

    def _prepare(self, inputs: Mapping[str, Any]) -> tuple[Plan, list[np.ndarray]]:
        """The plan for these inputs, and their arrays in its order."""
        wanted = self._wanted(inputs if isinstance(inputs, Mapping) else ())
        arrays = dict(zip((x.name for x in wanted), conform_inputs(inputs, wanted), strict=True))
        plan = self._plan_for(arrays)
        return plan, [arrays[info.name] for info in plan.inputs]

    def _plan_for(self, arrays: Mapping[str, np.ndarray]) -> Plan:
        fitting = [plan for plan in self._plans if plan.fits(arrays)]
        if not fitting:
            raise misfit(arrays, self._plans)
        return next((x for x in fitting if not x.is_open), None) or self._guarded(fitting, arrays)

    def _guarded(self, plans: Sequence[Plan], arrays: Mapping[str, np.ndarray]) -> Plan:
        """The first of these open plans whose guards hold. With none, raises a `GuardError`."""
        for plan in plans:
            runner = self._runner(plan)
            assert isinstance(runner, CpuRunner)
            try:
                runner.measure([arrays[info.name] for info in plan.inputs])
                break
            except GuardError:
                if plan is plans[-1]:
                    raise
        return plan

    def _typical_shapes(self) -> dict[str, list[int]]:
        """The inputs' shapes at the hints of an open plan, if there is one."""
        for plan in self._plans:
            if hints := plan.manifest.hints:
                return {
                    info.name: [n if isinstance(n, int) else hints.get(str(n), 1) for n in shape]
                    for info in plan.inputs
                    for shape in [info.shape or ()]
                }
        return {}

    def _runner(self, plan: Plan, arrays: Sequence[Any] = ()) -> Runner:
        device = plan.manifest.device
        for info, array in zip(plan.inputs, arrays, strict=False):
            if device != "cuda" and not isinstance(array, np.ndarray):
                raise InputError(f"the input {info.name!r} is on a GPU, but the model is not")
        if not (runner := self._runners.get(plan)):
            runner = self._runners.setdefault(plan, _start_runner(plan, self.threads))
        if not isinstance(runner, CpuRunner):
            runner.uses_graph = self.cuda_graph
        return runner


def misfit(arrays: Mapping[str, np.ndarray], plans: Sequence[Plan]) -> InputError:
    """The error for inputs that fit none of the plans."""
    shapes = {name: array.shape for name, array in arrays.items()}
    for plan in plans:
        if shapes == {info.name: info.shape for info in plan.inputs}:
            fixed = ", ".join(map(repr, plan.manifest.values))
            return InputError(f"the model is compiled for other values of {fixed}")
    given = show_shapes([TensorInfo(name, x.dtype, x.shape) for name, x in arrays.items()])
    return InputError(f"the model is not compiled for {given}, but for {show_plans(plans)}")


def _start_runner(plan: Plan, threads: int) -> Runner:
    if (device := plan.manifest.device) == "cpu":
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
