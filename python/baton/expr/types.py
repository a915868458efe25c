"""Relay's types. `==` compares them structurally."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING
from typing import Any as Anything

import numpy as np

from baton.errors import ModelError
from baton.expr.values import Any, Array, IntImm, Span, box, dtype_name
from baton.ir.dialect.types import DYNAMIC, TensorSpec
from baton.support.limits import check_items, check_nesting

if TYPE_CHECKING:
    from baton.expr.data_types import TypeData


class TypeKind(IntEnum):
    Type = 0
    ShapeVar = 1
    BaseType = 2
    Constraint = 4
    AdtHandle = 5
    TypeData = 6


class Type:
    span: Span | None = None
    _height, _items = 0, 1

    def _check_size(self) -> None:
        """Types share their parts, so each line of a program can double one."""
        parts = [part for part in self.parts if isinstance(part, Type)]
        self._height = max((1 + part._height for part in parts), default=0)
        self._items = max(sum(part._items for part in parts), 1)
        check_nesting(self._height, "types")
        check_items(self._items, "items in one type")

    @property
    def parts(self) -> Sequence[Type]:
        """The types directly inside this one."""
        return ()

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return self

    def key(self, numbers: Mapping[int, int]) -> Hashable:
        """Equal for equal types. `numbers` numbers the bound type variables, by their `id`."""
        return (type(self).__name__, *(part.key(numbers) for part in self.parts))

    def same_as(self, other: object) -> bool:
        return self is other

    def astext(self, show_meta_data: bool = True, annotate: Anything = None) -> str:
        return repr(self)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Type) and self.key({}) == other.key({}))

    def __hash__(self) -> int:
        return hash(self.key({}))

    def __deepcopy__(self, memo: object) -> Type:
        return self


class TensorType(Type):
    def __init__(
        self, shape: Iterable[Anything], dtype: Anything = "float32", span: Span | None = None
    ) -> None:
        self.shape = Array(map(_extent, shape))
        self.dtype = dtype_name(dtype)
        self.span = span
        extents = tuple(DYNAMIC if isinstance(each, Any) else int(each) for each in self.shape)
        self.spec = TensorSpec(extents, np.dtype(self.dtype))
        self._key = (extents, self.dtype)

    @staticmethod
    def of(spec: TensorSpec) -> TensorType:
        return TensorType([Any() if each == DYNAMIC else each for each in spec.shape], spec.dtype)

    @property
    def concrete_shape(self) -> tuple[int, ...]:
        if not self.spec.is_static:
            raise TypeError(f"{self} has no concrete shape")
        return self.spec.shape

    def key(self, numbers: Mapping[int, int]) -> Hashable:
        return self._key

    def __repr__(self) -> str:
        extents = ", ".join(map(repr, self.shape))
        return f"Tensor[({extents}), {self.dtype}]" if self.shape else self.dtype


def _extent(extent: Anything) -> IntImm | Any:
    if isinstance(extent, Any):
        return extent
    if operator.index(extent) < 0:
        raise ModelError(f"an extent cannot be {extent}; write relay.Any() for an unknown one")
    return extent if isinstance(extent, IntImm) else box(operator.index(extent))


def scalar_type(dtype: Anything) -> TensorType:
    return TensorType((), dtype)


class TupleType(Type):
    def __init__(self, fields: Iterable[Type], span: Span | None = None) -> None:
        self.fields = Array(fields)
        self.span = span
        self._check_size()

    @property
    def parts(self) -> Sequence[Type]:
        return self.fields

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return TupleType(parts)

    def __repr__(self) -> str:
        return f"({', '.join(map(repr, self.fields))}{',' * (len(self.fields) == 1)})"


class FuncType(Type):
    def __init__(
        self,
        arg_types: Iterable[Type],
        ret_type: Type,
        type_params: Iterable[TypeVar] | None = None,
        type_constraints: Iterable[Anything] | None = None,
        span: Span | None = None,
    ) -> None:
        self.arg_types = Array(arg_types)
        self.ret_type = ret_type
        self.type_params = Array(type_params or ())
        self.type_constraints = Array(type_constraints or ())
        self.span = span
        self._check_size()

    @property
    def parts(self) -> Sequence[Type]:
        return (*self.arg_types, self.ret_type)

    def with_parts(self, parts: Sequence[Type]) -> FuncType:
        return FuncType(parts[:-1], parts[-1], self.type_params, self.type_constraints)

    def key(self, numbers: Mapping[int, int]) -> Hashable:
        own = {id(each): len(numbers) + i for i, each in enumerate(self.type_params)}
        inner, kinds = {**numbers, **own}, tuple(each.kind for each in self.type_params)
        return kinds, super().key(inner), *(each.key(inner) for each in self.type_constraints)

    def __repr__(self) -> str:
        generic = show_type_params(self.type_params)
        return f"fn {generic}({', '.join(map(repr, self.arg_types))}) -> {self.ret_type}"


class RefType(Type):
    def __init__(self, value: Type, span: Span | None = None) -> None:
        self.value = value
        self.span = span
        self._check_size()

    @property
    def parts(self) -> Sequence[Type]:
        return (self.value,)

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return RefType(parts[0])

    def __repr__(self) -> str:
        return f"ref({self.value})"


RelayRefType = RefType


class TypeVar(Type):
    def __init__(
        self, name_hint: str, kind: TypeKind = TypeKind.Type, span: Span | None = None
    ) -> None:
        self.name_hint = name_hint
        self.kind = TypeKind(kind)
        self.span = span

    def key(self, numbers: Mapping[int, int]) -> Hashable:
        return ("bound", numbers[id(self)]) if id(self) in numbers else ("free", id(self))

    def __call__(self, *args: Type) -> TypeCall:
        return TypeCall(self, args)

    def __repr__(self) -> str:
        return self.name_hint


class GlobalTypeVar(Type):
    """The name of a data type. Calling it gives the type of that type's values."""

    definition: TypeData | None = None
    """The latest that a module has given it."""

    def __init__(
        self, name_hint: str, kind: TypeKind = TypeKind.AdtHandle, span: Span | None = None
    ) -> None:
        self.name_hint = str(name_hint)
        self.kind = TypeKind(kind)
        self.span = span

    def key(self, numbers: Mapping[int, int]) -> Hashable:
        return "global", self.name_hint, int(self.kind)

    def __call__(self, *args: Type) -> TypeCall:
        return TypeCall(self, args)

    def __repr__(self) -> str:
        return self.name_hint


