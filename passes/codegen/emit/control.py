"""Loops and branches of the scf dialect, written so that Python's nesting mirrors the IR's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from mlir import ir
from numpy.typing import DTypeLike

from baton.ir.index import Counter, Idx, bounds, is_open
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.numbers import BOOL, Condition, Number, number
from baton.passes.codegen.emit.scope import inside, perform, with_regions

LANES = "baton.lanes"
"""Marks a loop whose iterations may run in a vector's lanes, and says how their states combine."""

type State = Sequence[Number]
type Trips = dict[ir.Operation, float]

_most_trips: ContextVar[Trips | None] = ContextVar("most trips", default=None)


@contextmanager
def noting_trips() -> Iterator[Trips]:
    """Collects the most iterations of each `scf.for` that is emitted in this block."""
    noted: Trips = {}
    token = _most_trips.set(noted)
    try:
        yield noted
    finally:
        _most_trips.reset(token)


def _for(start: Idx, stop: Idx, state: State) -> tuple[ir.Operation, ir.Block, Idx]:
    limits = [index_value(limit) for limit in (start, stop, 1)]
    values = [each.value for each in state]
    types = [value.type for value in values]
    op, (block,) = with_regions("scf.for", types, limits + values, [ir.IndexType.get(), *types])
    if (noted := _most_trips.get()) is not None:
        noted[op] = min(bounds(stop - start)[1], bounds(stop)[1] - bounds(start)[0])
    if is_open(stop):
        return op, block, Counter(stop, lambda: block.arguments[0], bounds(start)[0]).index
    return op, block, as_index(block.arguments[0], bounds(start)[0], bounds(stop)[1] - 1)


def _like(values: Sequence[ir.Value], state: State) -> list[Number]:
    return [Number(v, each.dtype, each.lanes) for v, each in zip(values, state, strict=True)]


@contextmanager
def loop(stop: Idx, *, start: Idx = 0) -> Iterator[Idx]:
    """`with loop(n) as i:` emits its body once, for `i` from `start` up to `n`."""
    if stop - start == 1:
        yield start
        return
    _, block, position = _for(start, stop, ())
    with inside(block):
        yield position
        perform("scf.yield")


@contextmanager
def independent_loop(stop: Idx) -> Iterator[Idx]:
    """A loop in which no iteration touches what another writes, so that it may be vectorised."""
    op, block, position = _for(0, stop, ())
    op.attributes[LANES] = ir.StringAttr.get("")
    with inside(block):
        yield position
        perform("scf.yield")


def combine_terms(kind: str, stop: Idx, dtype: DTypeLike, term: Callable[[Idx], Number]) -> Number:
    """Joins integer terms by `kind`, "add" or "or", in a loop that may be vectorised."""
    op, block, position = _for(0, stop, [start := number(0, dtype)])
    op.attributes[LANES] = ir.StringAttr.get(kind)
    with inside(block):
        (total,), value = _like([block.arguments[1]], [start]), term(position).astype(dtype)
        perform("scf.yield", (total + value if kind == "add" else total | value).value)
    return _like(op.results, [start])[0]


@contextmanager
def loops(shape: Sequence[Idx]) -> Iterator[tuple[Idx, ...]]:
    """A loop for each extent, outermost first."""
    with ExitStack() as stack:
        yield tuple([stack.enter_context(loop(extent)) for extent in shape])


def fold(
    stop: Idx, state: State, step: Callable[[Idx, list[Number]], State], *, start: Idx = 0
) -> list[Number]:
    """The final state of `for i in range(start, stop): state = step(i, state)`."""
    if stop - start in (0, 1):
        return list(state if stop == start else step(start, list(state)))
    op, block, position = _for(start, stop, state)
    with inside(block):
        following = step(position, _like(list(block.arguments)[1:], state))
        pairs = zip(following, state, strict=True)
        perform("scf.yield", *(new.broadcast(old.lanes).value for new, old in pairs))
    return _like(op.results, state)


def fold_nest(
    shape: Sequence[Idx], state: State, step: Callable[[tuple[Idx, ...], list[Number]], State]
) -> list[Number]:
    """`fold` over every index of `shape`, in row-major order."""

    def nest(outer: tuple[Idx, ...], state: list[Number]) -> State:
        if len(outer) == len(shape):
            return step(outer, state)
        return fold(shape[len(outer)], state, lambda i, inner: nest((*outer, i), inner))

    return list(nest((), list(state)))


def repeat_while(
    state: State, holds: Callable[[list[Number]], Condition], step: Callable[[list[Number]], State]
) -> list[Number]:
    """The final state of `while holds(state): state = step(state)`."""
    values = [each.value for each in state]
    types = [value.type for value in values]
    op, (before, after) = with_regions("scf.while", types, values, types, types)
    with inside(before):
        condition = number(holds(_like(before.arguments, state)), BOOL)
        perform("scf.condition", condition.value, *before.arguments)
    with inside(after):
        perform("scf.yield", *(each.value for each in step(_like(after.arguments, state))))
    return _like(op.results, state)


@contextmanager
def when(condition: Condition) -> Iterator[None]:
    """`with when(c):` emits its body in an `scf.if`, or in line if `c` is the bool True."""
    if condition is True:
        yield
        return
    op = ir.Operation.create("scf.if", [], [number(condition, BOOL).value], regions=2)
    with inside(op.regions[0].blocks.append()):
        yield
        perform("scf.yield")


def choose_all(
    condition: Condition, then: Callable[[], State], otherwise: Callable[[], State]
) -> list[Number]:
    """Emits an `scf.if` that gives the results of `then` or of `otherwise`. Only one runs."""
    if not isinstance(condition, Number):
        return list(then() if condition else otherwise())
    # An op's result types are fixed when it is created, and only the branches can tell them.
    draft, blocks = with_regions("scf.if", [], [condition.value], [], [])
    with inside(blocks[0]):
        first = then()
    with inside(blocks[1]):
        second = otherwise()
    lanes = [max(a.lanes, b.lanes) for a, b in zip(first, second, strict=True)]
    for block, results in zip(blocks, (first, second), strict=True):
        with inside(block):
            widened = [each.broadcast(n) for each, n in zip(results, lanes, strict=True)]
            perform("scf.yield", *(each.value for each in widened))
    types = [each.value.type for each in widened]
    op = ir.Operation.create("scf.if", types, [condition.value], regions=2)
    for block, region in zip(blocks, op.regions, strict=True):
        block.append_to(region)
    draft.erase()
    return _like(op.results, widened)


def choose(
    condition: Condition, then: Callable[[], Number], otherwise: Callable[[], Number]
) -> Number:
    """`then() if condition else otherwise()`."""
    return choose_all(condition, lambda: [then()], lambda: [otherwise()])[0]
