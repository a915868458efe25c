"""The bytes of weights. Plans for different shapes share the ones that are equal."""

import itertools
import weakref
import zlib
from collections.abc import Callable, Sequence

import numpy as np

from baton.runtime.locks import ProcessLock
from baton.runtime.memory import aligned, allocate
from baton.runtime.parallel import in_parallel

_COMPARED_AT_ONCE = 1 << 18


class Weight:
    """One weight's bytes. `fill` provides them, and may not be called until a run needs them."""

    def __init__(self, size: int, checksum: int, fill: Callable[[np.ndarray], None]) -> None:
        self.size, self.checksum = size, checksum
        self._fill: Callable[[np.ndarray], None] | None = fill
        self._data: np.ndarray | None = None

    @staticmethod
    def borrowing(data: np.ndarray, checksum: int) -> "Weight":
        """A weight that shares the memory of `data` until `bring_in` copies it."""
        weight = Weight(data.size, checksum, lambda place: np.copyto(place, data))
        weight._data = data
        return weight

    @property
    def data(self) -> np.ndarray:
        if self._data is None:
            bring_in([self])
        assert self._data is not None
        return self._data

    def _move_to(self, place: np.ndarray) -> None:
        assert self._fill
        self._fill(place)
        self._data, self._fill = place, None


_bringing_in = ProcessLock()


def bring_in(weights: Sequence[Weight]) -> None:
    """Give the weights that have no memory of their own one region together, in this order."""
    with _bringing_in:
        absent = [weight for weight in dict.fromkeys(weights) if weight._fill]
        if not absent:
            return
        *starts, total = itertools.accumulate((aligned(each.size) for each in absent), initial=0)
        region = allocate(total)
        places = {x: region[at : at + x.size] for x, at in zip(absent, starts, strict=True)}
        in_parallel(lambda each: each._move_to(places[each]), absent, lambda each: each.size)


def read_in(weights: Sequence[Weight]) -> None:
    """Make the weights' bytes readable. Borrowed ones are not copied, so a run needs `bring_in`."""
    bring_in([weight for weight in weights if weight._data is None])


class WeightStore:
    """Finds an equal weight among those that some plan still holds."""

    def __init__(self) -> None:
        self._known: weakref.WeakValueDictionary[tuple[int, int], Weight] = (
            weakref.WeakValueDictionary()
        )

    def add(self, arrays: Sequence[np.ndarray]) -> list[Weight]:
        """Weights with copies of these arrays' bytes."""
        bring_in(weights := self.borrow(arrays))
        return weights

    def borrow(self, arrays: Sequence[np.ndarray]) -> list[Weight]:
        """Weights that share these arrays' memory, which must never change."""
        flat = [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in arrays]
        checksums = in_parallel(lambda data: zlib.crc32(data.data), flat, len)
        return list(map(self._find, flat, checksums))

    def adopt(self, weights: Sequence[Weight]) -> list[Weight]:
        """The same weights, read in, but for those that the store already has."""
        known = {each: self._known.get((each.size, each.checksum)) for each in weights}
        bring_in([each for each, twin in known.items() if not twin])
        # A twin's bytes are compared in memory of their own, which then goes.
        kept = {
            each: twin if twin and are_equal(twin.data, each.data) else each
            for each, twin in known.items()
        }
        self._known.update({(each.size, each.checksum): each for each in kept.values()})
        return [kept[each] for each in weights]

    def _find(self, data: np.ndarray, checksum: int) -> Weight:
        known = self._known.get((data.size, checksum))
        if known and are_equal(known.data, data):
            return known
        weight = self._known[data.size, checksum] = Weight.borrowing(data, checksum)
        return weight


def are_equal(a: np.ndarray, b: np.ndarray) -> bool:
    """`np.array_equal`, for arrays of one shape, without a temporary as large as they are."""
    rows = max(_COMPARED_AT_ONCE // max(a[:1].size, 1), 1)
    return all(np.array_equal(a[i : i + rows], b[i : i + rows]) for i in range(0, len(a), rows))
