"""Converts between users' values and the interpreter's, however deeply they nest."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from baton.errors import InputError, UnsupportedError
from baton.expr.data_types import TypeData
from baton.expr.nodes import Call, Constant, Constructor, Tuple, const
from baton.expr.types import RefType, TensorType, TupleType, Type, TypeCall, TypeVar
from baton.expr.unifier import field_types
from baton.expr.values import Array
from baton.ir.data_values import DataConstructor, DataValue
from baton.ir.dialect import DYNAMIC
from baton.ir.interpreter import Cell, Closure
from baton.runtime.container import ADT
from baton.runtime.ndarray import Device, NDArray
from baton.support.recursion import Recursive, run_recursive

# Where a generic function has a type variable, the value itself decides.
_ANY = TypeVar("T")


class ConstructorValue:
    """A value of a data type."""

    def __init__(self, tag: int, fields: Iterable[Any], constructor: Constructor | None) -> None:
        self.tag = int(tag)
        self.fields = Array(fields)
        self.constructor = constructor

    def __repr__(self) -> str:
        name = self.constructor.name_hint if self.constructor else f"tag {self.tag}"
        return f"<ConstructorValue {name}, with {len(self.fields)} field(s)>"


class TupleValue(ADT):
    """A tuple, which older programs build from its fields and read by `fields`."""

    def __init__(self, *fields: Any) -> None:
        super().__init__(0, fields)

    @property
    def fields(self) -> Array:
        return Array(self)


class RefValue:
    """A ref. One that a call has given or taken keeps its cell for later calls."""

    def __init__(self, value: Any) -> None:
        self._read: Callable[[], Any] = lambda: value
        self._cell: Cell | None = None

    @property
    def value(self) -> Any:
        return self._read()


class Values:
    """Converts the values of one module. `run` calls a function value that a program has given."""

    def __init__(
        self,
        definitions: Mapping[str, TypeData],
        device: Device | None = None,
        run: Callable[[Any, list[Any]], Any] | None = None,
    ) -> None:
        self._definitions = dict(definitions)
        self._device = device
        self._run = run

    def from_python(self, value: Any, type_: Type, name: str) -> Any:
        """Checks an argument, which is called `name`. Python's numbers take the wanted dtype."""
        return run_recursive(self._take(value, type_, name))

    def to_python(self, value: Any, type_: Type) -> Any:
        return run_recursive(self._give(value, type_))

    def _take(self, value: Any, type_: Type, name: str) -> Recursive[Any]:
        is_generic = isinstance(type_, TypeVar)
        if isinstance(type_, TypeCall) or (is_generic and _is_constructed(value)):
            constructor, fields = self._take_apart(value, type_, name)
            taken = yield self._take_each(fields, _field_types(constructor, type_), name)
            return DataValue(
                DataConstructor(constructor.belong_to.name_hint, constructor.name_hint), taken
            )
        if isinstance(type_, TupleType) or (is_generic and isinstance(value, list | tuple | Tuple)):
            types = [_ANY] * len(value) if is_generic else type_.parts
            if not isinstance(value, list | tuple | Tuple) or len(value) != len(types):
                raise InputError(f"{name} must be a tuple of {len(types)}")
            return (yield self._take_each(value, types, name))
        if isinstance(type_, RefType | TypeVar) and isinstance(value, RefValue):
            if value._cell is None:
                self._attach(
                    value, Cell((yield self._take(value.value, _held(type_), name))), type_
                )
            return value._cell
        return _array(value.data if isinstance(value, Constant) else value, type_, name)

    def _take_each(self, values: Any, types: Sequence[Type], name: str) -> Recursive[tuple]:
        taken = []
        for value, type_ in zip(values, types, strict=True):
            taken.append((yield self._take(value, type_, name)))
        return tuple(taken)

    def _take_apart(self, value: Any, type_: Type, name: str) -> tuple[Constructor, Sequence[Any]]:
        if not _is_constructed(value):
            raise InputError(f"{name} must be a value of {type_}, not {type(value).__name__}")
        if isinstance(value, Call):
            value = ConstructorValue(value.op.tag, value.args, value.op)
        elif isinstance(value, ADT):
            value = ConstructorValue(value.tag, value, None)
        tag, fields = value.tag, value.fields
        # Two types may have the same tags, so a name decides wherever there is one.
        names = set(self._definitions)
        if isinstance(type_, TypeCall):
            names &= {type_.func.name_hint}
        if value.constructor:
            names &= {value.constructor.belong_to.name_hint}
        known = (each for key in sorted(names) for each in self._definitions[key].constructors)
        found = next((each for each in known if each.tag == tag), None)
        if found is None or len(fields) != len(found.inputs):
            reason = f"no constructor has the tag {tag} and {len(fields)} field(s)"
            raise InputError(f"{name} must be a value of {type_}, but {reason}")
        return found, fields

    def _attach(self, ref: RefValue, cell: Cell, type_: Type) -> RefValue:
        ref._cell, ref._read = cell, lambda: self.to_python(cell.value, _held(type_))
        return ref

    def _give(self, value: Any, type_: Type) -> Recursive[Any]:
        if isinstance(value, tuple):
            return TupleValue(*(yield self._give_each(value, type_.parts or [_ANY] * len(value))))
        if isinstance(value, DataValue):
            definition = self._definitions[value.constructor.type_name]
            constructor = definition.constructor(value.constructor.name)
            fields = yield self._give_each(value.fields, _field_types(constructor, type_))
            return self._constructed(constructor, fields)
        if isinstance(value, Cell):
            return self._attach(RefValue(None), value, type_)
        if isinstance(value, Closure | DataConstructor):
            return lambda *args: self._call(value, type_, args)
        return NDArray(np.array(value, order="C"), self._device)

    def _constructed(self, constructor: Constructor, fields: list[Any]) -> Any:
        return ConstructorValue(constructor.tag, fields, constructor)

    def _give_each(self, values: Sequence[Any], types: Sequence[Type]) -> Recursive[list[Any]]:
        given = []
        for value, type_ in zip(values, types, strict=True):
            given.append((yield self._give(value, type_)))
        return given

    def _call(self, function: Any, type_: Type, args: Sequence[Any]) -> Any:
        if self._run is None:
            raise UnsupportedError(
                "a function in a ref that Python made cannot be called from here"
            )
        *params, result = type_.parts or [_ANY] * (len(args) + 1)
        arguments = self.from_python(args, TupleType(params), "the call")
        return self.to_python(self._run(function, list(arguments)), result)


