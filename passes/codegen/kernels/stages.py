"""A kernel as a small graph: arrays, and the stages that give them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from baton.ir.index import (
    Counter,
    Idx,
    Index,
    Size,
    Symbol,
    delinearize,
    linearize,
    substitute,
    typical,
)
from baton.passes.codegen.kernels.statements import Apply, Body, Load, Position, Register
from baton.passes.linalg.marks import ROLE


@dataclass(eq=False)
class Array:
    """A tensor in a kernel: the output of `producer`, or an argument if that is None."""

    shape: Position
    dtype: np.dtype
    producer: Stage | None = None
    is_constant: bool = False

    @property
    def size(self) -> Idx:
        return math.prod(self.shape)

    @property
    def typical_bytes(self) -> int:
        """The array's size in bytes, with any open extent at its hint."""
        return typical(self.size) * self.dtype.itemsize


@dataclass(frozen=True)
class Read:
    """An access to one element. It is not `is_certain` if it is conditional, as in a pad."""

    array: Array
    index: Position
    is_certain: bool = True

    def at(self, values: dict[Symbol, Idx]) -> Read:
        index = tuple(substitute(along, values) for along in self.index)
        return Read(self.array, index, self.is_certain)

    @cached_property
    def offset(self) -> Idx:
        return linearize(self.index, self.array.shape)


def loop_symbols(extents: Sequence[Idx]) -> list[Counter]:
    return list(map(Counter, extents))


def indices_of(symbols: Sequence[Symbol]) -> Position:
    return tuple(0 if symbol.high == 0 else symbol.index for symbol in symbols)


class Stage:
    """One op of a kernel. `symbols` index an output element, and `reads` are in terms of them."""

    outputs: list[Array]
    symbols: list[Counter]
    reads: list[Read]

    @property
    def shape(self) -> Position:
        return self.outputs[0].shape

    @property
    def is_move(self) -> bool:
        """Whether the stage only copies elements, as a reshape, a transpose or a slice does."""
        return False

    def bind(self, index: Sequence[Idx]) -> dict[Symbol, Idx]:
        """The values of the stage's symbols for the element at `index`."""
        return dict(zip(self.symbols, index, strict=True))

    def _give(self, shape: Position, dtypes: Sequence[np.dtype]) -> None:
        self.outputs = [Array(shape, dtype, self) for dtype in dtypes]
        self.symbols = loop_symbols(shape)


class Reshape(Stage):
    def __init__(self, source: Array, shape: Position) -> None:
        self._give(shape, [source.dtype])
        self.source, self.reads = source, []
        self.reads = [Read(source, self.source_index(indices_of(self.symbols)))]

    def source_index(self, index: Position) -> Position:
        # With open extents, the stage's own symbols know their ranges best.
        if self.reads and any(isinstance(n, Index) for n in (*self.shape, *self.source.shape)):
            return self.reads[0].at(self.bind(index)).index
        return delinearize(linearize(index, self.shape), self.source.shape)

    @property
    def is_move(self) -> bool:
        return True


class Pad(Stage):
    def __init__(self, source: Array, shape: Position, before: Sequence[int], value: float) -> None:
        self._give(shape, [source.dtype])
        self.source, self.before, self.value = source, before, value
        self.reads = [Read(source, self.source_index(indices_of(self.symbols)), False)]

    def source_index(self, index: Position) -> Position:
        return tuple(along - before for along, before in zip(index, self.before, strict=True))


def _reads_of(body: Body) -> list[Read]:
    certain = {id(statement) for statement in body.statements}
    loads = (statement for statement in body.walk() if isinstance(statement, Load))
    return list(dict.fromkeys(Read(s.array, s.index, id(s) in certain) for s in loads))


def _without_round_trip(body: Body) -> Body:
    """Drops the conversions to float32 and back from a body that copies a half float."""
    match body.statements:
        case [Load() as load, Apply(name="arith.extf"), Apply(name="arith.truncf") as back] if (
            back.dtype == load.array.dtype and body.results == (back.result,)
        ):
            return Body(body.parameters, [load], (load.result,))
    return body


