"""A counter-based random generator, built from the dialect's integer ops.

Each number is a hash of the run's key, the node, the iterations of the loops around it, and the
element's position. So no pass can fold or merge two draws, and threads have nothing to share.
"""

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from baton.errors import UnsupportedError
from baton.frontend.onnx.importer import Call
from baton.ir.composing.arrays import along, arange, as_tensor, cast, take
from baton.ir.composing.tensor import Extent, Tensor, apply

# SplitMix64's increment, and its rounds of a shift and a multiplier (Steele, Lea and Flood, 2014).
_INCREMENT = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_LAST_SHIFT = 31


class Generator:
    """The numbers of one node. Nodes with the same `seed` attribute draw the same ones."""

    def __init__(self, call: Call) -> None:
        importer = call.scope.importer
        if importer.random_key is None:
            raise UnsupportedError("a training_mode that replaces a default")
        seed, run = (take(importer.random_key, position, 0) for position in range(2))
        if "seed" in call.attrs:
            stream = _mix(run + _digest(float(call.attrs["seed"])))
        else:
            stream = _mix(_mix(seed + _digest(importer.path)) + run)
        for number in importer.iterations:
            stream = _mix(stream + as_tensor(number, np.uint64))
        self._stream = stream

    def uniform(self, extents: Sequence[Extent], dtype: np.dtype) -> Tensor:
        """In [0, 1). The dtype is float32 or float64."""
        counter = self._stream = _mix(self._stream)
        for axis, extent in enumerate(extents):
            offsets = arange(extent) * math.prod(extents[axis + 1 :])
            counter = counter + along(cast(offsets, np.uint64), axis, len(extents))
        bits = np.finfo(dtype).nmant + 1
        whole = cast(apply("right_shift", _mix(counter), 64 - bits), f"int{dtype.itemsize * 8}")
        return cast(whole, dtype) * 2.0**-bits

    def normal(self, extents: Sequence[Extent], dtype: np.dtype) -> Tensor:
        """By the Box-Muller transform."""
        radius = apply("sqrt", -2 * apply("log", 1 - self.uniform(extents, dtype)))
        return radius * apply("cos", math.tau * self.uniform(extents, dtype))


def _mix(counter: Tensor) -> Tensor:
    x = (counter + 1) * _INCREMENT
    for shift, multiplier in _ROUNDS:
        x = apply("bitwise_xor", x, apply("right_shift", x, shift)) * multiplier
    return apply("bitwise_xor", x, apply("right_shift", x, _LAST_SHIFT))


def _digest(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(value).encode(), digest_size=8).digest())
