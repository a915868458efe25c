"""The manifest: what the runtime knows of a plan. docs/formats.md says what each field means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from baton.runtime.metadata import ModelMetadata
from baton.runtime.ranks import as_ranked
from baton.runtime.records import RecordError, read_record
from baton.runtime.signature import TensorInfo, show_shape
from baton.support.limits import MOST_AXES

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    """One call of a kernel. `operations` counts its definition's, though Winograd saves some.

    `weight_bytes` are among the `bytes` that it reads and writes.
    """

    kernel: str
    nodes: tuple[str, ...]
    result: str
    schedule: str
    operations: int | float
    bytes: int | float
    weight_bytes: int = 0
    products_per_lane: int = 1


@dataclass(frozen=True)
class RegionInfo:
    """An offloaded region. A plan for a CPU ends with `error_code` if the region fails."""

    name: str
    backend: str
    addresses: int
    description: Any
    error_code: int | None = None


@dataclass(frozen=True)
class HostProgram:
    """A GPU plan's launches. `registers` has first values, and `results` those it returns."""

    registers: list[Any]
    instructions: tuple[list[Any], ...]
    results: tuple[int, ...]


APPEND, FILL, KEEP = UPDATES = "append", "fill", "keep"
"""What a run does to a tensor of its state: adds rows to it, replaces it, or leaves it as it is."""


@dataclass(frozen=True)
class Carried:
    """An input and an output that are one tensor of a state. A plan has `axis`, which grows, first.

    `empty` is its shape in a new state, with the names of other inputs' sizes for open extents.
    """

    input: str
    output: str
    update: str
    axis: int | None = None
    empty: tuple[int | str, ...] = ()

    def stored(self, declared: Iterable[T]) -> list[T]:
        """An entry for each axis, from the model's order to the plan's."""
        entries = list(declared)
        return [entries.pop(self.axis), *entries] if self.axis else entries

    def declared(self, stored: Iterable[T]) -> list[T]:
        """The inverse of `stored`."""
        entries = list(stored)
        if self.axis:
            entries.insert(self.axis, entries.pop(0))
        return entries


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The fields that a plan has on every device."""

    device: str
    target: str = ""
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    values: dict[str, str]
    defaults: tuple[str, ...] = ()
    constants: tuple[str, ...] | None = None
    metadata: ModelMetadata | None = None
    arena_bytes: int
    errors: tuple[str, ...]
    steps: tuple[Step, ...]
    hints: dict[str, int] | None = None
    guards: tuple[str, ...] | None = None
    axis_names: dict[str, str | None] | None = None
    state: tuple[Carried, ...] | None = None

    @property
    def sizes(self) -> list[str]:
        """The name of each open axis of the inputs."""
        return [n for info in self.inputs for n in info.shape or () if isinstance(n, str)]

    def guard_in(self, error: str) -> str | None:
        """The condition whose failure this message reports, if it is that of a guard."""
        return next((each for each in self.guards or () if error.endswith(f" needs {each}")), None)

    @property
    def required(self) -> list[TensorInfo]:
        """The inputs, without those that replace a default."""
        defaults = set(self.defaults)
        return [info for info in self.inputs if info.name not in defaults]


@dataclass(frozen=True, kw_only=True)
class CpuManifest(Manifest):
    architecture: str
    features: tuple[str, ...]
    session_bytes: int
    thread_bytes: int
    regions: tuple[RegionInfo, ...]


@dataclass(frozen=True, kw_only=True)
class GpuManifest(Manifest):
    modules: tuple[tuple[str, ...], ...]
    program: HostProgram
    regions: dict[str, RegionInfo]
    weight_dtypes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CudaManifest(GpuManifest):
    capability: int


@dataclass(frozen=True, kw_only=True)
class EmulatorManifest(GpuManifest):
    architecture: str
    features: tuple[str, ...]


_BY_DEVICE = {"cpu": CpuManifest, "cuda": CudaManifest, "cuda-emulator": EmulatorManifest}


def read_manifest(stored: dict[str, Any], place: str = "plan") -> Manifest:
    """The manifest that `write_record` has stored. A fault raises a `RecordError`."""
    manifest = read_record(_BY_DEVICE.get(str(stored.get("device")), Manifest), stored, place)
    # Only a CPU's plans have open axes, and only those have formulas for their outputs' extents.
    named = int | str if isinstance(manifest, CpuManifest) and manifest.sizes else int
    for infos, extents in ((manifest.inputs, named), (manifest.outputs, named | None)):
        if len({info.name for info in infos}) < len(infos):
            raise RecordError("two inputs, or two outputs, have the same name")
        for info in infos:
            if info.shape is None or not all(isinstance(each, extents) for each in info.shape):
                raise RecordError(f"a tensor's shape cannot be {show_shape(info.shape)!r:.40}")
            if None in info.shape and any(isinstance(each, str) for each in info.shape):
                raise RecordError("a tensor's extents cannot be both measured and reported")
            if len(info.shape) > MOST_AXES:
                raise RecordError(f"a tensor has more than {MOST_AXES} axes")
    _check_state(manifest)
    return manifest


def _check_state(manifest: Manifest) -> None:
    inputs, outputs = ({x.name: x for x in side} for side in (manifest.inputs, manifest.outputs))
    for each in manifest.state or ():
        given, taken = inputs.pop(each.input, None), outputs.pop(each.output, None)
        if not (
            given
            and taken
            and given.dtype == taken.dtype
            and None not in (taken.shape or ())
            and each.update in UPDATES
            and len(each.empty) == len(given.shape or ())
            and (each.update != APPEND if each.axis is None else each.axis < len(each.empty))
        ):
            raise RecordError(f"the state's tensor {each.input!r:.40} does not fit its plan")


def check_one_model(manifests: Sequence[Manifest]) -> None:
    """Raises a `RecordError` unless the plans agree on their tensors' names and dtypes."""
    inputs = {(info.name, info.dtype) for each in manifests for info in each.inputs}
    if len(dict(inputs)) < len(inputs):
        raise RecordError("its plans differ in their inputs")
    interfaces = [
        (
            set(each.defaults),
            _without_shapes(each.required),
            _without_shapes(as_ranked(each.outputs)),
        )
        for each in manifests
    ]
    if not interfaces or any(each != interfaces[0] for each in interfaces):
        raise RecordError("it has no plan, or plans that differ in their inputs or outputs")
    states = {tuple((x.input, x.output, x.axis) for x in each.state or ()) for each in manifests}
    if len(states) > 1:
        raise RecordError("its plans differ in their state")


def _without_shapes(infos: Sequence[TensorInfo]) -> list[tuple[str, Any]]:
    return [(info.name, info.dtype) for info in infos]
