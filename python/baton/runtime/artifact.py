"""Reads and writes `.baton` files: a header, a JSON manifest, and blobs of code and weights."""

import contextlib
import json
import os
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from baton.errors import ArtifactError
from baton.runtime.manifest import check_one_model, read_manifest
from baton.runtime.memory import aligned
from baton.runtime.plan import Plan
from baton.runtime.records import RecordError, read_record, write_record
from baton.runtime.weights import Weight, bring_in, read_in
from baton.support.file_kinds import HEAD_BYTES, describe_other
from baton.support.files import write_atomically, write_through
from baton.support.held_file import HeldFile

MAGIC = b"\x89BATON\r\n"
VERSION = 3
"""The newest format. Version 2 adds open plans and 3 a state. A file gets the lowest it can."""

# The magic, the version, and the manifest's checksum and size.
_HEADER = struct.Struct("<8sIIQ")

# More weights than this are read, and checked, on the first run, so that loading stays quick.
_MOST_EAGER_BYTES = 32 << 20
_CHUNK = 1 << 20


@dataclass(frozen=True)
class _Blob:
    offset: int
    size: int
    crc32: int


@dataclass(frozen=True)
class _BlobNumbers:
    """A plan's blobs. These fields are stored beside those of its manifest."""

    code: int
    weights: tuple[int, ...]


@dataclass(frozen=True)
class _Contents:
    blobs: tuple[_Blob, ...]
    plans: tuple[dict[str, Any], ...]


def write_artifact(
    plans: Sequence[Plan], path: Path, *, is_durable: bool = True, is_private: bool = False
) -> None:
    """Writes the plans into one file. The same plans always give the same bytes."""
    numbers = {w: i for i, w in enumerate(dict.fromkeys(w for plan in plans for w in plan.weights))}
    read_in(list(numbers))
    blobs = [(weight.data.data, weight.checksum) for weight in numbers]
    blobs += [(memoryview(plan.code), zlib.crc32(plan.code)) for plan in plans]

    table, offset = [], 0
    for data, checksum in blobs:
        table.append(_Blob(offset, len(data), checksum))
        offset = aligned(offset + len(data))
    entries = tuple(
        write_record(plan.manifest)
        | write_record(_BlobNumbers(len(numbers) + i, tuple(numbers[w] for w in plan.weights)))
        for i, plan in enumerate(plans)
    )
    manifest = json.dumps(write_record(_Contents(tuple(table), entries)), sort_keys=True).encode()
    version = max(3 if plan.carried else 2 if plan.manifest.hints else 1 for plan in plans)
    header = _HEADER.pack(MAGIC, version, zlib.crc32(manifest), len(manifest))
    with write_atomically(path, is_durable=is_durable, is_private=is_private) as file:
        write = partial(write_through, file) if is_durable else file.write
        for data in (memoryview(header + manifest), *(data for data, _ in blobs[:-1])):
            write(data)
            file.write(bytes(aligned(len(data)) - len(data)))
        file.write(blobs[-1][0])


def is_artifact(path: Path) -> bool:
    if path.suffix == ".baton":
        return True
    # Looking into a pipe would use it up.
    if not os.path.isfile(path):
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
    return False


def read_artifact(path: Path) -> list[Plan]:
    file = _File(path)
    try:
        plans = _read_plans(file)
    except RecordError as error:
        raise file.damaged(str(error)) from None
    if file.size <= _MOST_EAGER_BYTES:
        bring_in([weight for plan in plans for weight in plan.weights])
    return plans


def _read_plans(file: "_File") -> list[Plan]:
    contents = read_record(_Contents, file.read_json(), "manifest")
    if any(b.offset < a.offset + a.size for a, b in pairwise(contents.blobs)):
        raise RecordError("its blobs overlap")
    blobs = [file.blob(each.offset, each.size, each.crc32) for each in contents.blobs]
    plans: dict[int, Plan] = {}
    for position, entry in enumerate(contents.plans):
        place = f"manifest.plans[{position}]"
        manifest, numbers = read_manifest(entry, place), read_record(_BlobNumbers, entry, place)
        if max([numbers.code, *numbers.weights]) >= len(blobs):
            raise RecordError("a plan names a blob that it lacks")
        if numbers.code in plans:
            raise RecordError("two plans have the same code")
        code = blobs[numbers.code].data.tobytes()
        plans[numbers.code] = Plan(manifest, code, [blobs[each] for each in numbers.weights])
    check_one_model([plan.manifest for plan in plans.values()])
    return list(plans.values())


class _File(HeldFile):
    """An artifact, kept open while weights are unread, so that replacing it does them no harm."""

    def __init__(self, path: Path) -> None:
        try:
            super().__init__(path)
            self.size = self.status().st_size
            self.head = os.pread(self.descriptor, HEAD_BYTES, 0)
        except OSError as error:
            raise ArtifactError(f"cannot read {path}: {error.strerror}") from None
        self.blobs_start = 0

    def damaged(self, reason: str) -> ArtifactError:
        return ArtifactError(f"{self.path} is damaged: {reason}")

    def read_json(self) -> Any:
        if not self.head or not MAGIC.startswith(self.head[: len(MAGIC)]):
            reason = describe_other(self.head, "artifact") or "it does not start as one does"
            raise ArtifactError(f"{self.path} is not a Baton artifact: {reason}")
        if len(self.head) < _HEADER.size:
            raise self.damaged("it is truncated")
        _, version, checksum, size = _HEADER.unpack_from(self.head)
        if not 1 <= version <= VERSION:
            remedy = "; a newer one is needed" if version > VERSION else ""
            raise ArtifactError(
                f"{self.path} has format version {version}, "
                f"but this Baton reads versions 1 to {VERSION}{remedy}"
            )
        text = self.blob(_HEADER.size, size, checksum).data.tobytes()
        self.blobs_start = aligned(_HEADER.size + size)
        try:
            return json.loads(text)
        except (RecursionError, ValueError):
            raise self.damaged("its manifest is not JSON") from None

    def blob(self, offset: int, size: int, crc32: int) -> Weight:
        start = self.blobs_start + offset
        if start + size > self.size:
            raise self.damaged("it is truncated")
        return Weight(size, crc32, partial(self._read_into, start, crc32))

    def _read_into(self, start: int, expected: int, place: np.ndarray) -> None:
        checksum = 0
        for offset in range(0, place.size, _CHUNK):
            chunk = place[offset : offset + _CHUNK].data
            try:
                os.preadv(self.descriptor, [chunk], start + offset)
            except OSError as error:
                raise ArtifactError(f"cannot read {self.path}: {error.strerror}") from None
            checksum = zlib.crc32(chunk, checksum)
        if checksum != expected:
            raise self.damaged("a checksum does not match")
