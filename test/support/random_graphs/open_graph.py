"""A graph with open axes. It is drawn at one size, and remembers how to compute any other.

What it must give comes from ops of fixed shapes alone, so it owes nothing to the guards.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.errors import InputError, ModelError
from baton.ir.dialect import DYNAMIC, Node, TensorSpec
from baton.ir.dialect.types import to_type
from baton.ir.extents.analysis import RULES, Analysis
from baton.ir.formulas import write_formula
from baton.ir.index import offset_of, terms_of
from baton.ir.meaning.registry import scratch_node
from baton.ir.native import native
from baton.ir.sizes import Sizes
from support.random_graphs import sized
from support.random_graphs.extent import Extent, formula_of, value_of, with_formula
from support.random_graphs.graph import MOST_ELEMENTS, Graph, Refused, Tensor

type Arrays = dict[str, np.ndarray]

# Each case draws its sizes from one of these.
_SMALL, _ROUND_VECTORS = (1, 2, 3, 4, 5, 6), (7, 8, 9, 15, 16, 17, 24, 31, 32, 33)
_POOLS = (
    (1,),
    (0, 0, 1, 3, 8),
    _SMALL,
    _ROUND_VECTORS,
    (1, 2, 11, 13, 19, 23, 37, 47, 64, 65, 97, 129, 257),
    _SMALL + _ROUND_VECTORS,
)
_ATTEMPTS = 6


@dataclass(frozen=True)
class Case:
    """`expected` is None if the graph does not allow these shapes."""

    inputs: Arrays
    expected: Arrays | None

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [x.shape for x in self.inputs.values()]

    @property
    def is_empty(self) -> bool:
        return any(0 in shape for shape in self.shapes)


def joined(cases: Iterable[Case]) -> tuple[Arrays, Arrays]:
    inputs, expected = {}, {}
    for case in cases:
        inputs |= case.inputs
        expected |= case.expected or {}
    return inputs, expected


class _Illegal(Refused):
    """An op does not allow its operands' shapes."""


def _entries(attrs: Mapping[str, Any], convert: Callable[[Extent], Any]) -> dict[str, Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(converted, value))
        return convert(value) if isinstance(value, Extent) else value

    return {name: converted(value) for name, value in attrs.items()}


def _is_open(shape: Sequence[int]) -> bool:
    return any(isinstance(n, Extent) for n in shape)


