"""Asks a plan what a run needs, which for a plan with open axes depends on the inputs' shapes."""

import itertools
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


class _Form:
    """A shape that some of the outputs have. `place` is where its open extents are measured."""

    def __init__(self, declared: Sequence[int | str | None], place: int) -> None:
        places = itertools.count(place)
        self.axes = [(a, next(places)) for a, n in enumerate(declared) if isinstance(n, str)]
        self.fixed = None if None in declared else [n if type(n) is int else 0 for n in declared]
        self.bytes_per_element = 0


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
        # A decoder has dozens of outputs, but only two or three shapes.
        forms: dict[object, _Form] = {}
        carried, self.result_count = {each.output for each in manifest.state or ()}, 2
        for info in manifest.outputs:
            form = forms.setdefault(info.shape, _Form(info.shape or (), self.result_count))
            form.bytes_per_element += info.dtype.itemsize * (info.name not in carried)
            self.result_count += len(form.axes)
        numbers = {shape: number for number, shape in enumerate(forms)}
        self._forms = list(forms.values())
        self._form_numbers = [numbers[info.shape] for info in manifest.outputs]
        self._last: tuple[list[Shape], Needs] | None = None
        self._fixed: Needs | None = None
        if not self._axes:
            self._fixed = self.needs([manifest.arena_bytes, manifest.thread_bytes])
            return
        if MEASURE not in library:
            raise ArtifactError(f"a plan has open axes, but its code lacks {MEASURE}")
        self._measure = library.function(MEASURE, c_int64, c_void_p, c_void_p)
        self._extents_type = c_int64 * len(self._axes)
        self._results_type = c_int64 * self.result_count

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
        self._last = shapes, (needs := self.needs(results[:], extents))
        return needs

    def needs(self, results: Sequence[int], extents: Array[c_int64] | None = None) -> Needs:
        """What the plan's `measure` has said with these results."""
        if self._fixed:
            return self._fixed
        shapes: list[Shape | None] = []
        output_bytes = 0
        for form in self._forms:
            if form.fixed is None:
                shapes.append(None)
                continue
            shape = form.fixed.copy()
            for axis, place in form.axes:
                shape[axis] = results[place]
            shapes.append(tuple(shape))
            output_bytes += math.prod(shape) * form.bytes_per_element
        outputs = [shapes[number] for number in self._form_numbers]
        return Needs(Room(results[0], results[1], output_bytes), outputs, extents)

    def _failure(self, message: str, shapes: Sequence[Shape]) -> InputError:
        inputs = self._manifest.inputs
        carried = {each.input: each for each in self._manifest.state or ()}
        given = dict.fromkeys(
            f"{inputs[position].name}={show_shape(shapes[position])}"
            for position, _, _ in self._axes
            if inputs[position].name not in carried
        )
        if not (guard := self._manifest.guard_in(message)):
            return InputError(f"{message}: {' '.join(given)}")

        def place(position: int, axis: int) -> str:
            if each := carried.get(name := inputs[position].name):
                axis = each.stored(range(len(shapes[position])))[axis]
                return f"axis {axis} of the state's {name!r}"
            return f"axis {axis} of {name!r}"

        values = " and ".join(
            f"{name} ({place(position, axis)}) is {shapes[position][axis]}"
            for position, axis, name in self._axes
            if name in re.findall(r"\w+", guard)
        )
        if carried:
            return GuardError(f"{message}, but {values}")
        flags = " ".join(f"--shape {each}" for each in given)
        return GuardError(
            f"{message}, but {values}; if the model allows these shapes, compile it with {flags}"
        )
