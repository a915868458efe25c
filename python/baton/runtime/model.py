"""A compiled model: its plans, and the choice of one for each run."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from baton.errors import ArtifactError, InputError
from baton.runtime.artifact import read_artifact, write_artifact
from baton.runtime.cpu import CpuRunner, Placer
from baton.runtime.inputs import conform_inputs, fed_among
from baton.runtime.library import memory_file
from baton.runtime.machine import thread_count
from baton.runtime.manifest import Step
from baton.runtime.measuring import GuardError
from baton.runtime.plan import Plan, join_tensors, show_plans, show_shapes
from baton.runtime.random_keys import KEY, RandomKeys, without_key
from baton.runtime.ranks import restore_ranks
from baton.runtime.signature import TensorInfo
from baton.runtime.state import State, StateLayout, Tensors, place_outputs, take_outputs
from baton.support.files import refuse_overwriting

if TYPE_CHECKING:
    from baton.runtime.gpu.runner import GpuRunner

Runner: TypeAlias = "CpuRunner | GpuRunner"

_NO_STATE = "the model has no state; compile it with `stateful=True`, or `--stateful`"


class Model:
    """A compiled model. Get one from `baton.compile` or `baton.runtime.load`."""

    cuda_graph = True
    """Whether a GPU replays the launches that it captured in the first run."""

    _sources: Sequence[Path] = ()
    """The files that it was compiled from, which `save` must not replace."""

    def __init__(self, plans: Sequence[Plan], threads: int | None = None) -> None:
        self.threads = thread_count(threads)
        self._plans = list(plans)
        self._runners: dict[Plan, Runner] = {}
        self._recent: CpuRunner | None = None  # the last run's, which the next tries first
        self._layout = StateLayout(plans) if plans and plans[0].carried else None
        self._inputs = join_tensors(
            [
                [x for x in plan.visible_inputs if x.name not in plan.manifest.defaults]
                for plan in plans
            ]
        )
        self._defaults = _replaceable_defaults(plans)
        names = plans[0].manifest.defaults if plans else ()
        self._frozen = frozenset(names) - {info.name for info in self._defaults}
        """The defaults that every plan has compiled in."""
        self._keys = RandomKeys()

    @property
    def inputs(self) -> dict[str, TensorInfo]:
        """The inputs that every run must be given."""
        return {info.name: info for info in without_key(self._inputs)}

    @property
    def optional_inputs(self) -> dict[str, TensorInfo]:
        """The inputs that have a default, which a run may replace."""
        return {info.name: info for info in self._defaults}

    @property
    def state_inputs(self) -> dict[str, TensorInfo]:
        """The inputs that a state holds, if the model is compiled with `stateful=True`."""
        return dict(self._layout.infos) if self._layout else {}

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        # A general plan follows the open one that has the same inputs, and has longer formulas.
        plans = {
            (plan.inputs, *plan.manifest.values.values()) if plan.is_open else plan: plan
            for plan in reversed(self._plans)
        }
        variants = [plan.visible_outputs for plan in reversed(plans.values())]
        return {info.name: info for info in join_tensors(variants)}

    def new_state(self, tensors: Mapping[str, Any] | None = None) -> State:
        """An empty state, or one that starts with copies of some of the `state_inputs`."""
        if not self._layout:
            raise InputError(_NO_STATE)
        return State(self._layout, {} if tensors is None else tensors)

    def seed(self, seed: int | None) -> None:
        """Makes the random numbers of the runs that follow repeatable. None undoes that."""
        self._keys = RandomKeys(seed)

    @cached_property
    def _is_random(self) -> bool:
        return KEY in self._inputs

    def _with_key(self, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        if self._is_random and isinstance(inputs, Mapping) and KEY.name not in inputs:
            return {**inputs, KEY.name: next(self._keys)}
        return inputs

    def run(self, inputs: Mapping[str, Any], state: State | None = None) -> dict[str, np.ndarray]:
        """The outputs by name, in arrays that belong to the caller. Any thread may call this.

        A stateful model needs a `state`, which advances if the run succeeds.
        A model for a GPU also takes arrays that lie there, by DLPack. Its outputs then do too.
        """
        inputs = self._with_key(inputs) if self._is_random else inputs
        if state is not None or self._layout:
            return self._step(inputs, state)
        recent = self._recent
        if recent and type(inputs) is dict and (outputs := recent.run_directly(inputs)):
            return outputs
        return self._run_plan(*self._prepare(inputs))

    def _step(self, inputs: Mapping[str, Any], state: State | None) -> dict[str, np.ndarray]:
        if not self._layout:
            raise InputError(_NO_STATE)
        if not isinstance(state, State):
            raise InputError("the model is stateful, so a run needs `state=model.new_state()`")
        if state._layout is not self._layout:
            raise InputError("the state belongs to another model")
        with state._lock:
            recent, held, outputs = self._recent, state._tensors, None
            if recent and type(inputs) is dict and len(inputs) == len(self._inputs):
                plan = recent.plan
                outputs = recent.run_directly(inputs | held, partial(place_outputs, held))
            if not outputs:
                plan, arrays = self._prepare(inputs, held)
                outputs = self._run_plan(plan, arrays, _state_placer(plan, arrays))
            state._tensors = take_outputs(held, plan, outputs)
        return outputs

    def _run_plan(
        self, plan: Plan, arrays: Sequence[np.ndarray], place: Placer | None = None
    ) -> dict[str, np.ndarray]:
        runner = self._runner(plan, arrays)
        if isinstance(runner, CpuRunner):
            self._recent = runner if self._is_first_choice(plan) and not plan.has_ranks else None
            outputs = runner.run(arrays, place=place)
        else:
            outputs = runner.run(arrays)
        named = {info.name: output for info, output in zip(plan.outputs, outputs, strict=True)}
        return restore_ranks(named) if plan.has_ranks else named

    def _is_first_choice(self, plan: Plan) -> bool:
        """Whether no other plan is preferred for any of the inputs that this one can take."""
        if not plan.is_open:
            return True
        values = plan.manifest.values
        rivals = [x for x in self._plans if x.manifest.values == values and _may_share(x, plan)]
        return plan is min(rivals, key=lambda each: each.is_open, default=None)

    def save(self, path: str | os.PathLike[str]) -> None:
        refuse_overwriting(Path(path), self._sources)
        write_artifact(self._plans_to_save(), Path(path))

    def _plans_to_save(self) -> Sequence[Plan]:
        return self._plans

    def _time_steps(self, inputs: Mapping[str, Any]) -> tuple[Sequence[Step], np.ndarray]:
        """Runs once, and gives the plan's steps with the nanoseconds that each took.

        For a stateful model, `inputs` may have the tensors that its state is to start with.
        """
        given, state = self._split_off_state(inputs)
        plan, arrays = self._prepare(given, state._tensors if state else None)
        times = np.zeros(len(plan.manifest.steps), np.int64)
        runner = self._runner(plan, arrays)
        if state and isinstance(runner, CpuRunner):
            runner.run(arrays, times, _state_placer(plan, arrays))
        else:
            runner.run(arrays, times)
        return plan.manifest.steps, times

    def _split_off_state(self, inputs: Mapping[str, Any]) -> tuple[Mapping[str, Any], State | None]:
        """The inputs proper, and a state that starts with the others."""
        if not (held := self.state_inputs):
            return inputs, None
        state = self.new_state({name: x for name, x in inputs.items() if name in held})
        return {name: x for name, x in inputs.items() if name not in held}, state

    def _wanted(self, names: Collection[str]) -> Sequence[TensorInfo]:
        """The inputs of a run that is given these names."""
        if frozen := ", ".join(repr(name) for name in names if name in self._frozen):
            raise InputError(
                f"the artifact has the default of {frozen} compiled in; to replace it, run the "
                "ONNX model itself, or feed it once under `baton.compile` and then save the model"
            )
        inputs = self._inputs if KEY.name in names else without_key(self._inputs)
        return *inputs, *fed_among(self._defaults, names)

    def _prepare(
        self, inputs: Mapping[str, Any], held: Tensors | None = None
    ) -> tuple[Plan, list[np.ndarray]]:
        """The plan for these inputs and a state's tensors, and the arrays in its order."""
        inputs = self._with_key(inputs)
        wanted = self._wanted(inputs if isinstance(inputs, Mapping) else ())
        arrays = dict(zip((x.name for x in wanted), conform_inputs(inputs, wanted), strict=True))
        if self._layout:
            arrays |= self._layout.complete(held or {}, arrays)
        plan = self._plan_for(arrays)
        return plan, [arrays[info.name] for info in plan.inputs]

    def _plan_for(self, arrays: Mapping[str, np.ndarray]) -> Plan:
        fitting = [plan for plan in self._plans if plan.fits(arrays)]
        if not fitting:
            raise _misfit(arrays, self._plans)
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
                shapes = {
                    info.name: [n if isinstance(n, int) else hints.get(str(n), 1) for n in shape]
                    for info in plan.inputs
                    for shape in [info.shape or ()]
                }
                return shapes | {x.input: x.declared(shapes[x.input]) for x in plan.carried}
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


