"""Calls a kernel that has sizes from an entry of its own, so that it is timed at their hints."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.formulas import write_formula
from baton.ir.index import typical
from baton.ir.sizes import Guard, Sizes
from baton.passes.codegen.emit.addressing import index_value
from baton.passes.codegen.emit.scope import create
from baton.passes.codegen.kernels.kernel_sizes import KernelSizes


class OpenCall:
    """Each size is the length of an input of its own. Guards tie the other inputs' axes to those.

    For a kernel that has no sizes, it does nothing.
    """

    def __init__(self, kernel: func.FuncOp) -> None:
        self._kernel = KernelSizes(kernel)
        self.inputs = {
            size.name: TensorSpec((DYNAMIC,), np.dtype(np.int8)) for size in self._kernel.sizes
        }

    def name_sizes(self, entry: func.FuncOp, others: Sequence[tuple[int, TensorSpec]]) -> None:
        """The entry takes `inputs` and then `others`, each with its position in the kernel."""
        if not self.inputs:
            return
        shapes: list[list[int | str]] = [[name] for name in self.inputs]
        hints, conditions = {}, []
        for size, argument in zip(self._kernel.sizes, entry.arguments, strict=False):
            size.emit, hints[size.name] = partial(_length, argument), typical(size.index)
            conditions += [f"{size.low} <= {size.name}"] * (size.low > 0)
            conditions += [f"{size.name} <= {size.high}"] * (size.high < math.inf)
        for position, spec in others:
            shapes.append(shape := list[int | str](spec.shape))
            for axis, formula in enumerate(self._kernel.formulas(position) or ()):
                if shape[axis] == DYNAMIC:
                    shape[axis] = name = f"x{position}_{axis}"
                    hints[name] = typical(formula)
                    conditions.append(f"{write_formula(formula)} == {name}")
        sizes = Sizes(shapes, hints)
        sizes.guards = [Guard(condition, "the kernel") for condition in conditions]
        sizes.store(entry)

    def index(self, position: int) -> ir.Value:
        """The value of the kernel's argument there, which is a size or a formula of them."""
        if position < len(self._kernel.sizes):
            return index_value(self._kernel.sizes[position].index)
        # The results' extents have no formulas. Only a call reads them, and this one is inlined.
        return index_value((self._kernel.formulas(position) or [0])[0])


def _length(vector: ir.Value) -> ir.Value:
    return create("tensor.dim", ir.IndexType.get(), vector, index_value(0))