class TypeCall(Type):
    """A data type with its arguments, as in `List[int32]`."""

    def __init__(self, func: Type, args: Iterable[Type], span: Span | None = None) -> None:
        self.func: Anything = func
        self.args = Array(args)
        self.span = span
        self._check_size()

    @property
    def parts(self) -> Sequence[Type]:
        return (self.func, *self.args)

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return TypeCall(parts[0], parts[1:])

    def __repr__(self) -> str:
        return repr(self.func) + (f"[{', '.join(map(repr, self.args))}]" if self.args else "")


class TypeConstraint(Type):
    """A constraint on a function's types. Its kind is checked, but inference does not solve it."""


class TypeRelation(TypeConstraint):
    """A named relation between `args`, of which the first `num_inputs` are inputs."""

    def __init__(
        self,
        func: Anything,
        args: Iterable[Type],
        num_inputs: int,
        attrs: Anything,
        span: Span | None = None,
    ) -> None:
        self.func = func
        self.args = Array(args)
        self.num_inputs = num_inputs
        self.attrs = attrs
        self.span = span
        self._check_size()

    @property
    def name(self) -> str:
        return str(getattr(self.func, "name", self.func))

    @property
    def parts(self) -> Sequence[Type]:
        return self.args

    def with_parts(self, parts: Sequence[Type]) -> Type:
        return TypeRelation(self.func, parts, self.num_inputs, self.attrs)

    def key(self, numbers: Mapping[int, int]) -> Hashable:
        attrs = tuple(sorted((key, repr(value)) for key, value in (self.attrs or {}).items()))
        return self.name, int(self.num_inputs), attrs, super().key(numbers)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.args))})"


class IncompleteType(Type):
    """A type that inference is to find."""

    def __init__(self, kind: TypeKind = TypeKind.Type, span: Span | None = None) -> None:
        self.kind = TypeKind(kind)
        self.span = span

    def key(self, numbers: Mapping[int, int]) -> Hashable:
        return "incomplete", numbers.get(id(self), id(self))

    def __repr__(self) -> str:
        return "_"


def show_type_params(params: Sequence[TypeVar]) -> str:
    shown = (x.name_hint + (f": {x.kind.name}" if x.kind else "") for x in params)
    return f"[{', '.join(shown)}]" if params else ""


def walk_type(type_: Type) -> Iterator[Type]:
    """`type_` and every type inside it, left to right."""
    yield type_
    for part in type_.parts:
        yield from walk_type(part)


def map_type(type_: Type, change: Callable[[Type], Type]) -> Type:
    """Apply `change` to `type_`, and then to the parts of what it gives."""
    type_ = change(type_)
    parts = [map_type(part, change) for part in type_.parts]
    return type_ if all(map(operator.is_, parts, type_.parts)) else type_.with_parts(parts)
