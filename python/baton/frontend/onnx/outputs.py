"""Turns a graph's output values into plain tensors, which are all that a plan can return."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.branches import join
from baton.frontend.onnx.values import Value, alternatives, tensors_of
from baton.ir.composing.arrays import unsqueeze
from baton.ir.composing.tensor import Tensor, constant
from baton.ir.dialect.types import is_supported
from baton.runtime.ranks import RANK_PREFIX


def check_dtype(who: str, dtype: np.dtype) -> None:
    if not is_supported(dtype):
        name = "string" if dtype.kind == "O" else dtype.name
        raise UnsupportedError(f"{who} has an unsupported type: {name}")


def settle_outputs(values: Mapping[str, Value]) -> dict[str, Tensor]:
    """A tensor for each output, and then a scalar with the rank of each one whose rank varies."""
    outputs, ranks = {}, {}
    for name, value in values.items():
        if name.startswith(RANK_PREFIX):
            raise ModelError(f"the output {name!r} has a name that Baton keeps for itself")
        possible = {_as_tensor(name, each).rank for each in alternatives(value)}
        outputs[name], rank = tensors_of(join(value, partial(_at_rank, max(possible))))
        if len(possible) > 1:
            ranks[RANK_PREFIX + name] = rank
    return outputs | ranks


def _at_rank(rank: int, value: Value) -> Value:
    assert isinstance(value, Tensor)
    padded = unsqueeze(value, *range(rank - value.rank)) if value.rank < rank else value
    return [padded, constant(value.rank)]


def _as_tensor(name: str, value: Value) -> Tensor:
    if not isinstance(value, Tensor):
        kind = "optional" if value is None else "sequence"
        raise UnsupportedError(f"the output {name!r} has an unsupported type: {kind}")
    check_dtype(f"the output {name!r}", value.dtype)
    return value
