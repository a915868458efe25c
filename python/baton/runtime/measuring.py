"""Asks a plan what a run needs, which for a plan with open axes depends on the inputs' shapes."""

import math
import re
from collections.abc import Sequence
from ctypes import Array, c_int64, c_void_p
from typing import NamedTuple

import numpy as np

from baton.errors import ArtifactError, InputError
from baton.runtime.library import Library
from baton.runtime.manifest import CpuManifest
from baton.runtime.room import Room
from baton.runtime.signature import show_shape
from baton.support.limits import MOST_ELEMENTS

MEASURE = "baton_run_measure"

type Shape = tuple[int, ...]


class GuardError(InputError):
    """The inputs' shapes break an assumption of an open plan. A fixed plan may still take them."""


class Needs(NamedTuple):
    """An output whose shape depends on data has None. A fixed plan has no `extents`."""

    room: Room
    outputs: Sequence[Shape | None]
    extents: Array[c_int64] | None


class Measurer:
    """Any thread may call it. The arrays must have the plan's ranks and fixed extents."""

    def __init__(self, manifest: CpuManifest, library: Library) -> None:
        self._manifest = manifest
        self._axes = [
            (position, axis, name)
            for position, info in enumerate(manifest.inputs)
            for axis, name in enumerate(info.shape or ())
            if isinstance(name, str)
        ]
        self._outputs = [info.shape or () for info in manifest.outputs]
        self._last: tuple[list[Shape], Needs] | None = None
        self._fixed = None
        if not self._axes:
            self._fixed = self._needs([manifest.arena_bytes, manifest.thread_bytes], None)
            return
        if MEASURE not in library:
            raise ArtifactError(f"a plan has open axes, but its code lacks {MEASURE}")
        self._measure = library.function(MEASURE, c_int64, c_void_p, c_void_p)
        count = sum(isinstance(extent, str) for shape in self._outputs for extent in shape)
        self._extents_type, self._results_type = c_int64 * len(self._axes), c_int64 * (2 + count)

    def __call__(self, arrays: Sequence[np.ndarray]) -> Needs:
        if self._fixed:
            return self._fixed
        shapes = [array.shape for array in arrays]
        # Choosing a plan and running it both ask, and a run often has the shapes of the last.
        if (last := self._last) and last[0] == shapes:
            return last[1]
        for info, shape in zip(self._manifest.inputs, shapes, strict=True):
            # An empty array may have any other extents, and its strides must not overflow.
            if math.prod(filter(None, shape)) > MOST_ELEMENTS:
                raise InputError(
                    f"the input {info.name!r} has the shape {show_shape(shape)}, "
                    f"and the limit is {MOST_ELEMENTS} elements"
                )
        extents = self._extents_type(*[shapes[position][axis] for position, axis, _ in self._axes])
        if code := self._measure(extents, results := self._results_type()):
            raise self._failure(self._manifest.errors[code - 1], shapes)
        self._last = shapes, (needs := self._needs(results[:], extents))
        return needs

    def _needs(self, results: Sequence[int], extents: Array[c_int64] | None) -> Needs:
        measured, output_bytes = iter(results[2:]), 0
        outputs: list[Shape | None] = []
        for info, declared in zip(self._manifest.outputs, self._outputs, strict=True):
            if None in declared:
                outputs.append(None)
                continue
            outputs.append(
                shape := tuple([n if type(n) is int else next(measured) for n in declared])
            )
            output_bytes += math.prod(shape) * info.dtype.itemsize
        return Needs(Room(results[0], results[1], output_bytes), outputs, extents)

    def _failure(self, message: str, shapes: Sequence[Shape]) -> InputError:
        inputs = self._manifest.inputs
        given = dict.fromkeys(
            f"{inputs[position].name}={show_shape(shapes[position])}"
            for position, _, _ in self._axes
        )
        if not (guard := self._manifest.guard_in(message)):
            return InputError(f"{message}: {' '.join(given)}")
        values = " and ".join(
            f"{name} (axis {axis} of {inputs[position].name!r}) is {shapes[position][axis]}"
            for position, axis, name in self._axes
            if name in re.findall(r"\w+", guard)
        )
        flags = " ".join(f"--shape {each}" for each in given)
        return GuardError(
            f"{message}, but {values}; if the model allows these shapes, compile it with {flags}"
        )