class Generic(Stage):
    """A `linalg.generic`. A reduction has inner loops, with the symbols `inner` and the given
    `extents`, and its accumulators begin at `starts`."""

    body: Body

    def __init__(
        self,
        shape: Position,
        dtypes: Sequence[np.dtype],
        extents: Position = (),
        starts: Sequence[float] = (),
    ) -> None:
        self._give(shape, dtypes)
        self.extents, self.starts = extents, starts
        self.inner = loop_symbols(extents)
        self.marks: dict[str, Any] = {}  # the op's attributes whose names start with `baton.`

    @staticmethod
    def copy_of(source: Array) -> Generic:
        stage = Generic(source.shape, [source.dtype])
        stage.set_body(Body((), [Load(0, source, indices_of(stage.symbols))], (0,)))
        return stage

    def bind_step(self, index: Sequence[Idx], inner: Sequence[Idx]) -> dict[Symbol, Idx]:
        """The symbols' values in the step `inner` of the reduction for the element at `index`."""
        return self.bind(index) | dict(zip(self.inner, inner, strict=True))

    def set_body(self, body: Body) -> None:
        self.body, self.reads = _without_round_trip(body), _reads_of(body)

    @property
    def is_move(self) -> bool:
        statements = self.body.statements
        is_one_load = len(statements) == 1 and isinstance(statements[0], Load)
        return (
            is_one_load
            and not self.extents
            and self.body.statement_of(self.body.results[0]) is not None
        )

    def operand_with_role(self, role: str) -> Generic | None:
        """The stage that it reads and that is marked with this role, if there is just one."""
        stages = (read.array.producer for read in self.reads)
        marked = (each for each in stages if isinstance(each, Generic) and ROLE in each.marks)
        found = [each for each in marked if each.marks[ROLE].value == role]
        return found[0] if len(found) == 1 else None

    @cached_property
    def combiner(self) -> Apply | None:
        """The statement that updates a reduction's only accumulator, if no other reads that."""
        if len(self.outputs) != 1 or not self.extents:
            return None
        (accumulator,), last = self.body.parameters, self.body.statement_of(self.body.results[0])
        if not isinstance(last, Apply) or accumulator not in last.operands:
            return None
        if last.name == "math.fma" and last.operands[2] != accumulator:
            return None
        return last if list(self._registers_read()).count(accumulator) == 1 else None

    def _registers_read(self) -> Iterator[Register]:
        for statement in self.body.walk():
            for name, value in vars(statement).items():
                if name in ("operands", "initial"):
                    yield from value
                elif name in ("source", "condition"):
                    yield value
                elif isinstance(value, Body):
                    yield from value.results


class WholeOp(Generic):
    """A reduction that stands for all the stages of one op, and has a template of its own.

    It has the loops and the output of `last`. It lists its reads, but has no body.
    """

    def __init__(self, last: Stage, extents: Position) -> None:
        super().__init__(last.shape, [last.outputs[0].dtype], extents, [0])
        self.symbols, self.outputs, self.body = last.symbols, last.outputs, Body()
        self.combiner = None


class Procedure(Stage):
    """Runs `body` for each of `jobs`. An output in `copies` starts as a copy of another array."""

    body: Body

    def __init__(self) -> None:
        self.jobs: Idx = 1
        self.outputs, self.symbols = [], [Counter(1)]
        self.copies: dict[Array, Array] = {}

    def set_body(self, body: Body) -> None:
        reads = [read for read in _reads_of(body) if read.array not in self.outputs]
        self.body, self.reads = body, reads


def is_reduction(stage: Stage | None) -> bool:
    return isinstance(stage, Generic) and bool(stage.extents)


@dataclass
class Kernel:
    """A kernel's stages, in order, with its parameters and results.

    A parameter is an array for a tensor, a symbol for an index, or a register and a dtype for a
    scalar. `constants` has, for each constant array, the data that the kernel's calls pass.
    """

    parameters: list[Array | Symbol | tuple[Register, np.dtype]] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    results: list[Array] = field(default_factory=list)
    constants: dict[Array, list[np.ndarray]] = field(default_factory=dict)
    sizes: list[Size] = field(default_factory=list)
    """Its first parameters, of which all its open extents are formulas."""
    passed_extents: dict[Array, list[Size]] = field(default_factory=dict)
    """Without sizes, what a call passes after each array: a value for each `?` in its type."""
    is_measured: bool = False
    """Whether it has sizes, all of which are known before the run."""
    is_strided: bool = False
    """Whether a size counts the places of a strided window, as on an image, and so is seldom 1."""

    def gather_ops(self, match: Callable[[Stage], WholeOp | None]) -> None:
        """Replaces the stages of each op that `match` finds by one `WholeOp`.

        It is inserted after the op's last stage and takes over its output, so the old stages are
        dead.
        """
        for stage in reversed(self.stages[:]):
            if not isinstance(stage, Procedure) and (whole := match(stage)):
                self.stages.insert(self.stages.index(stage) + 1, whole)
                stage.outputs = [replace(output) for output in whole.outputs]
                whole.outputs[0].producer = whole
