"""Lists what users may rely on, a line for each. Run as a module, it stores the list."""

import argparse
import enum
import importlib
import inspect
from pathlib import Path

from baton.aliases import HOMES
from baton.cli.main import make_parser
from baton.ir.dialect import SCHEMAS
from baton.passes import PASSES

STORED = Path(__file__).parents[1] / "project/public_names.txt"

# These carry TVM's or ONNX Runtime's names, and all that they export is promised.
MODULES = """
    runtime onnx_backend ir transform instrument target nd parser error testing tir te
    relay relay.analysis relay.backend relay.build_module relay.dataflow_pattern relay.frontend
    relay.nn relay.annotation relay.op relay.op.contrib relay.op.contrib.cudnn
    relay.op.contrib.dnnl relay.op.contrib.tensorrt relay.quantize relay.testing relay.transform
    relay.adt relay.image relay.loops relay.prelude relay.qnn relay.vision relay.vm
    runtime.container runtime.vm topi.utils
    relax relax.analysis relax.backend.contrib.cudnn relax.backend.contrib.dnnl relax.dpl relax.op
    relax.op.image relax.op.nn relax.testing relax.transform
    script script.ir script.relax script.tir
    contrib.graph_executor contrib.relay_viz contrib.utils
    autotvm autotvm.callback autotvm.measure autotvm.record autotvm.task autotvm.tuner
""".split()  # noqa: SIM905

# So are these submodules, as attributes of their packages.
SUBMODULES = {
    "autotvm": "callback env measure record task tuner",
    "autotvm.task": "dispatcher space task topi_integration",
    "autotvm.tuner": "callback",
}

# Of Baton's own modules and classes, only what the manual and the examples show is promised.
SHOWN = {
    "errors": "ArtifactError BackendError BatonError DeviceError InputError ModelError "
    "UnsupportedError",
    "frontend.onnx": "OnnxModel",
    "ir.dialect": "Node build build_if build_while constant_value dtype_of ops producer shape_of "
    "users",
    "ir.interpreter": "interpret",
    "ir.patterns": "dominates is_constant is_op is_tuple is_tuple_get_item match wildcard",
    "offload": "Backend CompiledRegion Operation Region Tensor register_backend view",
    "passes": "Rewriter collect_statistics register_pass run_pipeline",
    "passes.host.callbacks": "register_callback",
    "tools.check": "MismatchError PassCheckInstrument",
    "tools.timing": "time_runs",
}
SHOWN_MEMBERS = {
    "baton.frontend.onnx.OnnxModel": "load to_module",
    "baton.ir.dialect.Node": "attrs name operands result spec",
    "baton.passes.Rewriter": "at count erase nodes replace set_operand",
}

# Attributes that Baton's modules share with each other, and that users should leave alone.
INTERNAL = """
    answering_types edited_as_mlir typed with_function children rebuild with_children hook is_closed
    is_overridden schema set_default_attr key parts with_parts of from_json accepts can_compile
    compiler_text best_rows check_target add_kernel kernels tracer wants default_index at_random
    best_points is_new learn proposals shuffled loops walk is_empty FilePath append_rows rows_of
    check_protocol to_record to_row copy_of candidate reference best_config code_for definitions
    definition exists constructor call classes field_values structure block finish new_variable
    open_bindings operand scope share shared_variable take_block model_of param_names is_public
    module_text module_to_dialect with_body bodies variables with_patterns symbols text
    text_and_symbols
""".split()  # noqa: SIM905


def _is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] == "baton"


def _default(value):
    if isinstance(value, enum.Enum):
        return value.name
    is_plain = value is None or isinstance(value, bool | int | float | str | tuple | list | dict)
    return repr(value) if is_plain else "..."


def _signature(function):
    """Without annotations, which no caller depends on."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return ""

    class Text(str):
        __repr__ = str.__str__

    bare = [
        each.replace(
            annotation=each.empty,
            default=each.empty if each.default is each.empty else Text(_default(each.default)),
        )
        for each in parameters
    ]
    return str(inspect.Signature(bare))


def _members(name, cls, seen):
    """What a listed base class has is not repeated."""
    bases = [base for base in cls.__mro__ if _is_ours(base)]
    yield from (f"{name} is a {seen[base]}" for base in cls.__bases__ if base in seen)
    inherited = {member for base in bases[1:] if base in seen for member in dir(base)}
    names = {n for base in bases for n in (*vars(base), *inspect.get_annotations(base))}
    if name in SHOWN_MEMBERS:
        names = set(SHOWN_MEMBERS[name].split())
    for member in names - inherited:
        if not member.startswith("_") and member not in INTERNAL:
            value = getattr(cls, member, None)
            yield f"{name}.{member}{_signature(value) if callable(value) else ''}"


def _exported(module):
    if "__all__" in vars(module):
        return module.__all__
    if module.__name__ in HOMES:
        return [name for name in module.__all__ if not inspect.ismodule(getattr(module, name))]
    values = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    # A module that defines names imports others only to use them.
    ours = [name for name, value in values.items() if _is_ours(value)]
    defined = [name for name in ours if values[name].__module__ == module.__name__]
    return defined if defined and not hasattr(module, "__path__") else ours


def python_names():
    baton, seen = importlib.import_module("baton"), {}
    modules = {"baton": [*baton.__all__, "Model", *" ".join(HOMES["baton"].values()).split()]}
    for name in (f"baton.{each}" for each in MODULES):
        modules[name] = _exported(_resolve(name))
    for name, submodules in SUBMODULES.items():
        modules[f"baton.{name}"] += submodules.split()
    modules |= {f"baton.{name}": shown.split() for name, shown in SHOWN.items()}
    modules["baton.runtime"].append("__version__")
    for module, names in modules.items():
        for name in (f"{module}.{each}" for each in sorted({*names} - {*INTERNAL})):
            value = _resolve(name)
            if not callable(value):
                yield name
            elif value in seen:
                yield f"{name} = {seen[value]}"
            else:
                seen[value] = name
                yield name + _signature(value)
    for value, name in seen.items():
        if inspect.isclass(value):
            yield from _members(name, value, seen)


def _resolve(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        parent, _, last = name.rpartition(".")
        return getattr(_resolve(parent), last)


def command_flags():
    (commands,) = (x for x in make_parser()._actions if isinstance(x, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        flags = (action.option_strings or [action.dest.upper()] for action in parser._actions)
        yield " ".join(["baton", name, *sorted(flag for each in flags for flag in each)])


def pass_options():
    for name, definition in PASSES.items():
        if _is_ours(definition.function):
            options = (f"{key}={value}" for key, value in definition.default_options.items())
            yield f"pass {name}{{{' '.join(options)}}}"


def op_syntax():
    for name, op in SCHEMAS.items():
        operands = ", ".join(each.name + "..." * each.variadic for each in op.operands)
        attributes = ", ".join(
            key if each.required else f"{key}={each.default}" for key, each in op.attributes.items()
        )
        yield f"op relay.{name}({operands}) {{{attributes}}}"


def public_names():
    return sorted({*python_names(), *command_flags(), *pass_options(), *op_syntax()})


if __name__ == "__main__":
    STORED.write_text("".join(f"{line}\n" for line in public_names()))
