"""Converts dataclasses to and from JSON values, as their fields' annotations say.

An `int` is a count, so it is never negative. A field with a default may be missing, and unknown
fields are ignored, so that later releases may add some.
"""

import functools
from dataclasses import MISSING, Field, fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from baton.runtime.dtypes import dtype_named

_DTYPES = {"bool", "bfloat16", "float16", "float32", "float64"}
_DTYPES |= {f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}

_annotations, _fields = functools.cache(get_type_hints), functools.cache(fields)


class RecordError(Exception):
    """A stored value is missing, or is not what its place needs."""


def _is_required(field: Field[Any]) -> bool:
    return field.default is MISSING and field.default_factory is MISSING


def write_record(value: Any) -> Any:
    """The JSON value of a dataclass, without the optional fields that are None."""
    if is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        value = {f.name: part for f, part in pairs if part is not None or _is_required(f)}
    if isinstance(value, dict):
        return {key: write_record(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return list(map(write_record, value))
    return value.name if isinstance(value, np.dtype) else value


def read_record(kind: Any, value: Any, place: str) -> Any:
    """The `kind` that a JSON value stands for. `place` names the value in messages."""
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin is UnionType:
        return read_record(next((p for p in parts if type(value) is p), parts[0]), value, place)
    if is_dataclass(kind) and isinstance(value, dict):
        if missing := [f for f in _fields(origin) if f.name not in value and _is_required(f)]:
            raise RecordError(f"{place}.{missing[0].name} is missing")
        present = {name: part for name, part in _annotations(origin).items() if name in value}
        return origin(**{n: read_record(p, value[n], f"{place}.{n}") for n, p in present.items()})
    if origin is tuple and isinstance(value, list):
        # Through a list: tuples made by generators pile up in CPython's free lists, load by load.
        return tuple([read_record(parts[0], x, f"{place}[{i}]") for i, x in enumerate(value)])
    if origin is dict and isinstance(value, dict):
        return {key: read_record(parts[1], each, f"{place}.{key}") for key, each in value.items()}
    if kind is np.dtype and isinstance(value, str) and value in _DTYPES:
        return dtype_named(value)
    if kind is Any or (type(value) is origin and (kind is not int or 0 <= value < 2**63)):
        return value
    raise RecordError(f"{place} cannot be {value!r:.40}")
