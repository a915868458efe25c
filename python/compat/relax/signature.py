"""What a compiled function takes and gives, and the check of a call's arguments against that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton import tir
from baton.errors import InputError
from baton.expr.values import Array
from baton.nd import ShapeTuple
from baton.relax import struct_info as s
from baton.relax.expr import Constant
from baton.runtime.ndarray import Device, NDArray


@dataclass(frozen=True)
class Signature:
    """`result` has a struct info in the place of each of the model's outputs."""

    name: str
    param_names: Sequence[str]
    params: Sequence[s.StructInfo]
    result: s.StructInfo

    def arrays_for(self, args: Sequence[Any]) -> list[np.ndarray]:
        """The model's inputs in order. It raises unless `args` have the parameters' struct info."""
        check_count(self.name, self.param_names, args)
        arrays: list[np.ndarray] = []
        extents: list[tuple[str, Any, int]] = []
        for name, info, value in zip(self.param_names, self.params, args, strict=True):
            _flatten(f"{name} of {self.name}", info, value, arrays, extents)
        values: dict[tir.Var, int] = {}
        for _, wanted, found in extents:
            if isinstance(wanted, tir.Var) and found >= 0:
                values.setdefault(wanted, found)
        for name, wanted, found in extents:
            value = values.get(wanted) if isinstance(wanted, tir.Var) else wanted
            value = value.substitute(values) if isinstance(value, tir.PrimExpr) else value
            if value != found:
                formula = "" if value is wanted else f"{wanted} = "
                raise InputError(f"{name} has {found} where it must have {formula}{value}")
        return arrays

    def result_of(self, outputs: Iterator[np.ndarray], device: Device) -> Any:
        def nest(info: Any) -> Any:
            if isinstance(info, s.TupleStructInfo):
                return Array(map(nest, info.fields))
            array = np.asarray(next(outputs))
            if isinstance(info, s.ShapeStructInfo):
                return ShapeTuple(array.tolist())
            return array.item() if isinstance(info, s.PrimStructInfo) else NDArray(array, device)

        return nest(self.result)


def check_count(name: str, param_names: Sequence[str], args: Sequence[Any]) -> None:
    if len(args) != len(param_names):
        wanted = ", ".join(param_names)
        raise InputError(f"{name} takes ({wanted}), but was given {len(args)} arguments")


def _flatten(
    name: str, info: Any, value: Any, arrays: list[np.ndarray], extents: list[tuple[str, Any, int]]
) -> None:
    if isinstance(info, s.TupleStructInfo):
        if not isinstance(value, list | tuple) or len(value) != len(info.fields):
            raise InputError(f"{name} must be a tuple of {len(info.fields)}")
        for field, item in zip(info.fields, value, strict=True):
            _flatten(name, field, item, arrays, extents)
        return
    array = _as_array(info, value)
    wanted: Any
    if isinstance(info, s.TensorStructInfo):
        wanted, found, is_fit = info.extents, array.shape, array.ndim == info.ndim
    elif isinstance(info, s.ShapeStructInfo):
        wanted, found, is_fit = info.values, array.ravel().tolist(), array.shape == (info.ndim,)
    else:
        wanted, found, is_fit = [info.value], array.ravel().tolist(), not array.ndim
    if not is_fit or array.dtype != getattr(info, "dtype", "int64"):
        raise InputError(f"{name} must be {info}, but is {array.dtype}{list(array.shape)}")
    arrays.append(array)
    extents += [
        (name, *pair) for pair in zip(wanted or (), found, strict=False) if pair[0] is not None
    ]


def _as_array(info: Any, value: Any) -> np.ndarray:
    """Python's numbers take the wanted dtype, if they are of its kind."""
    array = np.asarray(value.data if isinstance(value, Constant) else value)
    wanted = getattr(info, "dtype", "int64") or array.dtype
    is_plain = not hasattr(value, "__array__") and not isinstance(value, Constant)
    is_castable = not array.size or np.can_cast(array.dtype, wanted, "same_kind")
    return array.astype(wanted) if is_plain and is_castable else array


def completed(info: Any, value: Any) -> s.StructInfo:
    """`info`, with the rank and the dtype of `value` where it lacks them."""
    if isinstance(info, s.ObjectStructInfo):
        if isinstance(value, list | tuple) and not isinstance(value, ShapeTuple):
            return s.TupleStructInfo(completed(info, each) for each in value)
        info = (
            s.ShapeStructInfo() if isinstance(value, ShapeTuple) else s.TensorStructInfo(dtype="")
        )
    if isinstance(info, s.TupleStructInfo) and isinstance(value, list | tuple):
        is_fit = len(value) == len(info.fields)
        return s.TupleStructInfo(map(completed, info.fields, value)) if is_fit else info
    array = _as_array(info, value)
    if isinstance(info, s.TensorStructInfo):
        ndim = array.ndim if info.ndim == s.UNKNOWN_RANK else info.ndim
        return s.TensorStructInfo(info.shape, info.dtype or array.dtype, ndim=ndim)
    is_vague = isinstance(info, s.ShapeStructInfo) and info.ndim == s.UNKNOWN_RANK
    return s.ShapeStructInfo(ndim=array.size) if is_vague else info