class MachineValues(Values):
    """For the virtual machine, which gives a value of a data type as an `ADT`."""

    def _constructed(self, constructor: Constructor, fields: list[Any]) -> Any:
        return ADT(constructor.tag, fields)


def _is_constructed(value: Any) -> bool:
    if isinstance(value, Call):
        return isinstance(value.op, Constructor)
    return isinstance(value, ConstructorValue) or (isinstance(value, ADT) and value.tag != 0)


def _field_types(constructor: Constructor, type_: Type) -> Sequence[Type]:
    return (
        field_types(constructor, type_.args) if isinstance(type_, TypeCall) else constructor.inputs
    )


def _held(type_: Type) -> Type:
    return type_.value if isinstance(type_, RefType) else _ANY


def _array(value: Any, type_: Type, name: str) -> np.ndarray:
    if isinstance(type_, TypeVar):
        return np.asarray(const(value).data if type(value) in (int, float) else value)
    if not isinstance(type_, TensorType):
        raise UnsupportedError(f"{name} has the type {type_}, which Python cannot pass")
    wanted = type_.spec
    if _is_constructed(value) or isinstance(value, RefValue):
        raise InputError(f"{name} must be {wanted}, not a {type(value).__name__}")
    array = np.asarray(value) if hasattr(value, "dtype") else _numbers(value, wanted.dtype, name)
    pairs = zip(array.shape, wanted.shape, strict=False)
    fits = array.ndim == wanted.rank and all(b in (a, DYNAMIC) for a, b in pairs)
    if not fits or array.dtype != wanted.dtype:
        raise InputError(f"{name} must be {wanted}, but is {array.dtype}{list(array.shape)}")
    return array


def _numbers(value: Any, dtype: np.dtype, name: str) -> np.ndarray:
    """Python's numbers, or lists of them. Only a float dtype may round them."""
    with suppress(OverflowError, TypeError, ValueError):
        given, array = np.asarray(value), np.asarray(value, dtype)
        is_exact = dtype.kind not in "biu" or np.array_equal(given, array)
        if value is not None and given.dtype.kind not in "SU" and is_exact:
            return array
    raise InputError(f"{name} must hold numbers of the dtype {dtype}, not {reprlib.repr(value)}")
