"""Lowers the scf dialect to the two forms that a plan has: `scf.if`, and `scf.while` with a test
that passes its state on unchanged."""

import math
from collections.abc import Callable, Sequence

from mlir import ir

from baton.ir.dialect import Spec, TensorSpec
from baton.ir.dialect.types import from_type, is_float
from baton.ir.native import native
from baton.passes.codegen.emit import Condition, Idx, compare, delinearize, less, number
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.numbers import BOOL
from baton.passes.codegen.emit.scope import inside, perform, with_regions
from baton.passes.host.rewriter import located
from baton.passes.linalg.compute import compute
from baton.passes.linalg.registry import Lowered
from baton.passes.linalg.signature import lowered_types, regroup, to_values
from baton.passes.linalg.tensor import IRTensor
from baton.passes.linalg.upstream.indices import mixed_list
from baton.passes.linalg.upstream.scalars import trip_count
from baton.passes.linalg.upstream.scope import Computed, Scope, is_scalar, scalar_dtype
from baton.passes.linalg.upstream.tensors import insert_slice

type Carried = Lowered | Idx
"""What a region takes or yields: a tensor, a tuple or an integer."""

type State = Sequence[Carried]


class Control:
    """`lower_ops` lowers a block's ops at the insertion point, and gives its terminator."""

    def __init__(self, scope: Scope, lower_ops: Callable[[ir.Block], ir.Operation]) -> None:
        self._scope, self._lower_ops = scope, lower_ops
        self.lowerings: dict[str, Callable[[ir.Operation], State]] = {
            "scf.execute_region": lambda op: self.run(op.regions[0]),
            "scf.for": self._for,
            "scf.forall": self._forall,
            "scf.if": self._if,
            "scf.index_switch": self._switch,
            "scf.while": self._while,
            "arith.select": self._select,
        }

    def bind(self, values: Sequence[ir.Value], state: State) -> None:
        for value, carried in zip(values, state, strict=True):
            if isinstance(carried, IRTensor | tuple):
                self._scope.tensors[value] = carried
            else:
                self._scope.scalars[value] = carried

    def read(self, value: ir.Value) -> Carried:
        if value in self._scope.tensors:
            return self._scope.tensors[value]
        if _is_integer(value):
            return self._scope.index(value)
        return compute((), scalar_dtype(value), lambda _: self._scope.number(value))

    def run(self, region: ir.Region, arguments: State = ()) -> State:
        """Lowers a region, and gives what it yields."""
        if not len(region.blocks):
            return []
        self.bind(list(region.blocks[0].arguments), arguments)
        return list(map(self.read, self._lower_ops(region.blocks[0]).operands))

    def _choose(self, op: ir.Operation, condition: Condition, *arms: Callable[[], State]) -> State:
        if isinstance(condition, bool):
            return arms[0 if condition else 1]()
        like = list(op.results)
        branch, blocks = with_regions("scf.if", _types(like), [condition.value], [], [])
        for arm, block in zip(arms, blocks, strict=True):
            with inside(block):
                perform("scf.yield", *_send(arm(), like))
        return _receive(branch.results, like)

    def _repeat(
        self,
        like: Sequence[ir.Value | None],
        initial: State,
        holds: Callable[[State], Condition],
        step: Callable[[State], State],
    ) -> State:
        """A loop whose state has the types of `like`, where None stands for an integer."""
        types = _types(like)
        loop, (before, after) = with_regions("scf.while", types, _send(initial, like), types, types)
        with inside(before):
            condition = number(holds(_receive(before.arguments, like)), BOOL)
            perform("scf.condition", condition.value, *before.arguments)
        with inside(after):
            perform("scf.yield", *_send(step(_receive(after.arguments, like)), like))
        return _receive(loop.results, like)

    def _count(
        self, op: ir.Operation, trips: Idx, initial: State, step: Callable[[Idx, State], State]
    ) -> State:
        def advance(state: State) -> State:
            return [_integer(state[0]) + 1, *step(_integer(state[0]), state[1:])]

        like = [None, *op.results]
        return self._repeat(like, [0, *initial], lambda x: less(_integer(x[0]), trips), advance)[1:]

    def _if(self, op: ir.Operation) -> State:
        then, otherwise = op.regions
        condition = self._scope.condition(op.operands[0])
        return self._choose(op, condition, lambda: self.run(then), lambda: self.run(otherwise))

    def _select(self, op: ir.Operation) -> State:
        condition, first, second = op.operands
        arms = (lambda: [self.read(first)]), (lambda: [self.read(second)])
        return self._choose(op, self._scope.condition(condition), *arms)

    def _switch(self, op: ir.Operation) -> State:
        (default, *regions), chosen = op.regions, self._scope.index(op.operands[0])
        cases = list(zip(op.attributes["cases"], regions, strict=True))

        def search(first: int) -> State:
            if first == len(cases):
                return self.run(default)
            case, region = cases[first]
            is_chosen = compare("==", chosen, case)
            return self._choose(op, is_chosen, lambda: self.run(region), lambda: search(first + 1))

        return search(0)

    def _for(self, op: ir.Operation) -> State:
        operands = native.operands_of(op)
        start, stop, stride = self._scope.indices(operands[:3])
        return self._count(
            op,
            trip_count(start, stop, stride),
            list(map(self.read, operands[3:])),
            lambda trip, state: self.run(op.regions[0], [start + trip * stride, *state]),
        )

    def _forall(self, op: ir.Operation) -> State:
        """The iterations run in turn, and each of their kernels on all threads."""
        operands, body = native.operands_of(op), op.regions[0].blocks[0]
        given = self._scope.indices(operands)
        starts, stops, strides = (
            mixed_list(op, f"static{part}", given) for part in ("LowerBound", "UpperBound", "Step")
        )
        counts = list(map(trip_count, starts, stops, strides))
        shared = list(body.arguments)[len(counts) :]

        def step(trip: Idx, state: State) -> State:
            index = zip(starts, delinearize(trip, counts), strides, strict=True)
            self.bind(list(body.arguments), [*(a + b * c for a, b, c in index), *state])
            for insertion in native.ops_of(self._lower_ops(body).regions[0].blocks[0]):
                with located(insertion.location):
                    whole = self._scope.tensor(insertion.operands[1])
                    self.bind(
                        [insertion.operands[1]], [insert_slice(self._scope, insertion, whole)]
                    )
            return list(map(self.read, shared))

        initial = list(map(self.read, operands[len(operands) - len(shared) :]))
        return self._count(op, math.prod(counts), initial, step)

    def _while(self, op: ir.Operation) -> State:
        before, after = op.regions
        initial, test = list(map(self.read, op.operands)), before.blocks[0]
        if list(native.last_op(test).operands)[1:] == list(test.arguments):
            return self._repeat(
                list(op.results),
                initial,
                lambda state: _is_true(self.run(before, state)[0]),
                lambda state: self.run(after, state),
            )
        # The state is then what the first region gives: the condition, and the results.
        return self._repeat(
            [None, *op.results],
            self.run(before, initial),
            lambda state: _is_true(state[0]),
            lambda state: self.run(before, self.run(after, state[1:])),
        )[1:]


