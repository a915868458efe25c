"""A state: the cache that a decoder carries from one run to the next.

A tensor that grows is stored with that axis first, with room for more rows behind it. A run gets
the same address for its input and its output, and writes only the new rows.

On small pages, attention spends most of its time on translating addresses. So tensors that cannot
fill a huge page lie close together and share some, at the price of a move at each doubling.
"""

from __future__ import annotations

import itertools
import math
import mmap
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from baton.errors import InputError
from baton.runtime.inputs import conform_inputs
from baton.runtime.locks import ProcessLock
from baton.runtime.manifest import APPEND, KEEP
from baton.runtime.measuring import Shape
from baton.runtime.memory import HUGE_PAGE, aligned, reserve
from baton.runtime.plan import Plan, join_tensors

K = TypeVar("K")
Tensors = dict[str, np.ndarray]

# A larger tensor gets room for this many rows, within this many bytes. Only used pages cost memory.
# runtime/c/state.c follows the same rule.
_RESERVED_ROWS = 1 << 17
_MOST_RESERVED_BYTES = 1 << 30
_FEWEST_ROWS = 64


class StateLayout:
    """What all of a model's plans agree on about its state."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans
        self.carried = {each.input: each for each in plans[0].carried}
        self.growing = [each.input for each in self.carried.values() if each.axis is not None]
        stored = join_tensors([plan.as_declared(plan.inputs) for plan in plans])
        self.infos = {
            info.name: replace(info, shape=tuple(each.declared(info.shape or ())))
            for info in stored
            if (each := self.carried.get(info.name))
        }
        """The state's tensors, with their axes in the model's own order."""

    def complete(self, tensors: Tensors, inputs: Tensors) -> Tensors:
        """`tensors`, and an empty one that suits these inputs for each that it lacks."""
        if len(tensors) == len(self.carried):
            return tensors
        plan = next((each for each in self._plans if each.takes(inputs)), self._plans[0])
        sizes: dict[int | str | None, int] = {}
        for info in plan.inputs:
            if info.name in inputs:
                sizes |= zip(info.shape or (), inputs[info.name].shape, strict=False)
        complete = dict(tensors)
        for each in (each for each in plan.carried if each.input not in tensors):
            if each.update == KEEP:
                raise InputError(
                    f"this run reads {each.input!r}, which the state does not have yet; give it "
                    "to `new_state`, or start with the run that computes it"
                )
            shape = [n if isinstance(n, int) else sizes.get(n, 0) for n in each.empty]
            complete[each.input] = np.zeros(shape, self.infos[each.input].dtype)
        return complete


class State:
    """A decoder's cache, from `Model.new_state`. It serves that model, and one thread at a time."""

    def __init__(self, layout: StateLayout, tensors: Mapping[str, Any]) -> None:
        self._layout, self._lock = layout, ProcessLock(busy="the state is in use by another thread")
        if not isinstance(tensors, Mapping):
            raise InputError(f"a state's tensors go in a dict, not a {type(tensors).__name__}")
        if unknown := [name for name in tensors if name not in layout.infos]:
            raise InputError(f"the state has no tensor {unknown[0]!r}; see `model.state_inputs`")
        arrays = conform_inputs(tensors, [layout.infos[name] for name in tensors])
        self._tensors = self._copied(
            {
                name: array.transpose(layout.carried[name].stored(range(array.ndim)))
                for name, array in zip(tensors, arrays, strict=True)
            }
        )

    @property
    def length(self) -> int:
        """How many positions it holds."""
        growing = self._layout.growing
        return len(self._tensors.get(growing[0], ())) if growing else 0

    def reset(self) -> None:
        """Forget everything, the size of the batch too, and give the memory back."""
        with self._lock:
            self._tensors = {}

    def truncate(self, length: int) -> None:
        """Keep only the first `length` positions. Tensors that do not grow stay as they are."""
        with self._lock:
            tensors, growing = self._tensors, self._layout.growing
            if not 0 <= operator.index(length) <= self.length:
                raise InputError(f"cannot cut a state of length {self.length} to {length}")
            if any(len(tensors.get(name, ())) != self.length for name in growing):
                raise InputError("cannot cut a state whose tensors differ in length")
            self._tensors = tensors | {x: tensors[x][:length] for x in growing if x in tensors}

    def copy(self) -> State:
        """An independent state with the same contents."""
        twin = State(self._layout, {})
        with self._lock:
            twin._tensors = self._copied(self._tensors)
        return twin

    def tensors(self) -> Tensors:
        """Copies of what it holds, as the model's inputs of those names. `new_state` takes them."""
        carried = self._layout.carried
        with self._lock:
            return {
                name: array.transpose(carried[name].declared(range(array.ndim))).copy()
                for name, array in self._tensors.items()
            }

    def __copy__(self) -> State:
        return self.copy()

    def __deepcopy__(self, _memo: object) -> State:
        return self.copy()

    def _copied(self, tensors: Tensors) -> Tensors:
        growing = {x: (y.shape, y.dtype) for x, y in tensors.items() if x in self._layout.growing}
        copies = _with_room(growing)
        for name, copy in copies.items():
            copy[...] = tensors[name]
        return {name: copies[name] if name in copies else x.copy() for name, x in tensors.items()}


