"""Emits the code for elements of a kernel's arrays, as scalars or as vectors.

An array that is in memory is loaded. Any other is computed from its operands where it is read,
which is how stages are fused. A template decides only the loops, and what is in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import MappingProxyType
from typing import Protocol

import numpy as np

from baton.ir.index import Symbol, bounds, greatest, substitute
from baton.passes.codegen.emit import (
    Condition,
    Idx,
    Number,
    all_of,
    choose_all,
    fold,
    number,
    repeat_while,
    select,
)
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.emit.scope import remembered
from baton.passes.codegen.kernels import statements
from baton.passes.codegen.kernels.lanes import (
    Lane,
    Scattered,
    assemble,
    extract,
    in_lane,
    index_number,
    insert,
    lane_of,
    lanes_less,
    reduce_lanes,
)
from baton.passes.codegen.kernels.placement import through_moves
from baton.passes.codegen.kernels.pointers import Memory
from baton.passes.codegen.kernels.stages import Array, Generic, Pad, Procedure, Read, Reshape
from baton.passes.codegen.kernels.statements import Body, Position, Register


class Storage(Protocol):
    """Where an array's elements are kept, such as memory."""

    def load(self, index: Position) -> Number: ...

    def store(self, index: Position, element: Number) -> None: ...


class Machine(Protocol):
    """How a back end does arithmetic."""

    def constant(self, value: float, dtype: np.dtype) -> Number: ...

    def apply(self, statement: statements.Apply, operands: Sequence[Number]) -> Number: ...

    def check(self, condition: Number, message: str) -> None: ...


_NOTHING: Mapping = MappingProxyType({})


@dataclass
class _Frame:
    """The registers and indices of one evaluation of a body.

    A condition whose value follows from the ranges of indices is kept as a Python bool.
    """

    numbers: dict[Register, Condition]
    indices: dict[Symbol, Idx]
    lane: Lane | None
    loaded: Mapping[Read, Callable[[], Number]] = _NOTHING

    def number(self, register: Register) -> Number:
        value = self.numbers[register]
        return value if isinstance(value, Number) else number(value, BOOL)

    def index(self, index: Idx) -> Idx:
        return substitute(index, self.indices)

    def in_lane(self, position: Idx) -> _Frame:
        position = self.lane.active(position) if self.lane else position
        numbers = {
            register: extract(value, position) if isinstance(value, Number) else value
            for register, value in self.numbers.items()
        }
        return _Frame(numbers, {s: in_lane(i, position) for s, i in self.indices.items()}, None)


