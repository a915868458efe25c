"""A model's inputs and outputs as files, and random inputs."""

import zipfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from baton.errors import InputError
from baton.runtime import TensorInfo
from baton.runtime.inputs import check_names, check_shape_of, conform_inputs
from baton.runtime.random_keys import KEY, without_key
from baton.runtime.signature import show_shape
from baton.support.files import write_atomically
from baton.support.limits import check_shape
from baton.tools.array_files import UNNAMED, StoredArray, open_arrays

Wanted = Callable[[Collection[str]], Sequence[TensorInfo]]
"""Gives a model's inputs for a run with these names, some of which may replace defaults."""

_WIDEST_BYTES = 8


def read_arrays(path: Path, wanted_for: Wanted) -> dict[str, np.ndarray]:
    """The file's arrays, in the dtypes and the order of the inputs that their names call for."""
    with open_arrays(path) as stored:
        wanted = wanted_for(list(stored))
        fed = wanted if KEY.name in stored else without_key(wanted)
        return conform_stored(_read_stored(stored, fed), wanted)


def conform_stored(
    arrays: Mapping[str, np.ndarray], wanted: Sequence[TensorInfo]
) -> dict[str, np.ndarray]:
    """`conform_inputs` for a file's arrays, by name.

    If a key for random ops is wanted and the file has none, it is zero. The runs that a tool
    compares then draw the same numbers.
    """
    key = {KEY.name: np.zeros(2, KEY.dtype)} if KEY in wanted else {}
    conformed = conform_inputs({**key, **arrays}, wanted)
    return {info.name: array for info, array in zip(wanted, conformed, strict=True)}


def _read_stored(
    stored: Mapping[str, StoredArray], wanted: Sequence[TensorInfo]
) -> dict[str, np.ndarray]:
    """A lone array that has no name of its own goes to the model's only input."""
    dtypes = {info.name: info.dtype for info in wanted}
    if list(stored) == [UNNAMED] and UNNAMED not in dtypes:
        if len(dtypes) != 1:
            names = ", ".join(map(repr, dtypes)) or "none"
            raise InputError(f"it has one unnamed array, but the model's inputs are {names}")
        stored = {wanted[0].name: stored[UNNAMED]}
    # A small file may unpack to any size, so only what the model can take is read.
    check_names(stored, wanted)
    for info in wanted:
        check_shape_of(info, stored[info.name].shape)
        if (dtype := stored[info.name].dtype).itemsize > _WIDEST_BYTES:
            raise InputError(f"the input {info.name!r} must be {info.dtype}, but is {dtype}")
    arrays = {name: each.read_whole() for name, each in stored.items()}
    # NumPy saves a dtype that it does not know, such as bfloat16, as raw bytes.
    return {
        name: array.view(dtypes[name]) if _is_raw(array, dtypes[name]) else array
        for name, array in arrays.items()
    }


def _is_raw(array: np.ndarray, dtype: np.dtype) -> bool:
    return array.dtype.kind == dtype.kind == "V" and array.dtype.itemsize == dtype.itemsize


def write_arrays(arrays: Mapping[str, np.ndarray], path: Path) -> None:
    """As `np.savez` would, but for any names. An `.npy` path takes a single array."""
    if path.suffix == ".npy" and len(arrays) != 1:
        raise InputError(
            f"{path} can hold one array, but there are {len(arrays)}; use an .npz file"
        )
    with write_atomically(path) as file:
        if path.suffix == ".npy":
            np.save(file, next(iter(arrays.values())), allow_pickle=False)
            return
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, array, allow_pickle=False)


def fill_shapes(
    wanted: Sequence[TensorInfo],
    given: Mapping[str, Sequence[int]],
    typical: Mapping[str, Sequence[int]],
) -> dict[str, Sequence[int]]:
    """`given`, and the other inputs' typical shapes, in which a named axis follows `given`."""
    named = {
        name: extent
        for info in wanted
        for name, extent in zip(info.shape or (), given.get(info.name, ()), strict=False)
        if isinstance(name, str)
    }
    filled: dict[str, Sequence[int]] = {}
    for info in wanted:
        shape = info.shape or ()
        pairs = zip(shape, typical.get(info.name, shape), strict=False)
        extents = [
            named.get(name, usual) if isinstance(name, str) else usual for name, usual in pairs
        ]
        if info.shape is not None and all(isinstance(extent, int) for extent in extents):
            filled[info.name] = [extent for extent in extents if isinstance(extent, int)]
    return filled | dict(given)


def random_arrays(
    wanted: Sequence[TensorInfo], shapes: Mapping[str, Sequence[int]]
) -> dict[str, np.ndarray]:
    """Normal floats. Integers are all 1, which is a valid token, mask and divisor."""
    check_names([*shapes, *(info.name for info in wanted)], wanted)
    generator, arrays = np.random.default_rng(0), {}
    for info in wanted:
        declared = shapes.get(info.name, info.shape)
        shape = [extent for extent in declared or () if isinstance(extent, int)]
        if declared is None or len(shape) < len(declared):
            raise InputError(
                f"the input {info.name!r} has the shape {show_shape(declared)}; "
                "give --inputs or --shape"
            )
        check_shape_of(info, shape)
        check_shape(shape, f"the input {info.name!r}")
        values = np.ones(shape) if info.dtype.kind in "biu" else generator.standard_normal(shape)
        arrays[info.name] = np.asarray(values).astype(info.dtype)
    return arrays
