"""The bytes of weights. Plans for different shapes share the ones that are equal."""

import weakref
import zlib
from collections.abc import Callable, Sequence

import numpy as np

from baton.runtime.locks import ProcessLock
from baton.runtime.memory import aligned, allocate


class Weight:
    """Its bytes come from `fill`, which may wait until a run first needs them."""

    def __init__(self, size: int, checksum: int, fill: Callable[[np.ndarray], None]) -> None:
        self.size, self.checksum = size, checksum
        self._fill: Callable[[np.ndarray], None] | None = fill
        self._data = np.empty(0, np.uint8)

    @property
    def data(self) -> np.ndarray:
        if self._fill:
            bring_in([self])
        return self._data


_bringing_in = ProcessLock()


def bring_in(weights: Sequence[Weight]) -> None:
    """Give the weights that have no memory yet one region together, in this order."""
    with _bringing_in:
        absent = [weight for weight in dict.fromkeys(weights) if weight._fill]
        if not absent:
            return
        region, start = allocate(sum(aligned(weight.size) for weight in absent)), 0
        for weight in absent:
            assert weight._fill
            weight._fill(place := region[start : start + weight.size])
            weight._data, weight._fill = place, None
            start += aligned(weight.size)


class WeightStore:
    """Finds an equal weight among those that some plan still holds."""

    def __init__(self) -> None:
        self._known: weakref.WeakValueDictionary[tuple[int, int], Weight] = (
            weakref.WeakValueDictionary()
        )

    def add(self, arrays: Sequence[np.ndarray]) -> list[Weight]:
        """Weights with copies of these arrays' bytes."""
        pending: dict[Weight, np.ndarray] = {}
        weights = [
            self._find(np.ascontiguousarray(array).reshape(-1).view(np.uint8), pending)
            for array in arrays
        ]
        bring_in(weights)
        return weights

    def adopt(self, weights: Sequence[Weight]) -> list[Weight]:
        """The same weights, read in, but for those that the store already has."""
        known = {each: self._known.get((each.size, each.checksum)) for each in weights}
        bring_in([each for each, twin in known.items() if not twin])
        # A twin's bytes are compared in memory of their own, which then goes.
        kept = {
            each: twin if twin and np.array_equal(twin.data, each.data) else each
            for each, twin in known.items()
        }
        self._known.update({(each.size, each.checksum): each for each in kept.values()})
        return [kept[each] for each in weights]

    def _find(self, data: np.ndarray, pending: dict[Weight, np.ndarray]) -> Weight:
        key = data.size, zlib.crc32(data.data)
        known = self._known.get(key)
        if known:
            # Asking a pending weight for its data would give it a region of its own.
            stored = known.data if pending.get(known) is None else pending[known]
            if np.array_equal(stored, data):
                return known
        weight = self._known[key] = Weight(*key, lambda place: np.copyto(place, data))
        pending[weight] = data
        return weight
