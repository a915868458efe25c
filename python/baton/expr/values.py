"""What expressions and types are made of: boxed numbers, arrays, attributes and spans."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any as Anything
from typing import Self

import ml_dtypes  # noqa: F401 (teaches NumPy the name bfloat16)
import numpy as np

from baton.errors import OptionError

_DTYPE_ALIASES = {"uint1": "bool", "int": "int32", "float": "float32"}


def dtype_name(dtype: Anything) -> str:
    """The usual name of a dtype that is given as text or as NumPy's."""
    try:
        return _DTYPE_ALIASES.get(dtype) or np.dtype(dtype).name
    except TypeError:
        raise OptionError(f"unknown dtype {dtype!r}") from None


class IntImm(int):
    """An extent or an integer attribute. It is an `int` that also has a dtype."""

    dtype = "int32"

    def __new__(cls, dtype: str, value: int, span: Span | None = None) -> Self:
        number = super().__new__(cls, value)
        if dtype != cls.dtype:
            number.dtype = dtype
        return number

    def __getnewargs__(self) -> Anything:
        return self.dtype, int(self)

    @property
    def value(self) -> int:
        return int(self)


class FloatImm(float):
    dtype: str

    def __new__(cls, dtype: str, value: float, span: Span | None = None) -> Self:
        number = super().__new__(cls, value)
        number.dtype = dtype
        return number

    def __getnewargs__(self) -> Anything:
        return self.dtype, float(self)

    @property
    def value(self) -> float:
        return float(self)


class StringImm(str):
    @property
    def value(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Any:
    """An extent that is not known until run time. A name only labels an input's axis."""

    name: str = field(default="", compare=False)

    def __repr__(self) -> str:
        return "?"


class Array(tuple[Anything, ...]):
    """An immutable sequence that mixes with lists as well as with tuples."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple) and tuple(self) == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __getitem__(self, index: Anything) -> Anything:
        found = super().__getitem__(index)
        return list(found) if isinstance(index, slice) else found

    def __add__(self, other: Anything) -> Anything:
        return Array((*self, *other))

    def __radd__(self, other: Anything) -> Anything:
        return type(other)((*other, *self))

    def __repr__(self) -> str:
        return repr(list(self))


def box(value: Anything) -> Anything:
    """A Python value as an attribute holds it."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is int:
        return IntImm("int32" if -(2**31) <= value < 2**31 else "int64", value)
    if isinstance(value, list | tuple):
        return Array(map(box, value))
    return value


class Attrs(Mapping[str, Anything]):
    """The attributes of an operator's call, read as `attrs.axis` or `attrs["axis"]`."""

    __slots__ = ("_values",)

    def __init__(self, values: Mapping[str, Anything] | None = None) -> None:
        self._values = {str(key): box(value) for key, value in (values or {}).items()}

    def __getitem__(self, key: str) -> Anything:
        return self._values[key]

    def __getattr__(self, key: str) -> Anything:
        if key.startswith("_") or key not in self._values:
            raise AttributeError(f"there is no attribute {key!r}")
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values))

    def keys(self) -> Anything:
        return list(self._values)

    def get_int(self, key: str) -> int:
        return int(self[key])

    def get_str(self, key: str) -> str:
        return str(self[key])

    def get_int_tuple(self, key: str) -> tuple[int, ...]:
        return tuple(map(int, self[key]))

    def __repr__(self) -> str:
        return repr(self._values)


class DictAttrs(Attrs):
    """The attributes of a function or a module."""

    __slots__ = ()


@dataclass(frozen=True)
class SourceName:
    name: str


@dataclass(frozen=True)
class Span:
    """Where an expression came from. With line 0, `source_name` is the name of a model's node."""

    source_name: SourceName
    line: int = 0
    end_line: int = 0
    column: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        name = self.source_name.name
        return f"{name}:{self.line}:{self.column}" if self.line else name


def make_node(type_key: str, **fields: Anything) -> Attrs:
    """Attributes by their class's name in TVM: "DictAttrs", or one like "relay.attrs.PadAttrs"."""
    if type_key != "DictAttrs" and not type_key.startswith(("relay.attrs.", "attrs.")):
        raise OptionError(f"make_node makes attributes only, not {type_key!r}")
    return DictAttrs(fields) if type_key == "DictAttrs" else Attrs(fields)
