"""A plan: a model compiled for one shape of each input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from baton.runtime.signature import TensorInfo
from baton.runtime.weights import Weight


@dataclass(eq=False)
class Plan:
    """docs/usage.md lists the manifest's fields. For a CPU, `code` is a shared library."""

    manifest: dict[str, Any]
    code: bytes
    weights: Sequence[Weight]

    @cached_property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return tuple(map(TensorInfo.from_json, self.manifest["inputs"]))

    @cached_property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return tuple(map(TensorInfo.from_json, self.manifest["outputs"]))

    def fits(self, arrays: Sequence[np.ndarray]) -> bool:
        """An input that decides a shape must also have the value that was compiled in."""
        values = self.manifest["values"]
        return all(
            array.shape == info.shape
            and (info.name not in values or array.tobytes().hex() == values[info.name])
            for info, array in zip(self.inputs, arrays, strict=True)
        )
