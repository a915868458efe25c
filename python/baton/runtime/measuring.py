"""Asks a plan what a run needs, which for a plan with open axes depends on the inputs' shapes."""

import itertools
import math
import re
from collections.abc import Callable, Sequence
from ctypes import Array, c_int64, c_void_p
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from baton.errors import ArtifactError, InputError
from baton.runtime.library import Library
from baton.runtime.manifest import CpuManifest
from baton.runtime.room import Room
from baton.runtime.signature import show_shape
from baton.support.limits import MOST_ELEMENTS

MEASURE = "baton_run_measure"

Shape = tuple[int, ...]


class GuardError(InputError):
    """The inputs' shapes break an assumption of an open plan. A fixed plan may still take them."""

    def __init__(self, broken: str, remedy: str = "") -> None:
        super().__init__(f"{broken}; {remedy}" if remedy else broken)
        self.broken = broken


@dataclass(slots=True)
class Needs:
    """A run's memory and output shapes: None where data decides. A fixed plan has no `extents`."""

    room: Room
    outputs: Sequence[Shape | None]
    extents: Array[c_int64] | None


_Picker = Callable[[tuple[int, ...]], Shape]


def _picker(places: Sequence[int]) -> _Picker:
    """Makes a shape of the numbers at these places."""
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


class Measurer:
    """Gives the `Needs` of arrays that have the plan's ranks and fixed extents, on any thread."""

    def __init__(self, manifest: CpuManifest, library: Library) -> None:
        self._manifest = manifest
        self._axes = [
            (position, axis, name)
            for position, info in enumerate(manifest.inputs)
            for axis, name in enumerate(info.shape or ())
            if isinstance(name, str)
        ]
        self._read_outputs(manifest)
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

    def _read_outputs(self, manifest: CpuManifest) -> None:
        """Each output's shape is picked from the fixed extents followed by the measured results."""
        shapes = [info.shape or () for info in manifest.outputs]
        self._numbers = tuple({n for shape in shapes for n in shape if isinstance(n, int)})
        self.result_count = 2 + sum(isinstance(n, str) for shape in shapes for n in shape)
        measured = itertools.count(len(self._numbers) + 2)
        carried = {each.output for each in manifest.state or ()}
        self._pickers: list[tuple[_Picker | None, int]] = []
        for info, shape in zip(manifest.outputs, shapes, strict=True):
            places = [
                self._numbers.index(n) if isinstance(n, int) else next(measured)
                for n in shape
                if n is not None
            ]
            element_bytes = 0 if info.name in carried else info.dtype.itemsize
            self._pickers.append((None if None in shape else _picker(places), element_bytes))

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
        """Decodes the results of the plan's `measure` function."""
        if self._fixed:
            return self._fixed
        numbers, output_bytes = (*self._numbers, *results), 0
        outputs: list[Shape | None] = []
        for pick, element_bytes in self._pickers:
            outputs.append(shape := pick(numbers) if pick else None)
            if element_bytes and shape:
                output_bytes += math.prod(shape) * element_bytes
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
        broken = f"{message}, but {values}"
        if carried:
            remedy = "if the state's shape is wrong, reset it, or give `new_state` its tensors"
            return GuardError(broken, remedy * ("the state" in values))
        flags = " ".join(f"--shape {each}" for each in given)
        return GuardError(broken, f"if the model allows these shapes, compile it with {flags}")