def place_outputs(tensors: Tensors, plan: Plan, shapes: Sequence[Any]) -> dict[int, np.ndarray]:
    """Memory for the outputs that belong to a state with these tensors, by their positions."""
    places, moving = {}, {}
    for position, each in plan.carried_outputs.items():
        old, shape = tensors[each.input], shapes[position]
        if each.update == APPEND and (room := old.base) is not None and shape[0] <= len(room):
            places[position] = room[: shape[0]]
        elif each.update == KEEP:
            places[position] = old if shape == old.shape else np.empty(shape, old.dtype)
        elif each.axis is None:
            places[position] = np.empty(shape, old.dtype)
        else:
            # If the tensor has outgrown its room, the plan copies it here.
            moving[position] = shape, old.dtype
    return places | _with_room(moving) if moving else places


def take_outputs(tensors: Tensors, plan: Plan, outputs: Tensors) -> Tensors:
    """The state's tensors after a run. It removes them from `outputs`."""
    following = dict(tensors)
    for each in plan.carried:
        output = outputs.pop(each.output)
        if each.update != KEEP:
            following[each.input] = output
    return following


def _with_room(specs: Mapping[K, tuple[Shape, np.dtype]]) -> dict[K, np.ndarray]:
    """An array for each spec: the first rows of a longer one, its `base`. All lie in one region."""

    def placed(is_ample: bool) -> dict[K, np.ndarray]:
        rooms = [_room(shape, dtype, is_ample) for shape, dtype in specs.values()]
        *starts, size = itertools.accumulate((size for _, size in rooms), initial=0)
        # Only a whole, aligned huge page can be one, so the region is made of those.
        memory = reserve(aligned(size, HUGE_PAGE) if size > HUGE_PAGE // 2 else size)
        return {
            key: np.ndarray((rows, *shape[1:]), dtype, memory, start)[: shape[0]]
            for (key, (shape, dtype)), (rows, _), start in zip(
                specs.items(), rooms, starts, strict=True
            )
        }

    try:
        return placed(is_ample=True)
    except MemoryError:
        # The process's address space is limited.
        return placed(is_ample=False)


def _room(shape: Shape, dtype: np.dtype, is_ample: bool) -> tuple[int, int]:
    """The rows to set aside for a tensor, and their bytes."""
    length, *row = shape
    row_bytes, rows = max(math.prod(row) * dtype.itemsize, 1), max(2 * length, _FEWEST_ROWS)
    if is_ample and rows * row_bytes >= HUGE_PAGE:
        rows = max(2 * length, min(_RESERVED_ROWS, _MOST_RESERVED_BYTES // row_bytes))
    return rows, aligned(rows * row_bytes, mmap.PAGESIZE)
