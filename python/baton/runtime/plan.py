"""A plan: a model compiled for one shape of each input, or for all values of its open axes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from baton.runtime.manifest import Carried, Manifest
from baton.runtime.random_keys import without_key
from baton.runtime.ranks import RANK_PREFIX, as_ranked
from baton.runtime.signature import TensorInfo, show_shape
from baton.runtime.weights import Weight

_WORD = re.compile(r"\w+")


@dataclass(eq=False)
class Plan:
    """A manifest with its code and its weights. For a CPU, `code` is a shared library."""

    manifest: Manifest
    code: bytes
    weights: Sequence[Weight]

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self.manifest.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self.manifest.outputs

    @cached_property
    def is_open(self) -> bool:
        return bool(self.manifest.sizes)

    @property
    def carried(self) -> tuple[Carried, ...]:
        return self.manifest.state or ()

    @cached_property
    def carried_outputs(self) -> dict[int, Carried]:
        """The state's tensors, by their positions among the outputs."""
        positions = {info.name: position for position, info in enumerate(self.outputs)}
        return {positions[each.output]: each for each in self.carried}

    @property
    def visible_inputs(self) -> list[TensorInfo]:
        """The inputs as a caller knows them: with the model's names, and without the state's."""
        hidden = {each.input for each in self.carried}
        return self.as_declared([info for info in self.inputs if info.name not in hidden])

    @property
    def visible_outputs(self) -> list[TensorInfo]:
        hidden = {each.output for each in self.carried}
        return as_ranked(self.as_declared([x for x in self.outputs if x.name not in hidden]))

    @cached_property
    def has_ranks(self) -> bool:
        """Whether the rank of an output depends on the run."""
        return any(info.name.startswith(RANK_PREFIX) for info in self.outputs)

    def as_declared(self, infos: Sequence[TensorInfo]) -> list[TensorInfo]:
        """These tensors with the model's own names for the sizes, or None where it has none."""
        sizes = self.manifest.sizes
        names = {x: declared_name(x) for x in sizes} | (self.manifest.axis_names or {})

        def rename(extent: int | str | None) -> int | str | None:
            if not isinstance(extent, str):
                return extent
            if extent in names:
                return names[extent]
            if any(names.get(word, word) is None for word in _WORD.findall(extent)):
                return None
            return _WORD.sub(lambda word: _as_term(names.get(word[0]) or word[0]), extent)

        return [replace(x, shape=tuple(map(rename, x.shape or ()))) for x in infos]

    def fits(self, arrays: Mapping[str, np.ndarray]) -> bool:
        """Whether these are the plan's inputs, with its shapes and any values that are compiled in.

        An open plan's guards are not checked.
        """
        return (
            len(arrays) == len(self.inputs)
            and all(info.name in arrays for info in self.inputs)
            and self.takes(arrays)
        )

    def takes(self, arrays: Mapping[str, np.ndarray]) -> bool:
        """`fits`, for some of the inputs."""
        values = self.manifest.values
        return all(
            (info.accepts(array.shape) if self.is_open else array.shape == info.shape)
            and (info.name not in values or array.tobytes().hex() == values[info.name])
            for info in self.inputs
            if (array := arrays.get(info.name)) is not None
        )


def declared_name(size: str) -> str:
    """A size's name in the model, without the suffix that sets apart axes of the same name."""
    return size.partition("__")[0]


def _as_term(name: str) -> str:
    return name if _WORD.fullmatch(name) else f"({name})"


def join_tensors(variants: Sequence[Sequence[TensorInfo]]) -> tuple[TensorInfo, ...]:
    """The tensors of several plans. An extent in which they differ has its name, or else None."""

    def join_extents(column: Sequence[int | str | None]) -> int | str | None:
        names = [each for each in column if isinstance(each, str)]
        found = set[int | str | None](names or column)
        return found.pop() if len(found) == 1 else None

    def join(infos: Sequence[TensorInfo]) -> TensorInfo:
        shapes = [info.shape or () for info in infos]
        if len(set(map(len, shapes))) > 1 or any(info.shape is None for info in infos):
            return replace(infos[0], shape=None)
        columns = zip(*shapes, strict=True)
        return replace(infos[0], shape=tuple(map(join_extents, columns)))

    return tuple(map(join, zip(*variants, strict=True)))


def show_shapes(infos: Sequence[TensorInfo]) -> str:
    return " ".join(f"{info.name}={show_shape(info.shape)}" for info in without_key(infos))


def show_plans(plans: Sequence[Plan]) -> str:
    return " or ".join(dict.fromkeys(show_shapes(plan.visible_inputs) for plan in plans))
