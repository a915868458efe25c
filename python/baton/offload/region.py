"""A part of a model, as plain data for a back end to compile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a region. `==` and `hash` go by identity."""

    shape: tuple[int, ...]
    dtype: np.dtype
    data: np.ndarray | None = None  # of a constant; read-only, and gone once compiling ends


@dataclass(frozen=True, eq=False)
class Operation:
    """A call of an operator or of a composite. Tuples are flattened, and leave no operations."""

    name: str  # as "nn.conv2d", or a composite's name from the pattern table
    operands: Sequence[Tensor]
    results: Sequence[Tensor]
    attrs: Mapping[str, Any]
    body: Sequence[Operation] = ()  # a composite's operators, on the region's own tensors


@dataclass(frozen=True, eq=False)
class Region:
    """Shapes are static. The outputs are distinct, and each is the result of an operation."""

    name: str
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    operations: Sequence[Operation]  # producers first

    @property
    def operators(self) -> list[Operation]:
        """The operations, with each composite replaced by its body."""
        return [inner for each in self.operations for inner in each.body or [each]]
