"""Inputs and outputs as files. Nothing is ever unpickled."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from baton.errors import InputError
from baton.files import write_atomically
from baton.runtime import TensorInfo
from baton.runtime.signature import show_shape


def read_arrays(path: Path, wanted: Sequence[TensorInfo]) -> dict[str, np.ndarray]:
    """A lone array that has no name of its own goes to the model's only input."""
    try:
        with path.open("rb") as file:
            if not file.peek(6).startswith((b"PK", b"\x93NUMPY")):
                raise InputError(f"{path} is not an .npz or .npy file")
            loaded = np.load(file, allow_pickle=False)
            arrays = {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # For damaged bytes, NumPy and zipfile raise errors of a dozen kinds.
        reason = "it holds Python objects" if "allow_pickle" in str(error) else error
        raise InputError(f"{path} is damaged, or is not of plain arrays: {reason}") from None
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise InputError(f"{path} is a zip file, but not one of NumPy arrays")

    dtypes = {info.name: info.dtype for info in wanted}
    if list(arrays) == ["arr_0"] and "arr_0" not in dtypes:
        if len(dtypes) != 1:
            names = ", ".join(map(repr, dtypes)) or "none"
            raise InputError(f"{path} has one unnamed array, but the model's inputs are {names}")
        arrays = {wanted[0].name: arrays["arr_0"]}
    # NumPy saves a dtype that it does not know, such as bfloat16, as raw bytes.
    return {
        name: array.view(dtypes[name]) if name in dtypes and _is_raw(array, dtypes[name]) else array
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


def random_arrays(
    wanted: Sequence[TensorInfo], shapes: Mapping[str, Sequence[int]]
) -> dict[str, np.ndarray]:
    """Normal floats. Integers are all 1, which is a valid token, mask and divisor."""
    generator, arrays = np.random.default_rng(0), {}
    for info in wanted:
        declared = shapes.get(info.name, info.shape)
        shape = [extent for extent in declared or () if isinstance(extent, int)]
        if declared is None or len(shape) < len(declared):
            raise InputError(
                f"the input {info.name!r} has the shape {show_shape(declared)}; "
                "give --inputs or --shape"
            )
        values = np.ones(shape) if info.dtype.kind in "biu" else generator.standard_normal(shape)
        arrays[info.name] = np.asarray(values).astype(info.dtype)
    return arrays