def _is_integer(value: ir.Value | None) -> bool:
    return value is None or (is_scalar(value) and not is_float(scalar_dtype(value)))


def _integer(carried: Carried) -> Idx:
    assert not isinstance(carried, IRTensor | tuple)
    return carried


def _is_true(carried: Carried) -> Condition:
    return compare("!=", _integer(carried), 0)


def _spec(value: ir.Value) -> Spec:
    return TensorSpec((), scalar_dtype(value)) if is_scalar(value) else from_type(value.type)


def _types(like: Sequence[ir.Value | None]) -> list[ir.Type]:
    parts = ([ir.IndexType.get()] if _is_integer(x) else lowered_types(_spec(x)) for x in like)
    return [type_ for part in parts for type_ in part]


def _send(state: State, like: Sequence[ir.Value | None]) -> list[ir.Value]:
    values = []
    for carried, model in zip(state, like, strict=True):
        if isinstance(carried, IRTensor | tuple):
            values += to_values((carried,), (_spec(model),))
        else:
            values.append(index_value(carried))
    return values


def _receive(values: Sequence[ir.Value], like: Sequence[ir.Value | None]) -> State:
    remaining = iter(values)
    return [
        Computed(next(remaining)).index if _is_integer(x) else regroup((_spec(x),), remaining)[0]
        for x in like
    ]
