"""Keeps the sizes of a program with open axes in the smaller ones that are cut out of it."""

from collections.abc import Iterator
from typing import Any

from mlir import ir
from mlir.dialects import func

from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.dialect.types import flatten, from_type
from baton.ir.extents import Analysis
from baton.ir.formulas import write_formula
from baton.ir.index import typical
from baton.ir.sizes import Extents, Guard, Sizes


class CutSizes:
    """The sizes of a cut. Its first inputs are `sources`, which name sizes that its ops may use.

    Guards give the axes of its other inputs their formulas, so it gets the same kernels.
    """

    def __init__(self, entry: func.FuncOp) -> None:
        self._analysis = Analysis(entry)
        self._whole = whole = self._analysis.sizes
        self._declared: dict[ir.Value, list[tuple[int | str, ...]]] = {}
        shapes = iter(whole.inputs)
        for argument in entry.arguments:
            self._declared[argument] = [next(shapes) for _ in _specs(argument)]
        self.sources = [x for x in entry.arguments if not all(s.is_static for s in _specs(x))]
        self._shapes: list[tuple[int | str, ...]] = []
        self._hints = {name: size.hint for name, size in whole.symbols.items()}
        self._guards = list(whole.guards)

    def add(self, value: ir.Value) -> None:
        """The cut's next input stands in for `value`."""
        if value in self._declared:
            self._shapes += self._declared[value]
            return
        for spec, extents in zip(_specs(value), _leaves(self._analysis(value)), strict=True):
            shape: list[int | str] = list(spec.shape)
            for axis in (axis for axis, extent in enumerate(spec.shape) if extent == DYNAMIC):
                shape[axis] = name = self._new_name()
                self._hints[name] = typical(extents[axis])
                if self._whole.is_measured(extents[axis]):
                    self._guards.append(
                        Guard(f"{write_formula(extents[axis])} == {name}", "the cut")
                    )
            self._shapes.append(tuple(shape))

    def store(self, function: func.FuncOp) -> None:
        sizes = Sizes(self._shapes, self._hints)
        sizes.guards = self._guards
        sizes.store(function)

    def _new_name(self) -> str:
        names = (f"cut{number}" for number in range(len(self._hints) + 1))
        return next(name for name in names if name not in self._hints)


def _specs(value: ir.Value) -> list[TensorSpec]:
    return list(flatten(from_type(value.type)))


def _leaves(extents: Any) -> Iterator[Extents]:
    if isinstance(extents, list):
        for field in extents:
            yield from _leaves(field)
    else:
        yield extents
