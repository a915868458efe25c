"""`IRModule`: functions and data types, held as expressions or in the dialect."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast, overload

from mlir import ir

from baton.errors import ModelError, UnsupportedError
from baton.expr import foreign
from baton.expr.data_types import Definitions, TypeData
from baton.expr.foreign import ForeignFunction
from baton.expr.from_dialect import module_from_dialect
from baton.expr.inference import infer_functions, infer_types
from baton.expr.nodes import Constructor, Expr, Function, GlobalVar, types_on_demand
from baton.expr.origins import Origins
from baton.expr.printer import astext
from baton.expr.to_dialect import module_to_dialect
from baton.expr.types import GlobalTypeVar
from baton.expr.values import Array, DictAttrs
from baton.expr.variables import free_vars
from baton.ir.module import ENTRY, parse_module

type Key = str | GlobalVar

STANDARD_FILES: dict[str, Callable[[IRModule], None]] = {}
"""What adds each file of the standard library to a module. The library fills this in."""


class _Map[K, V](dict[K, V]):
    def items(self) -> Any:
        """A list, as TVM's maps give."""
        return list(super().items())


class IRModule:
    def __init__(
        self,
        functions: Mapping[Any, Function] | None = None,
        type_definitions: Mapping[Any, Any] | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        self.attrs = DictAttrs(attrs)
        self._globals: dict[str, GlobalVar] = {}
        self._expressions: dict[str, Function] = {}
        self._data_types: Definitions = {}
        self._is_typed = False
        # After a pass on the dialect, this is the program until its functions are read.
        self._dialect: tuple[ir.Module, Origins] | None = None
        self.update(type_definitions or {})
        self.update(functions or {})

    @staticmethod
    def from_expr(
        expr: Expr,
        functions: Mapping[Any, Function] | None = None,
        type_defs: Mapping[Any, Any] | None = None,
    ) -> IRModule:
        """A module whose `main` is `expr`, or a function of its free variables."""
        if not isinstance(expr, Expr | ForeignFunction):
            raise TypeError(f"expected a Relay expression, but found {type(expr).__name__}")
        is_function = isinstance(expr, Function | ForeignFunction)
        main: Any = expr if is_function else Function(free_vars(expr), expr)
        module = IRModule(functions, type_defs)
        module[main.attrs.get("global_symbol", ENTRY)] = main
        return module

    @staticmethod
    def from_mlir(
        source: ir.Module | ir.Operation | str, origins: Origins | None = None
    ) -> IRModule:
        """The typed view of a module of the relay dialect, or of its text.

        It is in Relax if the module was written from Relax, unless there are `origins`.
        """
        source = parse_module(source) if isinstance(source, str) else source
        if origins is None and foreign.RELAX_MODULE in source.operation.attributes:
            return foreign.from_relax_marks(source)
        module = IRModule()
        module._read(source, origins)
        return module

    def to_mlir(
        self, context: ir.Context | None = None, origins: Origins | None = None
    ) -> ir.Module:
        """A new module of the relay dialect. Types are inferred if they are missing."""
        if other := self._foreign:
            return other.module_to_dialect(self._functions, self.attrs, context)
        typed = self.typed()
        return module_to_dialect(typed._functions, typed.definitions, self.attrs, context, origins)

    def _read(self, source: ir.Module | ir.Operation, origins: Origins | None) -> None:
        self._globals, self._expressions, self._data_types, attrs = module_from_dialect(
            source, self._globals, self._data_types, origins
        )
        self.attrs = DictAttrs({**self.attrs, **attrs})
        self._is_typed = True

    def _leave_dialect(self) -> None:
        if self._dialect:
            self._read(*self._dialect)
            self._dialect = None

    @property
    def _functions(self) -> dict[str, Function]:
        self._leave_dialect()
        return self._expressions

    @property
    def definitions(self) -> Definitions:
        """The data types, by name."""
        self._leave_dialect()
        return self._data_types

    @property
    def _foreign(self) -> ForeignFunction | None:
        """One of the functions, if they are of another language than Relay."""
        first = None if self._dialect else next(iter(self._expressions.values()), None)
        return first if isinstance(first, ForeignFunction) else None

    def edited_as_mlir(self, edit: Callable[[ir.Module], None], consume: bool = False) -> IRModule:
        """A module like this one, but that `edit` has changed its form in the dialect.

        With `consume` this module must not be used again, which saves converting it twice.
        """
        if consume and self._dialect:
            dialect, self._dialect = self._dialect, None
        else:
            origins = Origins()
            dialect = self.to_mlir(origins=origins), origins
        edit(dialect[0])
        result = IRModule(attrs=self.attrs)
        result._globals, result._dialect, result._is_typed = dict(self._globals), dialect, True
        result._data_types = dict(self._data_types)
        return result

    def typed(self, consume: bool = False) -> IRModule:
        """A copy with types throughout. With `consume`, it may be this module."""
        if self._foreign:
            raise UnsupportedError("this takes a Relay module; for Relax, see baton.relax")
        if self._is_typed and consume:
            return self
        result = self.clone()
        if not self._is_typed:
            found = infer_functions(self._functions, self.definitions)
            (result._expressions, result._data_types), result._is_typed = found, True
            for name, function in result._expressions.items():
                result._globals[name]._checked_type_ = function.checked_type
        return result

    @contextmanager
    def answering_types(self) -> Iterator[None]:
        """In this block, reading the type of one of the module's untyped nodes infers it."""
        table = functools.cache(lambda: infer_types(self._functions))
        token = types_on_demand.set(lambda node: table().get(node))
        try:
            yield
        finally:
            types_on_demand.reset(token)

    def clone(self) -> IRModule:
        """A module with the same functions, which can be changed without changing this one."""
        functions = dict(self._functions)
        result = IRModule(attrs=self.attrs)
        result._globals, result._expressions = dict(self._globals), functions
        result._data_types, result._is_typed = dict(self.definitions), self._is_typed
        return result

    __copy__ = clone

    def __deepcopy__(self, memo: object) -> IRModule:
        return self.clone()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.clone())  # A clone holds expressions, which unlike MLIR can be pickled.

    def with_function(self, key: Key, function: Function) -> IRModule:
        result = self.clone()
        result[key] = function
        return result

    def with_attr(self, attr_key: str, attr_value: Any) -> IRModule:
        return self.with_attrs({attr_key: attr_value})

    def with_attrs(self, attr_map: Mapping[str, Any]) -> IRModule:
        result = self.clone()
        result.attrs = DictAttrs({**self.attrs, **attr_map})
        return result

    def without_attr(self, attr_key: str) -> IRModule:
        result = self.clone()
        result.attrs = DictAttrs({key: x for key, x in self.attrs.items() if key != attr_key})
        return result

    def get_attr(self, attr_key: str) -> Any:
        return self.attrs.get(attr_key)

    @property
    def functions(self) -> dict[GlobalVar, Function]:
        return _Map({self._globals[name]: self[name] for name in self._functions})

    @property
    def entry_func(self) -> GlobalVar:
        """The GlobalVar `main`, which can be given its function later."""
        self._leave_dialect()
        return self._globals.setdefault(ENTRY, GlobalVar(ENTRY))

    def functions_items(self) -> list[tuple[GlobalVar, Function]]:
        return [(key, self[key]) for key in self.get_global_vars()]

    @property
    def type_definitions(self) -> dict[GlobalTypeVar, TypeData]:
        return _Map({each.header: each for each in self.definitions.values()})

    def get_global_type_var(self, name: str) -> GlobalTypeVar:
        if name not in self.definitions:
            known = ", ".join(sorted(self.definitions)) or "none"
            raise MissingDefinitionError(f"the module has no data type {name}; it has {known}")
        return self.definitions[name].header

    def get_global_type_vars(self) -> Array:
        return Array(each.header for each in self.definitions.values())

    def get_type(self, name: str) -> tuple[Any, ...]:
        """A data type's GlobalTypeVar, followed by its constructors."""
        return self.get_global_type_var(name), *self.definitions[name].constructors

    def get_constructor(self, tag: int) -> Constructor:
        found = [x for each in self.definitions.values() for x in each.constructors if x.tag == tag]
        if not found:
            raise MissingDefinitionError(f"the module has no constructor with the tag {tag}")
        if len(found) > 1:
            raise ModelError(f"{found[0].name_hint} and {found[1].name_hint} share the tag {tag}")
        return found[0]

    def import_from_std(self, file_name: str) -> None:
        """Add the definitions of `prelude.rly` or `nat.rly`."""
        if file_name not in STANDARD_FILES:
            known = " and ".join(STANDARD_FILES)
            raise UnsupportedError(f"the standard library has {known}, not {file_name!r}")
        STANDARD_FILES[file_name](self)

    def get_global_var(self, name: str) -> GlobalVar:
        if name not in self._functions:
            known = ", ".join(f"@{each}" for each in sorted(self._functions)) or "none"
            raise MissingDefinitionError(f"the module has no function @{name}; it has {known}")
        return self._globals[name]

    def get_global_vars(self) -> Array:
        return Array(self._globals[name] for name in sorted(self._functions))

    def update(self, other: IRModule | Mapping[Any, Any]) -> None:
        if isinstance(other, IRModule):
            self.update(other.type_definitions)
            other = other.functions
        for key, value in other.items():
            self[key] = value

    def update_func(self, var: GlobalVar, func: Function) -> None:
        self[var] = func

    @overload
    def __getitem__(self, key: Key) -> Function: ...

    @overload
    def __getitem__(self, key: GlobalTypeVar) -> TypeData: ...

    def __getitem__(self, key: Key | GlobalTypeVar) -> Function | TypeData:
        if isinstance(key, GlobalTypeVar):
            return self.definitions[self.get_global_type_var(key.name_hint).name_hint]
        name = self.get_global_var(_name(key)).name_hint
        function = self._functions[name]
        if isinstance(function, Function) and function._checked_type_ is None:
            function._home = self, name
        return function

    def __setitem__(self, key: Key | GlobalTypeVar, value: Any) -> None:
        if isinstance(key, GlobalTypeVar) or isinstance(value, TypeData):
            self._define(key if isinstance(key, str) else key.name_hint, value)
        else:
            self._set_function(key, value)

    def _define(self, name: str, definition: Any) -> None:
        if not isinstance(definition, TypeData):
            raise TypeError(f"{name} must be a relay.TypeData, not {type(definition).__name__}")
        if definition.header.name_hint != name:
            raise ModelError(f"the definition given for {name} is that of {definition.header}")
        definition.register()
        if self.definitions.get(name) is not definition:
            self.definitions[name], self._is_typed = definition, False

    def _set_function(self, key: Key, function: Any) -> None:
        name = _name(key)
        if not isinstance(function, Function | ForeignFunction):
            raise TypeError(f"@{name} must be a relay.Function, not {type(function).__name__}")
        if self._functions.get(name) is function:
            return
        if self._functions and bool(self._foreign) != isinstance(function, ForeignFunction):
            raise ModelError(f"@{name} would mix Relay and Relax in one module")
        if isinstance(function, Function) and (free := free_vars(function)):
            listed = ", ".join(f"%{each.name_hint}" for each in free)
            raise ModelError(f"@{name} has free variables: {listed}")
        self._globals.setdefault(name, key if isinstance(key, GlobalVar) else GlobalVar(name))
        self._functions[name] = cast(Function, function)
        if isinstance(function, ForeignFunction):
            self._globals[name]._checked_type_ = function.struct_info
        self._is_typed = False

    def __delitem__(self, key: Key) -> None:
        name = self.get_global_var(_name(key)).name_hint
        del self._functions[name], self._globals[name]
        self._is_typed = False

    def __contains__(self, key: Key | GlobalTypeVar) -> bool:
        if isinstance(key, GlobalTypeVar):
            return key.name_hint in self.definitions
        return _name(key) in self._functions

    def same_as(self, other: object) -> bool:
        return self is other

    def astext(
        self, show_meta_data: bool = True, annotate: Callable[[Expr], str] | None = None
    ) -> str:
        return self.script() if self._foreign else astext(self, show_meta_data, annotate)

    def script(self, **_options: Any) -> str:
        """The module as its language's text. TVM's options for the style change nothing."""
        if other := self._foreign:
            return other.module_text(self._functions, self.attrs)
        return astext(self, is_bare=True)

    def show(self, *_style: Any, **options: Any) -> None:
        print(self.script(**options))

    __repr__ = script


class MissingDefinitionError(ModelError, ValueError):
    """A module has no function or data type of that name."""


def _name(key: Key) -> str:
    if not isinstance(key, str | GlobalVar):
        raise TypeError(f"a module's keys are names or GlobalVars, not {type(key).__name__}")
    return key if isinstance(key, str) else key.name_hint
