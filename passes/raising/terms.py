"""The values in a `linalg.generic`'s body as whole tensors, whose axes run along its loops."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlir import ir

from baton.ir.dialect import ops
from baton.ir.extents import extents_of
from baton.ir.index import Idx, Index, Symbol, terms_of
from baton.passes.raising.values import insist, repeated, reshaped

type Groups = Sequence[Sequence[Idx]]
"""For each axis of a tensor, the loops that run along it, outermost first."""


@dataclass(frozen=True)
class Term:
    """A value in the body, as a whole tensor.

    `axes` has the index along each axis of `value`: a loop's variable, a window's sum of two of
    those, or 0 where the extent is 1.
    """

    value: ir.Value
    axes: tuple[Idx, ...] = ()

    @property
    def varying(self) -> list[Idx]:
        return [axis for axis in self.axes if axis != 0]

    @property
    def windows(self) -> list[Idx]:
        return [axis for axis in self.axes if len(terms_of(axis)) > 1]


class Loops:
    """The loops of an op, as one of its results sees them. `output` has that result's loops, with
    None for an axis that has none."""

    def __init__(self, extents: Sequence[Idx], output: Sequence[int | None]) -> None:
        self.variables = [Symbol(0, math.inf).index for _ in extents]
        self.extents: dict[Idx, Idx] = dict(zip(self.variables, extents, strict=True))
        self.parallel: list[Idx] = [self.variables[loop] for loop in output if loop is not None]
        self.output = [0 if loop is None else self.axis(self.variables[loop]) for loop in output]
        self.reduced = [x for x in self.variables if x not in self.parallel and self.axis(x) != 0]
        self.has_grown = False
        """Whether a term has more loops than any of its operands."""

    def axis(self, variable: Index) -> Idx:
        """The entry in a term's `axes` for this loop: its variable, or 0 if its extent is 1."""
        return 0 if self.extents[variable] == 1 else variable

    def arrange(self, term: Term, groups: Groups, *, is_whole: bool = False) -> ir.Value:
        """The term with these axes. Along a loop that it lacks, it has the extent 1, or is
        repeated if it `is_whole`."""
        own = dict(zip(term.axes, extents_of(term.value), strict=True)) | {0: 1}
        order = [axis for group in groups for axis in group if axis in term.varying]
        insist(len(order) == len(term.varying))
        value, sources = term.value, map(term.axes.index, order)
        if order != term.varying:
            axes = [n if axis == 0 else next(sources) for n, axis in enumerate(term.axes)]
            value = ops.transpose(value, axes=axes)
        if is_whole:
            flat = [axis for group in groups for axis in group]
            whole = self.extents | own
            if any(axis not in own and whole[axis] != 1 for axis in flat):
                value = reshaped(value, [own.get(axis, 1) for axis in flat])
                value, own = repeated(value, [whole[axis] for axis in flat]), whole
        return reshaped(value, [math.prod(own.get(x, 1) for x in group) for group in groups])

    def separate(self, value: ir.Value, groups: Groups) -> Term:
        """The term whose arrangement in `groups` is `value`."""
        axes = [axis for group in groups for axis in group or [0]]
        shape = [self.extents.get(axis, 1) for axis in axes]
        return Term(
            reshaped(value, shape),
            tuple(x if n != 1 else 0 for x, n in zip(axes, shape, strict=True)),
        )

    def combine(self, function: Callable[..., ir.Value], *terms: Term) -> Term:
        """Applies an elementwise function, in the layout of an operand if one has every loop."""
        varying = {axis for term in terms for axis in term.varying}
        usual = [axis for axis in (*self.output, *self.reduced) if axis in varying]
        widest = [term for term in terms if len(term.varying) == len(varying)]
        if widest:
            axes = max(widest, key=lambda term: (term.varying == usual, len(term.axes))).axes
        else:
            axes, self.has_grown = tuple(usual), True
        return Term(function(*(self._aligned(term, axes) for term in terms)), axes)

    def _aligned(self, term: Term, axes: Sequence[Idx]) -> ir.Value:
        """The term as NumPy would broadcast it to these axes, with no needless leading one."""
        first = next((n for n, axis in enumerate(axes) if axis in term.varying), len(axes))
        start = min(first, max(len(axes) - len(term.axes), 0))
        return self.arrange(term, [[axis] for axis in axes[start:]])