class Evaluator:
    """Emits loads and computations of array elements. `numbers` has the scalar arguments."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.storage: dict[Array, Storage] = {}
        self.numbers: dict[Register, Condition] = {}
        self._supplied: dict[Array, Callable[[], Number]] = {}
        self._facts: dict[tuple[Idx, Idx], bool] = {}
        self._loop_lanes = 1

    @contextmanager
    def supplying(self, values: dict[Array, Callable[[], Number]]) -> Iterator[None]:
        """In this block, every read of one of these arrays gives the supplied value, whatever its
        index. That is how an epilogue gets a reduction's accumulator."""
        outer, self._supplied = self._supplied, self._supplied | values
        yield
        self._supplied = outer

    @contextmanager
    def knowing(self, index: Idx, extent: Idx, is_within: bool) -> Iterator[None]:
        """In this block, pads take `0 <= index < extent` to be `is_within`, with no test."""
        outer, self._facts = self._facts, self._facts | {(index, extent): is_within}
        yield
        self._facts = outer

    def assume(self, array: Array, index: Position, element: Number) -> None:
        """Records an element's value, so that later reads of it in this scope emit no code."""
        remembered((array, index), lambda: element)

    def read(self, array: Array, index: Position) -> Number:
        """Loads or computes an element. The result is a scalar if all its lanes would be equal."""
        if array in self._supplied:
            return self._supplied[array]()
        if array in self.storage:
            return remembered((array, index), lambda: self.storage[array].load(index))
        return remembered((array, index), lambda: self.compute(array, index))

    def compute(self, array: Array, index: Position) -> Number:
        """Computes an element from its stage's operands, even if the array is also in memory."""
        stage = array.producer
        if isinstance(stage, Reshape):
            return self.read(stage.source, stage.source_index(index))
        if isinstance(stage, Pad):
            return self._read_padded(stage, index)
        assert isinstance(stage, Generic) and not stage.extents
        if (lane := lane_of(*index)) and self._looks_up_by_lane(stage, index):
            # Loading each position is faster than taking it out of a vector.
            places = (tuple(in_lane(along, n) for along in index) for n in range(lane.count))
            return assemble(lane.count, [self.compute(array, at) for at in places].__getitem__)
        return self.step(stage, index, (), [])[stage.outputs.index(array)]

    def _looks_up_by_lane(self, stage: Generic, index: Position) -> bool:
        """Whether the stage only loads a position for each lane, and then the element there."""
        match [s for s in stage.body.statements if getattr(s, "name", "") != "arith.extsi"]:
            case [statements.Load(_, array, at), statements.ToIndex(), statements.Load()]:
                reads = [through_moves(read, self._is_at_hand) for read in stage.reads]
                in_memory = all(isinstance(self.storage.get(r.array), Memory) for r in reads)
                return (
                    in_memory and lane_of(*Read(array, at).at(stage.bind(index)).index) is not None
                )
        return False

    def step(
        self,
        stage: Generic,
        index: Position,
        inner: Position,
        state: Sequence[Number],
        loaded: Mapping[Read, Callable[[], Number]] = _NOTHING,
    ) -> list[Number]:
        """Emits the iteration `inner` of a reduction, and returns the new accumulators.

        `loaded` gives the values of reads that the caller has already made.
        """
        indices = stage.bind_step(index, inner)
        frame = _Frame(dict(self.numbers), indices, lane_of(*index, *inner), loaded)
        return self._run(stage.body, frame, state)

    def run_job(self, stage: Procedure, job: Idx, lanes: int = 1) -> None:
        """Emits one job. Its loops with independent iterations get vectors of this many lanes."""
        self._loop_lanes = lanes
        self._run(stage.body, _Frame(dict(self.numbers), stage.bind([job]), None), ())

    def is_inside(self, stage: Pad, index: Position) -> Condition:
        """Whether the element at `index` comes from the source, and not from the padding."""
        tests: list[Condition] = []
        for along, extent, whole in zip(
            stage.source_index(index), stage.source.shape, stage.shape, strict=True
        ):
            if (along, extent) in self._facts:
                tests.append(self._facts[along, extent])
            elif extent != whole:
                tests += [lanes_less(-1, along), lanes_less(along, extent)]
        return all_of(*tests)

    def _load_padded(self, stage: Pad, index: Position) -> Number | None:
        """A vector that may cross the border, as a masked load. None if that is not possible."""
        is_inside = self.is_inside(stage, index)
        if not isinstance(is_inside, Number) or is_inside.lanes == 1:
            return None
        source = through_moves(Read(stage.source, stage.source_index(index)), self._is_at_hand)
        memory = self.storage.get(source.array)
        if source.array in self._supplied or not isinstance(memory, Memory):
            return None
        if (loaded := memory.pointer.load_where(memory.offset(source.index), is_inside)) is None:
            return None
        return select(is_inside, loaded, self.machine.constant(stage.value, stage.source.dtype))

    def _is_at_hand(self, array: Array) -> bool:
        return array in self.storage or array in self._supplied

    def _read_padded(self, stage: Pad, index: Position) -> Number:
        if (loaded := self._load_padded(stage, index)) is not None:
            return loaded

        def element(index: Position) -> list[Number]:
            return self._branch(
                self.is_inside(stage, index),
                lambda: [self.read(stage.source, stage.source_index(index))],
                lambda: [self.machine.constant(stage.value, stage.source.dtype)],
                lambda lane: element(tuple(in_lane(along, lane) for along in index)),
                [stage.source.dtype],
            )

        return element(index)[0]

    def _branch(
        self,
        condition: Condition,
        then: Callable[[], Sequence[Number]],
        otherwise: Callable[[], Sequence[Number]],
        one_lane: Callable[[Idx], Sequence[Number]],
        dtypes: Sequence[np.dtype],
    ) -> list[Number]:
        """Emits an `if` on a scalar or a vector condition. Diverging lanes are run one by one."""
        if not isinstance(condition, Number) or condition.lanes == 1:
            return choose_all(condition, then, otherwise)

        def unless_all() -> list[Number]:
            starts = [self.machine.constant(0, dtype) for dtype in dtypes]
            some = reduce_lanes("or", condition)
            return choose_all(some, lambda: _by_lane(condition.lanes, starts, one_lane), otherwise)

        return choose_all(reduce_lanes("and", condition), then, unless_all)

    def _run(self, body: Body, frame: _Frame, arguments: Sequence[Number]) -> list[Number]:
        frame.numbers.update(zip(body.parameters, arguments, strict=True))
        for statement in body.statements:
            if isinstance(statement, statements.If | statements.For | statements.While):
                frame.numbers.update(
                    zip(statement.results, self._control(statement, frame), strict=True)
                )
            else:
                self._perform(statement, frame)
        return [frame.number(result) for result in body.results]

    def _perform(self, statement: statements.Statement, frame: _Frame) -> None:
        match statement:
            case statements.Apply(result, "arith.andi", (a, b)) if statement.dtype == BOOL:
                frame.numbers[result] = all_of(frame.numbers[a], frame.numbers[b])
            case statements.Apply(result, _, operands):
                frame.numbers[result] = self.machine.apply(
                    statement, [*map(frame.number, operands)]
                )
            case statements.Constant(result, value, dtype):
                frame.numbers[result] = self.machine.constant(value, dtype)
            case statements.Load(result, array, index) if Read(array, index) in frame.loaded:
                frame.numbers[result] = frame.loaded[Read(array, index)]()
            case statements.Load(result, array, index):
                # What a procedure is writing may change between two reads.
                is_changing = isinstance(array.producer, Procedure)
                load = self.storage[array].load if is_changing else lambda i: self.read(array, i)
                frame.numbers[result] = load(tuple(map(frame.index, index)))
            case statements.Store(source, array, index):
                self.storage[array].store(tuple(map(frame.index, index)), frame.number(source))
            case statements.Less(result, left, right):
                frame.numbers[result] = lanes_less(frame.index(left), frame.index(right))
            case statements.FromIndex(result, index):
                frame.numbers[result] = index_number(frame.index(index))
            case statements.ToIndex(symbol, source):
                position = frame.number(source)
                if frame.lane and position.lanes > 1:
                    frame.indices[symbol] = Scattered(position, frame.lane).index
                else:
                    frame.indices[symbol] = position.to_index()
            case statements.Check(condition, message):
                holds = frame.number(condition)
                if holds.lanes > 1 and frame.lane and frame.lane.limit is not None:
                    holds |= ~frame.lane.mask
                self.machine.check(
                    reduce_lanes("and", holds) if holds.lanes > 1 else holds, message
                )

    def _control(
        self, statement: statements.If | statements.For | statements.While, frame: _Frame
    ) -> list[Number]:
        def run(body: Body, state: Sequence[Number] = ()) -> list[Number]:
            return self._run(
                body, _Frame(dict(frame.numbers), dict(frame.indices), frame.lane), state
            )

        def one_lane(position: Idx) -> list[Number]:
            return self._control(statement, frame.in_lane(position))

        if isinstance(statement, statements.If):
            condition = frame.numbers[statement.condition]
            then, otherwise = lambda: run(statement.then), lambda: run(statement.otherwise)
            return self._branch(condition, then, otherwise, one_lane, statement.dtypes)

        initial = [frame.number(register) for register in statement.initial]
        if isinstance(statement, statements.While):
            if frame.lane:
                return _by_lane(frame.lane.count, initial, one_lane)
            return repeat_while(
                initial, lambda s: run(statement.test, s)[0], lambda s: run(statement.body, s)
            )

        start, stop = frame.index(statement.start), frame.index(statement.stop)
        if lane := lane_of(start, stop):
            return _by_lane(lane.count, initial, one_lane)

        if statement.across_lanes is not None and self._loop_lanes > 1 and not frame.lane:
            start, initial = self._vector_loop(statement, frame, start, stop, initial)

        def iteration(position: Idx, state: list[Number]) -> list[Number]:
            frame.indices[statement.symbol] = position
            return run(statement.body, state)

        count = frame.lane.count if frame.lane else 1
        results = fold(stop, [each.broadcast(count) for each in initial], iteration, start=start)
        frame.indices.pop(statement.symbol, None)
        return results

    def _vector_loop(
        self, statement: statements.For, frame: _Frame, start: Idx, stop: Idx, state: list[Number]
    ) -> tuple[Idx, list[Number]]:
        """Emits a loop's whole vectors. Returns the first iteration that is left, and the state."""
        most = bounds(stop - start)[1]
        lane = Lane(int(min(self._loop_lanes, most)))
        if lane.count < 2:
            return start, state

        def vector(position: Idx, state: list[Number]) -> list[Number]:
            indices = frame.indices | {statement.symbol: start + position * lane.count + lane.index}
            return self._run(statement.body, _Frame(dict(frame.numbers), indices, lane), state)

        whole = greatest(stop - start, 0) // lane.count
        state = fold(whole, [each.broadcast(lane.count) for each in state], vector)
        kind = statement.across_lanes or ""
        return start + whole * lane.count, [reduce_lanes(kind, each) for each in state]


def _by_lane(
    count: int, starts: Sequence[Number], one_lane: Callable[[Idx], Sequence[Number]]
) -> list[Number]:
    def fill(position: Idx, vectors: list[Number]) -> list[Number]:
        pairs = zip(vectors, one_lane(position), strict=True)
        return [insert(vector, position, element) for vector, element in pairs]

    return fold(count, [start.broadcast(count) for start in starts], fill)
