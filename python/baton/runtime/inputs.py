"""Checks a caller's inputs, and converts them to what a model takes."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from baton.errors import InputError
from baton.runtime import dlpack
from baton.runtime.random_keys import KEY, without_key
from baton.runtime.signature import TensorInfo, show_shape

# DLPack's numbers for CUDA's device memory and its managed memory.
_DLPACK_GPUS = (2, 13)


def _listed(names: Iterable[object]) -> str:
    return ", ".join(map(repr, names)) or "none"


def flatten_named(values: Mapping[str, Any], whole: Collection[str] = ()) -> dict[str, Any]:
    """The fields of a tuple called "t" become "t.0", "t.1" and so on, unless "t" is in `whole`."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, tuple) and name not in whole:
            flat |= flatten_named({f"{name}.{i}": field for i, field in enumerate(value)}, whole)
        else:
            flat[name] = value
    return flat


def conform_inputs(inputs: Mapping[str, Any], wanted: Sequence[TensorInfo]) -> list[np.ndarray]:
    """Contiguous arrays of the wanted dtypes, in the wanted order."""
    if not isinstance(inputs, Mapping):
        raise InputError(f"inputs go in a dict from name to array, not a {type(inputs).__name__}")
    given = flatten_named(inputs, [info.name for info in wanted])
    check_names(given, wanted)
    return [_conform(given[info.name], info) for info in wanted]


def fed_among(defaults: Iterable[TensorInfo], names: Collection[str]) -> list[TensorInfo]:
    """The defaults that these names replace, in the model's order."""
    return [info for info in defaults if info.name in names]


def check_names(given: Collection[str], wanted: Sequence[TensorInfo]) -> None:
    names = [info.name for info in without_key(wanted)]
    if unknown := [name for name in given if name not in names and name != KEY.name]:
        raise InputError(
            f"the model has no input {_listed(unknown)}; its inputs are {_listed(names)}"
        )
    if missing := [info.name for info in wanted if info.name not in given]:
        raise InputError(f"no value is given for the input {_listed(missing)}")


def check_shape_of(info: TensorInfo, shape: Sequence[int]) -> None:
    if not info.accepts(shape):
        raise InputError(
            f"the input {info.name!r} must have the shape {show_shape(info.shape)}, "
            f"but has {show_shape(shape)}"
        )


def _conform(value: Any, info: TensorInfo) -> np.ndarray:
    is_on_gpu = not isinstance(value, np.ndarray) and _is_on_gpu(value)
    array = _adopt(value, info) if is_on_gpu else _as_array(value, info.name)
    check_shape_of(info, array.shape)
    if is_on_gpu:
        return array
    if array.dtype != info.dtype:
        array = _convert(array, info)
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()


def _is_on_gpu(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_GPUS


def _adopt(value: Any, info: TensorInfo) -> Any:
    from baton.runtime.gpu.arrays import adopt

    return adopt(value, info.name, info.dtype)


def _as_array(value: Any, name: str) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    try:
        return dlpack.view(value) if dlpack.is_tensor(value) else np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"the input {name!r} is not an array in main memory: {error}") from None


def _convert(array: np.ndarray, info: TensorInfo) -> np.ndarray:
    """Only what NumPy makes by accident is converted: wide floats, and integers that fit."""
    found, wanted = array.dtype.newbyteorder("="), info.dtype
    if found == wanted:
        return array.astype(wanted)
    is_wide_float = found == np.float64 and wanted.kind not in "biu"
    are_integers = found.kind == "i" and found.itemsize >= 4 and wanted.kind in "iu"
    problem = f"the input {info.name!r} must be {wanted.name}, but is {found.name}"
    if not is_wide_float and not are_integers:
        raise InputError(problem)
    with np.errstate(over="ignore"):
        converted = array.astype(wanted)
    kept = converted == array if are_integers else np.isfinite(converted) == np.isfinite(array)
    if not kept.all():
        raise InputError(f"{problem}, with values that {wanted.name} cannot hold")
    warnings.warn(
        f"converted the input {info.name!r} from {found.name} to {wanted.name}", stacklevel=2
    )
    return converted
