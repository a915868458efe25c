"""Keeps plans in the cache. Each large weight is an entry of its own, which plans share.

A plan's entry is an artifact with its small weights, and then one that lists the others.
"""

import contextlib
import hashlib
import json
import zlib
from functools import partial
from pathlib import Path

import numpy as np

from baton.driver.cache import make_folder_for, mark_used, trim
from baton.errors import ArtifactError, OutputError
from baton.runtime.artifact import read_artifact, write_artifact
from baton.runtime.plan import Plan
from baton.runtime.weights import Weight, WeightStore
from baton.support.files import write_atomically

_LEAST_SHARED_BYTES = 16 << 10


def read_cached_plan(path: Path, store: WeightStore) -> Plan | None:
    """None if the entry, or a weight that it lists, is missing or damaged."""
    with contextlib.suppress(ArtifactError):
        (plan,) = read_artifact(path)
        *weights, listing = plan.weights
        shared: dict[Path, Weight] = {}
        for position, name, size, checksum in json.loads(listing.data.tobytes()):
            weight = Weight(size, checksum, partial(_read_into, path.with_name(name), checksum))
            weights.insert(position, shared.setdefault(path.with_name(name), weight))
        plan.weights = store.adopt(weights)
        for each in (path, *shared):
            mark_used(each)
        return plan
    return None


def write_cached_plan(plan: Plan, path: Path) -> None:
    with contextlib.suppress(OSError, OutputError):
        make_folder_for(path)
        small = [each for each in plan.weights if each.size < _LEAST_SHARED_BYTES]
        listed = [
            (position, _write_weight(each, path.parent), each.size, each.checksum)
            for position, each in enumerate(plan.weights)
            if each.size >= _LEAST_SHARED_BYTES
        ]
        listing = WeightStore().add([np.frombuffer(json.dumps(listed).encode(), np.uint8)])
        entry = Plan(plan.manifest, plan.code, [*small, *listing])
        write_artifact([entry], path, is_durable=False, is_private=True)
        trim(path.parent)


def _write_weight(weight: Weight, folder: Path) -> str:
    """Gives the name of its entry, which is written unless it is there and sound."""
    path = folder / hashlib.sha256(weight.data.data).hexdigest()
    try:
        _read_into(path, weight.checksum, np.empty(weight.size, np.uint8))
        mark_used(path)
    except ArtifactError:
        with write_atomically(path, is_durable=False, is_private=True) as file:
            file.write(weight.data.data)
    return path.name


def _read_into(path: Path, checksum: int, place: np.ndarray) -> None:
    with contextlib.suppress(OSError), path.open("rb") as file:
        if file.readinto(place.data) == place.size and zlib.crc32(place.data) == checksum:
            return
    raise ArtifactError(f"{path} is missing or damaged")
