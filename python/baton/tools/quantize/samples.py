"""Calibration data, read from its file one batch at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from baton.errors import InputError
from baton.runtime import TensorInfo
from baton.runtime.random_keys import without_key
from baton.runtime.signature import show_shape
from baton.tools.array_files import UNNAMED, StoredArray, open_arrays
from baton.tools.arrays import conform_stored

type Batch = dict[str, np.ndarray]


class Samples:
    """Each array holds an input's samples, along the batch axis or along one more before it.

    `shapes` gives the model's batch. An open batch axis is otherwise 1, and the other open axes
    are the data's. Samples that do not fill a last batch are left out.
    """

    def __init__(
        self, path: Path, inputs: Sequence[TensorInfo], shapes: Mapping[str, Sequence[int]]
    ) -> None:
        self._path, self._inputs = path, inputs
        inputs = without_key(inputs)
        with open_arrays(path) as found:
            headers = self._by_input(found)
            # Beside others, an input may be empty, as a decoder's past is at its first step.
            has_data = any(0 not in header.shape for header in headers.values())
            for name, shape in ((name, header.shape) for name, header in headers.items()):
                if 0 in (shape[:1] if has_data else shape):
                    raise InputError(f"{name!r} is empty: its shape is {show_shape(shape)}")
            self.shapes = {
                info.name: _batch_shape(info, shapes.get(info.name), headers[info.name])
                for info in inputs
            }
            counts = {name: _count(name, headers[name], s) for name, s in self.shapes.items()}
            if len(set(counts.values())) != 1:
                listed = ", ".join(f"{count} of {name!r}" for name, count in counts.items())
                raise InputError(f"the inputs differ in their number of batches: {listed}")
        self._count = counts[inputs[0].name]

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Batch]:
        with open_arrays(self._path) as found:
            arrays = self._by_input(found)
            streams = {name: _batches(arrays[name], shape) for name, shape in self.shapes.items()}
            for number in range(self._count):
                given = {name: next(stream) for name, stream in streams.items()}
                batch = conform_stored(given, self._inputs)
                for name, array in batch.items():
                    if array.dtype.kind == "f" and not np.isfinite(array).all():
                        raise InputError(f"batch {number} of {name!r} holds NaN or an infinity")
                yield batch

    def _by_input(self, found: Mapping[str, StoredArray]) -> dict[str, StoredArray]:
        wanted = [info.name for info in without_key(self._inputs)]
        if list(found) == [UNNAMED] and len(wanted) == 1:
            return {wanted[0]: found[UNNAMED]}
        if not wanted or set(wanted) - set(found):
            has, needs = (", ".join(map(repr, names)) or "none" for names in (found, wanted))
            raise InputError(f"its arrays are {has}, but the model's inputs are {needs}")
        return {name: found[name] for name in wanted}


def _batch_shape(
    info: TensorInfo, given: Sequence[int] | None, header: StoredArray
) -> tuple[int, ...]:
    stored = header.shape
    if header.dtype.kind not in "biuf":
        raise InputError(f"{info.name!r} holds {header.dtype}, and not numbers")
    declared = info.shape if given is None else given
    wanted = [None] * len(stored) if declared is None else declared
    extra = len(stored) - len(wanted)
    if extra in (0, 1):
        seen = stored[1:] if extra else (1, *stored[1:])
        shape = tuple(n if isinstance(n, int) else m for n, m in zip(wanted, seen, strict=False))
        if shape[1:] == seen[1:] and (not extra or shape == seen or seen[0] == 1):
            return shape
    raise InputError(
        f"{info.name!r} has the shape {show_shape(stored)}, which is not that of samples "
        f"of {show_shape(declared)} joined along the first axis"
    )


def _count(name: str, header: StoredArray, shape: tuple[int, ...]) -> int:
    if count := math.prod(filter(None, header.shape)) // math.prod(filter(None, shape)):
        return count
    raise InputError(f"{name!r} has too few samples to fill one batch of {show_shape(shape)}")


def _batches(array: StoredArray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    if array.is_fortran:
        # Its samples are interleaved, so it cannot be streamed.
        whole = array.read_whole().reshape(-1)
        yield from whole[: whole.size - whole.size % math.prod(shape)].reshape(-1, *shape)
    while True:
        yield array.read_next(math.prod(shape)).reshape(shape)
