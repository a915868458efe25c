"""A plan: a model compiled for one shape of each input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from baton.runtime.manifest import Manifest
from baton.runtime.signature import TensorInfo, show_shape
from baton.runtime.weights import Weight


@dataclass(eq=False)
class Plan:
    """For a CPU, `code` is a shared library."""

    manifest: Manifest
    code: bytes
    weights: Sequence[Weight]

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self.manifest.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self.manifest.outputs

    def fits(self, arrays: Mapping[str, np.ndarray]) -> bool:
        """An input that decides a shape must also have the value that was compiled in."""
        values = self.manifest.values
        return len(arrays) == len(self.inputs) and all(
            (array := arrays.get(info.name)) is not None
            and array.shape == info.shape
            and (info.name not in values or array.tobytes().hex() == values[info.name])
            for info in self.inputs
        )


def join_tensors(variants: Sequence[Sequence[TensorInfo]]) -> tuple[TensorInfo, ...]:
    """The tensors of several plans, with None for each extent in which they differ."""

    def join(infos: Sequence[TensorInfo]) -> TensorInfo:
        shapes = [info.shape or () for info in infos]
        if len(set(map(len, shapes))) > 1:
            return replace(infos[0], shape=None)
        columns = zip(*shapes, strict=True)
        return replace(infos[0], shape=tuple(c[0] if len(set(c)) == 1 else None for c in columns))

    return tuple(map(join, zip(*variants, strict=True)))


def show_shapes(infos: Sequence[TensorInfo]) -> str:
    return " ".join(f"{info.name}={show_shape(info.shape)}" for info in infos)


def show_plans(plans: Sequence[Plan]) -> str:
    return " or ".join(show_shapes(plan.inputs) for plan in plans)
