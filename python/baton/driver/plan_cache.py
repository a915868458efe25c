"""Keeps plans in the cache. Each large weight is an entry of its own, which plans share.

A plan's entry is an artifact with its small weights, and then one that lists the others.
"""

import contextlib
import hashlib
import json
import os
import zlib
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from baton.driver.cache import make_folder_for, mark_used, trim
from baton.errors import ArtifactError, OutputError
from baton.runtime.artifact import read_artifact, write_artifact
from baton.runtime.parallel import in_parallel
from baton.runtime.plan import Plan
from baton.runtime.weights import Weight, WeightStore
from baton.support.files import write_atomically

_LEAST_SHARED_BYTES = 16 << 10

ENTRIES: WeakKeyDictionary[Plan, Path] = WeakKeyDictionary()
"""Where in the cache a plan belongs, whether it has been written there or not."""


def read_cached_plan(path: Path, store: WeightStore) -> Plan | None:
    """The plan in an entry. None if the entry, or a weight that it lists, is missing or damaged."""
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


def keep_plan(plan: Plan) -> Path:
    """Gives the plan's entry, which is written if it is missing."""
    if not os.path.exists(path := ENTRIES[plan]):
        write_cached_plan(plan, path)
    return path


def write_cached_plan(plan: Plan, path: Path) -> None:
    with contextlib.suppress(OSError, OutputError):
        make_folder_for(path)
        small = [each for each in plan.weights if each.size < _LEAST_SHARED_BYTES]
        large = [each for each in dict.fromkeys(plan.weights) if each.size >= _LEAST_SHARED_BYTES]
        written = in_parallel(partial(_write_weight, path.parent), large, lambda each: each.size)
        names = dict(zip(large, written, strict=True))
        listed = [
            (position, names[each], each.size, each.checksum)
            for position, each in enumerate(plan.weights)
            if each in names
        ]
        listing = WeightStore().add([np.frombuffer(json.dumps(listed).encode(), np.uint8)])
        entry = Plan(plan.manifest, plan.code, [*small, *listing])
        write_artifact([entry], path, is_durable=False, is_private=True)
        trim(path.parent)


def _write_weight(folder: Path, weight: Weight) -> str:
    """Gives the name of the weight's entry, which is written unless it is there and undamaged."""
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
