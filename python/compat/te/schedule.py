"""Schedules: a few helpers that write a sequence of the transform dialect."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Self

from baton.errors import ModelError, UnsupportedError
from baton.passes.linalg.kernels import HANDLE, schedule_text
from baton.te.expressions import IterVar
from baton.te.tensor import ComputeOp, Tensor
from baton.tuning.space import InstantiationError

STAGE = "baton.stage"
"""On the `linalg.generic` of each scheduled `compute`: its number within the schedule."""

# A vector is unrolled into registers, so a larger one would take minutes to compile.
_MOST_VECTOR_ELEMENTS = 4096

type Sizes = Mapping[IterVar, int] | Sequence[int]

type LinearIndex = tuple[Mapping[IterVar, int], int]
"""Each axis's coefficient, and a constant: `2 * h + kh - 1` is `({h: 2, kh: 1}, -1)`."""


class Stage:
    """One `compute`. Each helper works on the tile that the one before has left."""

    def __init__(self, op: ComputeOp, number: int) -> None:
        self.op, self.number = op, number
        self.lines: list[str] = []
        self._loops = op.loops
        self._extents = [loop.extent for loop in self._loops]
        self._is_even, self._is_done, self.is_vectorized = True, False, False
        self._innermost: str | None = None
        self._folded: set[IterVar] = set()
        self.handle = ""
        """The name of the transform dialect's handle to the current tile."""
        self._add(f"transform.structured.match attributes {{{STAGE} = {number}}} in %root")

    @property
    def is_scheduled(self) -> bool:
        return len(self.lines) > 1

    def can_slice(self, shape: Sequence[int], indices: Sequence[LinearIndex]) -> bool:
        """Whether upstream's transforms take a read of a tensor of this shape as an operand.

        Tiling cuts each operand from the index of the tile's first point to that of its last, and
        keeps the indexing map. That is right only for a constant, or for a sum of positive
        multiples of axes. Vectorising also wants each index to be 0 or an axis of its own, and no
        more indices than loops.
        """
        if any(steps and (offset or min(steps.values()) < 0) for steps, offset in indices):
            return False
        if not self.is_vectorized:
            return True
        if any(offset for _, offset in indices):
            return False
        # Folding drops the loops of one step, and the axes on which the tile reads one element.
        left: list[dict[IterVar, int]] = []
        for extent, (steps, _) in zip(shape, indices, strict=True):
            kept = {axis: n for axis, n in steps.items() if axis not in self._folded}
            if kept or not self._folded or (extent > 1 and not steps):
                left.append(kept)
        axes = [axis for steps in left for axis in steps]
        return (
            all(sum(steps.values()) <= 1 for steps in left)
            and len(set(axes)) == len(axes)
            and len(left) <= len(self._loops) - len(self._folded)
        )

    def parallel(self, sizes: Sizes) -> Self:
        """Share tiles of these sizes out among the threads."""
        if self._innermost:
            raise ModelError(f"in {self.op.name!r}, parallel must come before any other tiling")
        tile = self._cut(sizes)
        if any(size for loop, size in zip(self._loops, tile, strict=True) if loop.reduces):
            raise ModelError(f"in {self.op.name!r}, a reduction's axis cannot be parallel")
        if any(tile):
            self._add(f"transform.structured.tile_using_forall {self.handle} tile_sizes {tile}", 1)
        return self

    def tile(self, sizes: Sizes, *as_in_tvm: Any) -> Self:
        """Loop over tiles of these sizes. An axis that is left out, or has 0, stays whole."""
        if as_in_tvm:
            self._refuse()
        if any(tile := self._cut(sizes)):
            text = f"transform.structured.tile_using_for {self.handle} tile_sizes {tile}"
            self._add(text, sum(map(bool, tile)))
        return self

    def reorder(self, *axes: IterVar) -> Self:
        """Put these axes in this order, among the places that they have, for what follows."""
        positions = [self._position(axis) for axis in axes]
        if len(set(positions)) < len(positions):
            raise ModelError(f"in {self.op.name!r}, reorder names an axis twice")
        moved = dict(zip(sorted(positions), positions, strict=True))
        order = [moved.get(place, place) for place in range(len(self._loops))]
        self._loops = [self._loops[place] for place in order]
        self._extents = [self._extents[place] for place in order]
        if order != sorted(order):
            self._add(
                f"transform.structured.interchange {self.handle} iterator_interchange = {order}"
            )
        return self

    def vectorize(self, *as_in_tvm: Any) -> Self:
        """Compute the whole tile as vectors. Where a size does not divide, they are masked."""
        if as_in_tvm:
            self._refuse()
        if (count := math.prod(self._extents)) > _MOST_VECTOR_ELEMENTS:
            raise InstantiationError(
                f"a tile of {self.op.name!r} has {count} points, "
                f"but at most {_MOST_VECTOR_ELEMENTS} can be vectorised"
            )
        self._check_open()
        if count > 1:
            self._add_vectorize()
        self._is_done, self.is_vectorized = True, count > 1
        return self

    def _add_vectorize(self) -> None:
        if self._is_even and (loop := self._innermost) and 1 in self._extents:
            # Without its loops of one step, a window's `h + kh` is a plain index.
            patterns = "transform.apply_patterns.linalg.fold_unit_extent_dims_via_slices"
            self.lines.append(f"transform.apply_patterns to {loop} {{ {patterns} }} : {HANDLE}")
            self._add(f'transform.structured.match ops{{["linalg.generic"]}} in {loop}')
            self._folded = {x for x, n in zip(self._loops, self._extents, strict=True) if n == 1}
        masks = "" if self._is_even else f" vector_sizes {self._extents}"
        vectorize = f"transform.structured.vectorize {self.handle}{masks}"
        self.lines.append(f"{vectorize} {{vectorize_nd_extract}} : {HANDLE}")

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(
            "Baton does not have TVM's schedule primitives; a stage has tile(sizes), "
            "parallel(sizes), reorder(*axes) and vectorize(), as docs/tuning.md shows"
        )

    split = fuse = unroll = bind = compute_at = compute_inline = tensorize = pragma = _refuse

    def _check_open(self) -> None:
        if self._is_done:
            raise ModelError(f"in {self.op.name!r}, nothing can follow vectorize")

    def _add(self, text: str, loops: int = 0) -> None:
        """An op that takes a handle, and gives one to the tile and to each new loop."""
        self._check_open()
        stem = f"%stage{self.number}_{len(self.lines)}"
        names = [stem, *(f"{stem}_loop{n}" for n in range(loops))]
        types = ", ".join([HANDLE] * len(names))
        results = f"({types})" if loops else types
        self.lines.append(f"{', '.join(names)} = {text} : ({HANDLE}) -> {results}")
        self.handle, self._innermost = stem, names[-1] if loops else self._innermost

    def _position(self, axis: IterVar) -> int:
        for position, loop in enumerate(self._loops):
            if loop is axis:
                return position
        raise ModelError(f"{axis!r} is not an axis of {self.op.name!r}")

    def _cut(self, sizes: Sizes) -> list[int]:
        """A size for each loop, with 0 for one that needs no tiling."""
        if isinstance(sizes, IterVar):
            self._refuse()
        if not isinstance(sizes, Mapping):
            if len(sizes) > len(self._loops):
                raise ModelError(f"{self.op.name!r} has only {len(self._loops)} loops to tile")
            sizes = dict(zip(self._loops, sizes, strict=False))
        tile = [0] * len(self._loops)
        for axis, given in sizes.items():
            position, size = self._position(axis), operator.index(given)
            if size < 0:
                raise ModelError(f"in {self.op.name!r}, the size of a tile is {size}")
            if 0 < size < self._extents[position]:
                self._is_even &= self._extents[position] % size == 0
                tile[position] = self._extents[position] = size
        return tile


class Schedule:
    """`s[tensor]` schedules one `compute`. With none scheduled, Baton's templates run them all."""

    def __init__(self) -> None:
        self.stages: dict[ComputeOp, Stage] = {}

    def __getitem__(self, key: Tensor | ComputeOp) -> Stage:
        op = key.op if isinstance(key, Tensor) else key
        if not isinstance(op, ComputeOp):
            raise ModelError("only the result of a compute can be scheduled")
        return self.stages.setdefault(op, Stage(op, len(self.stages)))

    @property
    def is_empty(self) -> bool:
        return not any(stage.is_scheduled for stage in self.stages.values())

    def __str__(self) -> str:
        return schedule_text(line for stage in self.stages.values() for line in stage.lines)


def create_schedule(ops: Any = None) -> Schedule:
    """A schedule finds its stages as they are named, so `ops` is only there as it is in TVM."""
    return Schedule()
