"""Describes the tensors that a model takes and gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TensorInfo:
    """An extent that is not fixed is None, or its name. An unknown rank has the shape None."""

    name: str
    dtype: np.dtype
    shape: tuple[int | str | None, ...] | None

    def accepts(self, shape: Sequence[int]) -> bool:
        if self.shape is None:
            return True
        pairs = zip(self.shape, shape, strict=False)
        return len(shape) == len(self.shape) and all(
            a == b or not isinstance(a, int) for a, b in pairs
        )


def show_shape(shape: Sequence[int | str | None] | None) -> str:
    if shape is None:
        return "any"
    texts = ["?" if extent is None else str(extent) for extent in shape]
    if any(isinstance(extent, str) and not extent.startswith("<") for extent in shape):
        # An x between two names would be lost among their letters.
        return f"[{', '.join(texts)}]"
    return "x".join(texts) or "()"
