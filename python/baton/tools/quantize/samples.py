"""Calibration data, read from its file one batch at a time."""

import contextlib
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from baton.errors import InputError
from baton.runtime import TensorInfo
from baton.runtime.signature import conform_inputs, show_shape

type Batch = dict[str, np.ndarray]

_DAMAGE = (EOFError, NotImplementedError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class _Header:
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype

    @staticmethod
    def read(file: IO[bytes]) -> "_Header":
        is_first = npy.read_magic(file) == (1, 0)
        return _Header(
            *(npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
        )


class Samples:
    """Each array holds an input's samples, along the batch axis or along one more before it.

    `shapes` gives the model's batch. An open batch axis is otherwise 1, and the other open axes
    are the data's. Samples that do not fill a last batch are left out.
    """

    def __init__(
        self, path: Path, inputs: Sequence[TensorInfo], shapes: Mapping[str, Sequence[int]]
    ) -> None:
        self._path, self._inputs = path, inputs
        with self._opened() as files:
            headers = {name: _Header.read(file) for name, file in files.items()}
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
        with self._opened() as files:
            streams = {name: _batches(files[name], shape) for name, shape in self.shapes.items()}
            for number in range(self._count):
                given = {name: next(stream) for name, stream in streams.items()}
                batch = dict(zip(self.shapes, conform_inputs(given, self._inputs), strict=True))
                for name, array in batch.items():
                    if array.dtype.kind == "f" and not np.isfinite(array).all():
                        raise InputError(f"batch {number} of {name!r} holds NaN or an infinity")
                yield batch

    @contextlib.contextmanager
    def _opened(self) -> Iterator[dict[str, IO[bytes]]]:
        """Each input's array, at the start of its header."""
        path = self._path
        try:
            with contextlib.ExitStack() as stack:
                file = stack.enter_context(path.open("rb"))
                if file.peek(6).startswith(npy.MAGIC_PREFIX):
                    yield dict.fromkeys(self._by_input(["arr_0"]), file)
                    return
                if not file.peek(2).startswith(b"PK"):
                    raise InputError("it is not an .npz or .npy file")
                archive = stack.enter_context(zipfile.ZipFile(file))
                members = self._by_input(archive.namelist())
                yield {name: stack.enter_context(archive.open(x)) for name, x in members.items()}
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from None
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged, or is not of plain arrays: {error}") from None

    def _by_input(self, members: Sequence[str]) -> dict[str, str]:
        found = {member.removesuffix(".npy"): member for member in members}
        wanted = [info.name for info in self._inputs]
        if list(found) == ["arr_0"] and len(wanted) == 1:
            return {wanted[0]: members[0]}
        if not wanted or set(wanted) - set(found):
            has, needs = (", ".join(map(repr, names)) or "none" for names in (found, wanted))
            raise InputError(f"its arrays are {has}, but the model's inputs are {needs}")
        return {name: found[name] for name in wanted}


def _batch_shape(info: TensorInfo, given: Sequence[int] | None, header: _Header) -> tuple[int, ...]:
    stored = header.shape
    if header.dtype.kind not in "biuf":
        raise InputError(f"{info.name!r} holds {header.dtype}, and not numbers")
    if 0 in stored:
        raise InputError(f"{info.name!r} is empty: its shape is {show_shape(stored)}")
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


def _count(name: str, header: _Header, shape: tuple[int, ...]) -> int:
    if count := math.prod(header.shape) // max(math.prod(shape), 1):
        return count
    raise InputError(f"{name!r} has too few samples to fill one batch of {show_shape(shape)}")


def _batches(file: IO[bytes], shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    header = _Header.read(file)

    def read(count: int) -> np.ndarray:
        return np.frombuffer(file.read(count * header.dtype.itemsize), header.dtype, count)

    if header.is_fortran:
        # Its samples are interleaved, so it cannot be streamed.
        whole = read(math.prod(header.shape)).reshape(header.shape, order="F").reshape(-1)
        yield from whole[: whole.size - whole.size % math.prod(shape)].reshape(-1, *shape)
    while True:
        yield read(math.prod(shape)).reshape(shape)
