"""Outputs whose rank depends on the run.

A plan's outputs have fixed ranks. So it gives such an output with leading axes of extent 1, up to
the highest rank that it may have, and its true rank as a further output.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from baton.runtime.signature import TensorInfo

RANK_PREFIX = "baton_rank_of_"


def as_ranked(outputs: Sequence[TensorInfo]) -> list[TensorInfo]:
    """A plan's outputs as its caller sees them."""
    names = {info.name for info in outputs}
    return [
        replace(info, shape=None) if RANK_PREFIX + info.name in names else info
        for info in outputs
        if not info.name.startswith(RANK_PREFIX)
    ]


def restore_ranks(outputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    def restored(name: str, array: np.ndarray) -> np.ndarray:
        rank = outputs.get(RANK_PREFIX + name)
        return array if rank is None else array.reshape(array.shape[array.ndim - int(rank) :])

    return {
        name: restored(name, x) for name, x in outputs.items() if not name.startswith(RANK_PREFIX)
    }


def pad_like(
    outputs: Mapping[str, np.ndarray], given: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Outputs of their true ranks, at the ranks that a plan has `given` them."""
    return {
        name: np.array(x, ndmin=given[name].ndim) if RANK_PREFIX + name in given else x
        for name, x in outputs.items()
    }
