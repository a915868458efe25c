"""Whole programs: parsing and writing them, and their entry function's names."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mlir import ir
from mlir.dialects import func

from baton.errors import ModelError
from baton.ir.native import native
from baton.support.files import write_atomically

ENTRY = "main"
NAME_ATTRIBUTE = "relay.name"
"""On an argument or a result of the entry function: what users call it."""
AXES_ATTRIBUTE = "relay.axes"
"""On a tensor argument: what users call each axis, or "" for one that has no name."""
COMPILER_ATTRIBUTE = "relay.Compiler"
"""On a function or a fused group: the external back end that it belongs to."""

_SYMBOL_KEYS = {"func.call": "callee", "func.constant": "value"}


def new_context() -> ir.Context:
    context = ir.Context()
    context.enable_multithreading(False)
    context.load_all_available_dialects()
    return context


@contextmanager
def building(context: ir.Context | None = None) -> Iterator[ir.Module]:
    """A new module, with its context and its body as the current ones."""
    with context or new_context(), ir.Location.unknown():
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            yield module


def describe_failure(error: ir.MLIRError) -> str:
    """The diagnostics in `error`, one to a line, each with its place if it has one."""
    lines = []
    for diagnostic in error.error_diagnostics:
        place = describe_location(diagnostic.location)
        lines.append(f"{place}: {diagnostic.message}" if place else diagnostic.message)
    return "\n".join(lines) or error.message


def describe_location(location: ir.Location) -> str:
    """The source nodes in `location`, or else its file, line and column."""
    if names := native.location_names(location):
        return "node " + ", ".join(map(repr, dict.fromkeys(names)))
    # The parser puts the module that it wraps round a file's functions at line 0.
    return native.file_position(location).replace("line 0, column 0", "")


def parse_module(source: str | bytes, context: ir.Context | None = None) -> ir.Module:
    try:
        return ir.Module.parse(source, context or new_context())
    except ir.MLIRError as error:
        raise ModelError(describe_failure(error)) from None


def write_module(module: ir.Module, path: Path) -> None:
    """Write bytecode if the suffix is `.mlirbc`, and otherwise text. Both keep locations."""
    with write_atomically(path) as file:
        if path.suffix.lower() == ".mlirbc":
            module.operation.write_bytecode(file)
        else:
            module.operation.print(file=file, binary=True, enable_debug_info=True)


def to_bytecode(module: ir.Module) -> bytes:
    buffer = io.BytesIO()
    module.operation.write_bytecode(buffer)
    return buffer.getvalue()


def clone_module(module: ir.Module) -> ir.Module:
    """A copy in a context of its own, so that it shares no weights with `module`."""
    return parse_module(to_bytecode(module))


def functions(root: ir.Module | ir.Operation) -> list[func.FuncOp]:
    """The functions with a body in `root`, or `root` if it is one."""
    op = root.operation
    found = [op] if op.name == "func.func" else native.find_ops(op, "func.func", ["func.func"])
    return [each.opview for each in found if len(each.regions[0].blocks)]


def entry_function(root: ir.Module | ir.Operation) -> func.FuncOp:
    """The function called `main`, or else the only public one."""
    found = functions(root)
    named = [each for each in found if each.name.value == ENTRY]
    public = named or [each for each in found if "sym_visibility" not in each.attributes]
    if len(public) != 1:
        raise ModelError(f"expected a function @{ENTRY}, or else just one public function")
    return public[0]


def rename_function(module: ir.Operation, function: func.FuncOp, name: str) -> None:
    """A function that has this name already gives it up, and gets an underscore after it."""
    found = native.find_ops(module, "func.func", ["func.func"])
    holders = {each.opview.name.value: each.opview for each in found}
    if function.name.value != name and name in holders:
        rename_function(module, holders[name], name + "_")
    ir.SymbolTable.replace_all_symbol_uses(function.name.value, name, module)
    ir.SymbolTable.set_symbol_name(function, name)


def referenced_function(op: ir.Operation) -> str | None:
    """The function that a `func.call` or a `func.constant` names. None for any other op."""
    key = _SYMBOL_KEYS.get(op.name)
    return op.attributes[key].value if key else None


def set_signature(
    function: func.FuncOp, inputs: Sequence[ir.Type], results: Sequence[ir.Type]
) -> None:
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, results))


def update_signature(function: func.FuncOp) -> None:
    """Gives a function of one block the types of its arguments and of what it returns."""
    returned = native.last_op(function.entry_block).operands
    set_signature(function, [x.type for x in function.arguments], [x.type for x in returned])


def input_names(function: func.FuncOp) -> list[str]:
    return _names(function, "arg_attrs", "input", len(function.type.inputs))


def output_names(function: func.FuncOp) -> list[str]:
    return _names(function, "res_attrs", "output", len(function.type.results))


def axis_names(function: func.FuncOp) -> dict[str, list[str]]:
    """The names of the axes of each input that has any."""
    if "arg_attrs" not in function.attributes:
        return {}
    stored = function.attributes["arg_attrs"]
    return {
        name: [_as_name(each) for each in attrs[AXES_ATTRIBUTE]]
        for name, attrs in zip(input_names(function), stored, strict=False)
        if AXES_ATTRIBUTE in attrs and isinstance(attrs[AXES_ATTRIBUTE], ir.ArrayAttr)
    }


def set_axis_names(function: func.FuncOp, position: int, names: Sequence[str]) -> None:
    """Names the axes of one argument of a function from `start_function`."""
    stored = list(function.attributes["arg_attrs"])
    axes = ir.ArrayAttr.get([ir.StringAttr.get(name) for name in names])
    name = stored[position][NAME_ATTRIBUTE]
    stored[position] = ir.DictAttr.get({NAME_ATTRIBUTE: name, AXES_ATTRIBUTE: axes})
    function.attributes["arg_attrs"] = ir.ArrayAttr.get(stored)


def _names(function: func.FuncOp, key: str, stem: str, count: int) -> list[str]:
    stored = list(function.attributes[key]) if key in function.attributes else [{}] * count
    return [
        _as_name(attrs[NAME_ATTRIBUTE]) if NAME_ATTRIBUTE in attrs else f"{stem}{position}"
        for position, attrs in enumerate(stored)
    ]


def _as_name(attribute: ir.Attribute) -> str:
    with suppress(UnicodeDecodeError):
        if isinstance(attribute, ir.StringAttr):
            return attribute.value
    raise ModelError(f"{NAME_ATTRIBUTE} must be a string in UTF-8, not {attribute}")


def start_function(name: str, inputs: Sequence[tuple[str, ir.Type]]) -> func.FuncOp:
    """A function with these named inputs. Fill its `entry_block`, then `finish_function`."""
    function = func.FuncOp(name, ([type_ for _, type_ in inputs], []))
    function.add_entry_block()
    _set_names(function, "arg_attrs", [name for name, _ in inputs])
    return function


def name_inputs(function: func.FuncOp, names: Sequence[str]) -> None:
    """Names the inputs again, after the entry block has gained arguments since `start_function`."""
    set_signature(function, [argument.type for argument in function.entry_block.arguments], [])
    _set_names(function, "arg_attrs", names)


def finish_function(function: func.FuncOp, outputs: Sequence[tuple[str, ir.Value]]) -> None:
    values = [value for _, value in outputs]
    with ir.InsertionPoint(function.entry_block):
        func.ReturnOp(values)
    set_signature(function, function.type.inputs, [value.type for value in values])
    _set_names(function, "res_attrs", [name for name, _ in outputs])


def _set_names(function: func.FuncOp, key: str, names: Sequence[str]) -> None:
    if names:
        entries = [ir.DictAttr.get({NAME_ATTRIBUTE: ir.StringAttr.get(name)}) for name in names]
        function.attributes[key] = ir.ArrayAttr.get(entries)