class OpenGraph(Graph):
    """The first input's open axes are the sizes. An array that must fit them becomes an input."""

    def __init__(self, choices: Random, block: ir.Block, name: str, has_special_values: bool):
        super().__init__(choices, block, name, has_special_values)
        self.is_guarded = not self.one_in(4)
        """Whether it gets guards, as from an importer. If not, kernels must allow for anything."""
        self.declared: list[list[int | str]] = []
        self.hints: dict[str, int] = {}
        self._sizes, self._drawn = Sizes([]), dict[str, int]()
        self._asked: tuple[int, ...] = ()
        self._arguments: dict[str, Tensor] = {}
        self._activations: set[Tensor] = set()
        self._recipes: dict[Tensor, tuple[str, Sequence[Tensor], Mapping[str, Any]]] = {}
        self._fields: dict[Tensor, list[Any]] = {}

    def begin(self, shape: Sequence[int]) -> Tensor:
        shape = list(shape) or [self.between(1, 9)]
        channels = self.layout.index("C") if len(shape) == 4 else len(shape) - 1
        axes = [i for i in range(len(shape)) if self.one_in(6) == (i == channels)]
        names: list[int | str] = list(shape)
        for axis in axes or [0]:
            names[axis] = name = f"{self.name}_{'abcd'[axis]}"
            self._drawn[name] = shape[axis]
            if self.one_in(2):
                self.hints[name] = self.pick(shape[axis], 1, 16, 500)
        self._sizes = Sizes([names])
        return self.activations(list(map(with_formula, shape, self._sizes.read(names))))

    def motifs(self, usual: list[Any]) -> list[Any]:
        return sized.MOTIFS if self.one_in(5) else usual

    def divisors(self, number: int) -> list[int]:
        """Mostly those that divide it at every size."""
        if not isinstance(number, Extent) or self.one_in(6):
            return super().divisors(int(number))
        formula = number.formula
        found = super().divisors(math.gcd(offset_of(formula), *(k for _, k in terms_of(formula))))
        for name, value in self._drawn.items():
            if formula % (size := self._sizes.values[name]) == 0:
                found.append(Extent(value, size))
        return found

    def asking(self, shape: Any) -> Any:
        self._asked = tuple(shape) if isinstance(shape, list | tuple) else (shape,)
        return shape

    def _shape_of(self, data: Any) -> tuple[int, ...]:
        return self._asked if np.shape(data) == self._asked else np.shape(data)

    def input(self, data: Any, dtype: Any = None) -> Tensor:
        data, shape = np.array(data, dtype or self.dtype), self._shape_of(data)
        spec = TensorSpec(tuple(DYNAMIC if isinstance(n, Extent) else n for n in shape), data.dtype)
        value = self._block.add_argument(to_type(spec), ir.Location.unknown())
        self.declared.append([self._declare(n, axis) for axis, n in enumerate(shape)])
        name = f"{self.name}_x{len(self.inputs)}"
        self.inputs[name], self._arguments[name] = data, Tensor(value, data, data, shape)
        return self._arguments[name]

    def _declare(self, extent: int, axis: int) -> int | str:
        if not isinstance(extent, Extent):
            return int(extent)
        text, place = write_formula(extent.formula), f"{len(self.inputs)}{axis}"
        if text in self._drawn and not self.inputs:
            return text
        is_namesake = text in self._drawn and not self.one_in(5)
        return f"{text}__{place}" if is_namesake else f"{self.name}_n{place}"

    def activations(self, shape: Sequence[int]) -> Tensor:
        self._activations.add(x := super().activations(shape))
        return x

    def constant(self, data: Any, dtype: Any = None) -> Tensor:
        # At times it stays a constant, which leaves few sizes that are legal.
        if _is_open(self._shape_of(data)) and not self.one_in(12):
            return self.input(data, dtype)
        return super().constant(data, dtype)

    def op(self, name: str, *operands: Any, **attrs: Any) -> Tensor:
        operands = tuple(x if isinstance(x, Tensor) else self.constant(x) for x in operands)
        if name.startswith("nn.conv") and _is_open(operands[1].shape):
            # Filters cannot be open, so these fix the number of channels.
            operands = operands[0], super().constant(operands[1].data)
        name, attrs = self._as_sized(name, operands, attrs)
        with np.errstate(all="ignore"):
            data, shaken = self._replay_op(name, operands, _entries(attrs, int))
        if not isinstance(data, tuple) and not data.size:
            raise Refused
        value = self._build(name, operands, _entries(attrs, lambda n: write_formula(n.formula)))
        result, found = Tensor(value, data, shaken), None
        if name in RULES:
            known = (self._fields.get(x) or tuple(map(formula_of, x.shape)) for x in operands)
            found = RULES[name](self._sizes, Node(value.owner), *known)
        if isinstance(data, tuple):
            self._fields[result] = found
        else:
            result.extents = tuple(map(with_formula, data.shape, found or [None] * data.ndim))
            self.tensors.append(result)
        self._recipes[result] = name, operands, attrs
        return result

    def _as_sized(
        self, name: str, operands: Sequence[Tensor], attrs: dict[str, Any]
    ) -> tuple[str, dict[str, Any]]:
        """The op that takes formulas, if there is one. Any other gets numbers."""
        if name == "reshape" and _is_open([*operands[0].shape, *attrs["newshape"]]):
            shape = list(attrs["newshape"])
            if -1 in shape:
                stated = math.prod(n for n in shape if n != -1)
                shape[shape.index(-1)] = math.prod(operands[0].shape) // stated
            return "sized.reshape", {"shape": shape}
        if name == "broadcast_to" and _is_open([*operands[0].shape, *attrs["shape"]]):
            return "sized.broadcast_to", attrs
        if name == "squeeze":
            ones = [i for i, n in enumerate(operands[0].shape) if formula_of(n) == 1]
            return name, {"axis": ones}
        return name, attrs if name.startswith("sized.") else _entries(attrs, int)

    def branch(self, condition: Tensor, x: Tensor, motif: Callable[..., Tensor]) -> Tensor:
        inside = []

        def recorded(g: Graph, x: Tensor) -> Tensor:
            inside.append(motif(g, x))
            return inside[0]

        result = super().branch(condition, x, recorded)
        self._recipes[result] = "copy", [inside[0] if condition.data else x], {}
        return result

    def _replay_op(self, name: str, operands: Sequence[Tensor], attrs: dict[str, Any]) -> Any:
        try:
            with scratch_node(name, attrs, [x.data for x in operands]) as node:
                return self._compute(node, operands)
        except (InputError, ModelError):
            raise _Illegal from None

    def cases(self, outputs: Mapping[str, Tensor]) -> list[Case]:
        """The size that it was drawn at, other legal ones, and up to two that are not."""
        legal = [Case(self.inputs, {name: y.data for name, y in outputs.items()})]
        illegal: dict[bool, Case] = {}
        for pool, is_odd in [*((pool, False) for pool in _POOLS), *[(_SMALL, True)] * 2]:
            for attempt in range(1 if is_odd else _ATTEMPTS):
                # Each attempt changes fewer sizes, since some may have few legal values.
                names = self.shuffled(self._drawn)[: max(len(self._drawn) - attempt // 2, 1)]
                values = self._drawn | {name: self.pick(*pool) for name in names}
                if not (case := self._case(outputs, values, is_odd)):
                    continue
                if case.expected is None:
                    illegal[is_odd] = case
                elif all(case.shapes != each.shapes for each in legal):
                    legal.append(case)
                    break
        return [*legal, *illegal.values()]

    def _case(
        self, outputs: Mapping[str, Tensor], values: dict[str, int], is_odd: bool
    ) -> Case | None:
        """None if it is too large or ill-conditioned. In an odd one, an axis goes its own way."""
        shapes = {x: [value_of(n, values) for n in x.shape] for x in self._arguments.values()}
        if is_odd:
            later = list(shapes)[1:]
            axes = [(x, i) for x in later for i, n in enumerate(x.shape) if isinstance(n, Extent)]
            if not axes:
                return None
            x, axis = self.pick(*axes)
            shapes[x][axis] = self.pick(1, 1, shapes[x][axis] + 1, shapes[x][axis] - 1)
        if any(min(x, default=0) < 0 or math.prod(x) > MOST_ELEMENTS for x in shapes.values()):
            return None
        known = {x: self._resized(x, tuple(shape)) for x, shape in shapes.items()}

        def replay(x: Tensor) -> Tensor:
            if x not in known and x in self._recipes:
                name, operands, attrs = self._recipes[x]
                numbers = _entries(attrs, lambda n: value_of(n, values))
                if name.startswith("sized.") and min(numbers["shape"], default=0) < 0:
                    raise _Illegal
                results = self._replay_op(name, list(map(replay, operands)), numbers)
                known[x] = Tensor(x.value, *results)
            return known.get(x, x)

        inputs = {name: known[x].data for name, x in self._arguments.items()}
        try:
            with np.errstate(all="ignore"):
                for x in self.tensors:
                    replay(x)
                return Case(inputs, {name: replay(y).data for name, y in outputs.items()})
        except _Illegal:
            return Case(inputs, None)
        except Refused:
            return None

    def _resized(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        """A parameter keeps its kind of values, such as a variance's sign."""
        if shape == x.data.shape:
            return x
        data = self.numbers.choice(x.data.ravel(), shape)
        if x in self._activations:
            data = np.where(np.isfinite(data), self.normal(shape), data).astype(data.dtype)
        return Tensor(x.value, data, data)


def store_sizes(function: func.FuncOp, graphs: Iterable[OpenGraph], is_general: bool) -> None:
    """Names the open axes, and records the guards that an importer would."""
    by_name = {g.name: g for g in graphs}
    hints = {name: hint for g in by_name.values() for name, hint in g.hints.items()}
    sizes = Sizes([shape for g in by_name.values() for shape in g.declared], hints)
    sizes.is_general, analysis = is_general, Analysis(function, sizes)
    for node in filter(None, map(Node.of, function.entry_block)):
        if names := native.location_names(node.op.location):
            sizes.may_guard = by_name[names[0].partition("/")[0]].is_guarded
            with node.op.location:
                analysis.visit(node.result, checks_static=True)
    sizes.store(function)