def _replaceable_defaults(plans: Sequence[Plan]) -> tuple[TensorInfo, ...]:
    """The defaults that some plan takes as inputs."""
    found: dict[str, list[list[TensorInfo]]] = {}
    for plan in plans:
        for info in plan.as_declared(plan.inputs):
            if info.name in plan.manifest.defaults:
                found.setdefault(info.name, []).append([info])
    return tuple(join_tensors(variants)[0] for variants in found.values())


def _state_placer(plan: Plan, arrays: Sequence[np.ndarray]) -> Placer:
    """Places the outputs that belong to the state whose tensors are among the plan's inputs."""
    by_name = {info.name: array for info, array in zip(plan.inputs, arrays, strict=True)}
    return partial(place_outputs, by_name)


def _may_share(first: Plan, second: Plan) -> bool:
    """Whether the same arrays could fit both plans."""
    return len(first.inputs) == len(second.inputs) and all(
        a == b or not isinstance(a, int) or not isinstance(b, int)
        for x, y in zip(first.inputs, second.inputs, strict=True)
        for a, b in zip(x.shape or (), y.shape or (), strict=False)
    )


def _misfit(arrays: Mapping[str, np.ndarray], plans: Sequence[Plan]) -> InputError:
    """The error for inputs that fit none of the plans."""
    shapes = {name: array.shape for name, array in arrays.items()}
    for plan in plans:
        if shapes == {info.name: info.shape for info in plan.inputs}:
            fixed = ", ".join(map(repr, plan.manifest.values))
            return InputError(f"the model is compiled for other values of {fixed}")
    held = {each.input for plan in plans for each in plan.carried}
    given = show_shapes(
        [TensorInfo(k, x.dtype, x.shape) for k, x in arrays.items() if k not in held]
    )
    given += " with this state" * bool(held)
    return InputError(f"the model is not compiled for {given}, but for {show_plans(plans)}")


def _start_runner(plan: Plan, threads: int) -> Runner:
    if (device := plan.manifest.device) == "cpu":
        return CpuRunner(plan, threads)
    from baton.runtime.gpu.runner import DEVICES, GpuRunner

    if device not in DEVICES:
        raise ArtifactError(f"this Baton cannot run a model on {device!r}")
    return GpuRunner(plan)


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
