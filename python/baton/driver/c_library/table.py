"""A library's constants: its weights, and the table that runtime/c/model.h declares.

They go through the assembler, which takes a file of any size as it is.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import accumulate, chain
from pathlib import Path

from baton.driver.c_library.header import pack_tensor
from baton.passes.codegen.cpu.session import RECORD_BYTES
from baton.runtime.features import FEATURES, Cpuid, Hwcap, SavedState
from baton.runtime.machine import describe_lack
from baton.runtime.manifest import UPDATES, Carried, CpuManifest
from baton.runtime.memory import ALIGNMENT, aligned
from baton.runtime.plan import Plan, join_tensors, show_plans
from baton.runtime.signature import TensorInfo
from baton.support.limits import MOST_ELEMENTS

_SOURCES = [Cpuid, SavedState, Hwcap]


@dataclass(frozen=True)
class _Address:
    expression: str


type _Field = int | str | bytes | _Address
"""An `int` takes 64 bits, a `str` is a pointer to its text, and `bytes` are padded to 64 bits."""


def entry_name(position: int) -> str:
    return f"baton.plan{position}"


def measure_name(position: int) -> str:
    return f"{entry_name(position)}.measure"


class ModelTable:
    """Writes the table of a model's plans as assembly. A run takes the first plan that fits."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans
        self._manifests = [x.manifest for x in plans if isinstance(x.manifest, CpuManifest)]
        weights = dict.fromkeys(weight for plan in plans for weight in plan.weights)
        offsets = accumulate((aligned(weight.size) for weight in weights), initial=0)
        self._offsets = dict(zip(weights, offsets, strict=False))
        self._lines: list[str] = []

    def weight_file_parts(self) -> Iterator[memoryview | bytes]:
        for weight in self._offsets:
            yield weight.data.data
            yield bytes(aligned(weight.size) - weight.size)

    def assembly(self, weight_file: Path) -> str:
        self._lines = ['.section .baton_weights,"a"', f".balign {ALIGNMENT}", "baton.weights:"]
        self._lines += f'.incbin "{weight_file}"', '.section .data.rel.ro,"aw"', ".balign 8"
        model = self._array([self._model()])
        return "\n".join([*self._lines, ".globl model", f"model = {model.expression}", ""])

    def _array(self, rows: Iterable[Iterable[_Field]]) -> _Address:
        # What the fields point to is written first, so that it does not come between them.
        lines = list(map(self._directive, chain.from_iterable(rows)))
        label = f".L{len(self._lines)}"
        self._lines += f"{label}:", *lines
        return _Address(label)

    def _directive(self, field: _Field) -> str:
        if isinstance(field, str):
            field = self._array([[field.encode() + b"\0"]])
        if isinstance(field, bytes):
            return f".byte {','.join(map(str, field))}\n.balign 8"
        return f".quad {field.expression if isinstance(field, _Address) else field}"

    def _model(self) -> list[_Field]:
        plans, features = self._plans, list(_features(self._manifests[0]))
        inputs = join_tensors([plan.inputs for plan in plans])
        outputs = join_tensors([plan.outputs for plan in plans])
        fixed = [manifest for manifest in self._manifests if not manifest.sizes]
        return [
            *map(len, (inputs, outputs, plans, features)),
            self._array(_ports(inputs, plans[0].visible_inputs)),
            self._array(_ports(outputs, plans[0].visible_outputs)),
            self._array(self._plan(position, plan) for position, plan in enumerate(plans)),
            self._array(features),
            max((manifest.arena_bytes for manifest in fixed), default=0),
            max((manifest.thread_bytes for manifest in fixed), default=RECORD_BYTES),
            len(inputs) + len(outputs) + max(plan.is_open + len(plan.weights) for plan in plans),
            max(len(manifest.sizes) for manifest in self._manifests),
            2 + max(sum(len(info.shape or ()) for info in plan.outputs) for plan in plans),
            f"the model is not compiled for these shapes, but for {show_plans(plans)}",
            len(plans[0].carried),
            self._array(_carried(plans[0], each) for each in plans[0].carried),
        ]

    def _plan(self, position: int, plan: Plan) -> list[_Field]:
        return [
            _Address(entry_name(position)),
            _Address(measure_name(position)) if plan.is_open else 0,
            self._array([info.name, pack_tensor(info)] for info in plan.inputs),
            self._array([info.name, pack_tensor(info)] for info in plan.outputs),
            self._array([int(None in (info.shape or ()))] for info in plan.outputs),
            len(plan.weights),
            self._array([_Address(f"baton.weights + {self._offsets[w]}")] for w in plan.weights),
            self._array([[_with_remedy(plan, error)] for error in plan.manifest.errors]),
            len(plan.manifest.values),
            self._array(self._values(plan)),
            self._array(
                [UPDATES.index(each.update), self._array(_empty_extents(plan, each))]
                for each in plan.carried
            ),
        ]

    def _values(self, plan: Plan) -> Iterator[list[_Field]]:
        for name, text in plan.manifest.values.items():
            value = bytes.fromhex(text)
            yield [_position(plan.inputs, name), len(value), self._array([[value]])]


def _position(infos: Sequence[TensorInfo], name: str) -> int:
    return next((position for position, info in enumerate(infos) if info.name == name), -1)


def _carried(plan: Plan, carried: Carried) -> list[_Field]:
    return [
        _position(plan.inputs, carried.input),
        _position(plan.outputs, carried.output),
        int(carried.axis is not None),
        f"this run reads {carried.input!r}, which the state does not have yet",
    ]


def _empty_extents(plan: Plan, carried: Carried) -> list[list[_Field]]:
    places: dict[int | str | None, list[_Field]] = {
        name: [position, axis]
        for position, info in reversed(list(enumerate(plan.inputs)))
        for axis, name in enumerate(info.shape or ())
    }
    return [[-1, n] if isinstance(n, int) else places[n] for n in carried.empty]


def _with_remedy(plan: Plan, error: str) -> str:
    if plan.carried or not plan.manifest.guard_in(error):
        return error
    return f"{error}; if the model allows these shapes, compile it with --shape for them"


def _ports(infos: Sequence[TensorInfo], visible: Sequence[TensorInfo]) -> list[list[_Field]]:
    return [_port(info, _position(visible, info.name)) for info in infos]


def _port(info: TensorInfo, position: int) -> list[_Field]:
    return [
        info.name,
        pack_tensor(info),
        info.dtype.itemsize,
        position,
        f"the input {info.name!r} must be {info.dtype.name}",
        f"the input {info.name!r} has a negative extent, or over {MOST_ELEMENTS} elements",
        f"the input {info.name!r} has no data",
        f"the data of the input {info.name!r} is not aligned",
        f"there is no memory for the output {info.name!r}",
    ]


def _features(manifest: CpuManifest) -> Iterator[list[_Field]]:
    for name in manifest.features:
        for word, mask in FEATURES[manifest.architecture][name].items():
            leaf, subleaf, register, *_ = *astuple(word), 0, 0, 0
            yield [_SOURCES.index(type(word)), leaf, subleaf, register, mask, describe_lack([name])]
