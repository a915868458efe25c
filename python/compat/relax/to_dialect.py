"""Writes Relax in the relay dialect.

A function that nothing calls names its sizes, so that its extents are formulas, as an imported
model's are. Any other is written once for each list of types that it is called with.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from mlir import ir
from mlir.dialects import func

from baton import tir
from baton.errors import ModelError, UnsupportedError
from baton.expr.foreign import RELAX_MODULE
from baton.expr.module import IRModule
from baton.expr.origins import attrs_to_dialect
from baton.ir.extents import Analysis, analysing
from baton.ir.module import ENTRY, building, describe_failure, finish_function, start_function
from baton.ir.sizes import Sizes, name_axes
from baton.passes import run_pipeline
from baton.relax import expr as e
from baton.relax import marks
from baton.relax import struct_info as s
from baton.relax.analysis import all_global_vars
from baton.relax.backend.codegen import EXTERNAL_FUNCTIONS
from baton.relax.block_builder import checked_functions
from baton.relax.body_writer import BodyWriter
from baton.relax.dialect_types import has_type, stored_shape, type_of
from baton.relax.names import Names
from baton.relax.storage import to_data
from baton.relax.symbols import Symbols
from baton.relax.transform.dead_code import reached


def entry_to_dialect(
    functions: Mapping[str, e.Function],
    attrs: Mapping[str, Any],
    entry: str,
    params: Sequence[s.StructInfo] | None = None,
) -> ir.Module:
    """One function as `main`, with all that it calls. `params` may say more of its parameters."""
    with building() as module:
        writer = _ModuleWriter(
            module, {x: functions[x] for x in reached(functions, [entry])}, attrs
        )
        writer.write_root(entry, ENTRY, params)
    # Upstream's pass also erases what the operators' rules have built and then not used.
    run_pipeline(_verified(module), "cse")
    return module


def module_to_dialect(
    functions: Mapping[str, Any], attrs: Mapping[str, Any], context: ir.Context | None
) -> ir.Module:
    """All of the functions, with the marks from which `from_dialect` restores them."""
    normal = checked_functions(IRModule(functions))
    with building(context) as module:
        writer = _ModuleWriter(module, normal, attrs, marks={})
        kept = {key: value for key, value in attrs.items() if key != EXTERNAL_FUNCTIONS}
        marks.set_mark(module.operation, RELAX_MODULE, to_data(kept, Names()))
        for name in sorted(normal, key=lambda name: name in writer.called):
            writer.write_root(name, name)
        for symbol in writer.external:
            writer.external_function(symbol)
        assert writer.marks is not None
        for function in module.body:
            marks.apply_marks(function.entry_block, writer.marks)
        marks.erase_marks(writer.marks)
    return _verified(module)


e.SERVICES["to_dialect"] = module_to_dialect


def _verified(module: ir.Module) -> ir.Module:
    try:
        module.operation.verify()
    except ir.MLIRError as error:
        raise ModelError(f"the program is ill-formed: {describe_failure(error)}") from None
    return module


def _leaves(info: Any) -> list[Any]:
    is_tuple = isinstance(info, s.TupleStructInfo)
    return [leaf for each in info.fields for leaf in _leaves(each)] if is_tuple else [info]


def _sizes(params: Sequence[e.Var], infos: Sequence[Any]) -> Sizes | None:
    """Names for the open axes, alike only where a symbol is. None if a parameter is a function."""
    names, pairs = Names(), zip(params, infos, strict=True)
    leaves = [(names.new(x.name_hint), leaf) for x, info in pairs for leaf in _leaves(info)]
    if any(isinstance(leaf, s.FuncStructInfo) for _, leaf in leaves):
        return None
    shapes = [
        [names(n) if isinstance(n, tir.Var) else n for n in stored_shape(x)] for _, x in leaves
    ]
    return name_axes(shapes, [owner for owner, _ in leaves])


class _ModuleWriter:
    """Writes the functions of a module. If `marks` is a dict, it fills that for `apply_marks`."""

    def __init__(
        self,
        module: ir.Module,
        functions: Mapping[str, e.Function],
        attrs: Mapping[str, Any],
        marks: dict[ir.Operation, marks.Mark] | None = None,
    ) -> None:
        self._module, self._functions, self.marks = module, functions, marks
        self.external = {x.attrs["global_symbol"]: x for x in attrs.get(EXTERNAL_FUNCTIONS, ())}
        self._callees = {x: [g.name_hint for g in all_global_vars(f)] for x, f in functions.items()}
        self.called = {name for names in self._callees.values() for name in names}
        self._instances: dict[Any, tuple[str, ir.FunctionType]] = {}
        self._taken: set[str] = set()
        self._root: tuple[str, str] | None = None

    def write_root(self, name: str, symbol: str, params: Sequence[Any] | None = None) -> None:
        """Writes a function by its own parameters, unless a call has had it written already."""
        if any(key[0] == name for key in self._instances):
            return
        function, self._root = self._functions[name], (name, symbol)
        infos = params or [each.struct_info for each in function.params]
        if name in self.called:
            self.instance(name, [type_of(each) for each in infos])
            return
        types = [type_of(each) for each in infos]
        self._write(name, function, types, _sizes(function.params, infos))

    def instance(self, name: str, types: Sequence[ir.Type] | None) -> tuple[str, ir.FunctionType]:
        """The symbol and the type of a global function, for such arguments or for its own."""
        function = self._functions[name]
        is_recursive = name in reached(self._functions, self._callees[name])
        if is_recursive or types is None:
            types = [type_of(each.struct_info) for each in function.params]
        if (name, *types) not in self._instances:
            self._write(name, function, types, is_recursive=is_recursive)
        return self._instances[name, *types]

    def external_function(self, symbol: str) -> tuple[str, ir.FunctionType]:
        if (function := self.external.get(symbol)) is None:
            raise UnsupportedError(f"{symbol!r} is not a function that RunCodegen has compiled")
        infos = [each.struct_info for each in function.params]
        if e.symbols_in(infos) or not all(map(has_type, infos)):
            raise UnsupportedError(f"{symbol} is offloaded, so its shapes must be fixed")
        types = [type_of(each) for each in infos]
        if (symbol, *types) not in self._instances:
            attrs = {"Compiler": function.attrs["Codegen"], "Primitive": 1, "global_symbol": symbol}
            written = self._write(symbol, function, types)
            for key, value in attrs_to_dialect(attrs).items():
                written.attributes[key] = value
        return self._instances[symbol, *types]

    def _write(
        self,
        name: str,
        function: e.Function,
        types: Sequence[ir.Type],
        sizes: Sizes | None = None,
        is_recursive: bool = False,
    ) -> func.FuncOp:
        is_root = (
            self._root is not None and self._root[0] == name and self._root[1] not in self._taken
        )
        symbol = self._root[1] if self._root and is_root else self._new_symbol(name)
        self._taken.add(symbol)
        with ir.InsertionPoint(self._module.body):
            op = start_function(symbol, [*zip(_input_names(function), types, strict=True)])
        if is_recursive:
            declared = ir.FunctionType.get(types, [type_of(function.ret_struct_info)])
            self._instances[name, *types] = symbol, declared
        if sizes:
            # Extents that are equal have one symbol, so a broadcast must assume nothing of others.
            sizes.may_guard = sizes.is_general = True
        with ir.InsertionPoint(op.entry_block), analysing((op, Analysis(op, sizes))):
            writer = BodyWriter(self, Names())
            result = writer.body(function, op.arguments, Symbols(), fits_declared=is_recursive)
            writer.describe(op.operation, name, function)
        finish_function(op, [("output", result)])
        if sizes and sizes.symbols:
            sizes.store(op)
        if not is_root or (name in self.called and symbol != ENTRY):
            op.attributes["sym_visibility"] = ir.StringAttr.get("private")
        self._instances[name, *types] = symbol, op.type
        return op

    def _new_symbol(self, name: str) -> str:
        while name in self._taken or (self._root and name == self._root[1]):
            name += "_"
        return name


def _input_names(function: e.Function) -> list[str]:
    """The parameters' names, made distinct, since a compiled model takes its inputs by name."""
    names: list[str] = []
    for param in function.params:
        name = param.name_hint
        while name in names:
            name += "_"
        names.append(name)
    return names
