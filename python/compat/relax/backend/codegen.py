"""RunCodegen, and the code generators `relax.ext.NAME` that stand for Baton's back ends.

A back end compiles a region of the dialect, so its work waits for `relax.build`. Until then, the
module keeps the wrappers in an attribute.
"""

import itertools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from baton.errors import BackendError
from baton.expr.module import IRModule
from baton.expr.nodes import GlobalVar
from baton.offload.registry import GENERATED, find_backend, has_backend
from baton.passes.host.callbacks import CALLBACKS
from baton.relax.analysis import post_order
from baton.relax.block_builder import relax_functions
from baton.relax.expr import Call, Constant, ExternFunc, Function, Node, Tuple, VarBinding
from baton.relax.operators import CALL_DPS_PACKED
from baton.relax.rewriting import Rewriter, map_functions

EXTERNAL_FUNCTIONS = "external_functions"
"""The module's attribute that holds the wrappers, in the order of their symbols."""

_serials = itertools.count()


class BackendModule(Node):
    """What the generator of one of Baton's back ends gives."""

    _fields = ("backend",)

    def __init__(self, backend: str) -> None:
        self.backend = backend

    def __repr__(self) -> str:
        return f"BackendModule({self.backend!r})"


def code_generator(backend: str) -> Callable[..., Any] | None:
    """The generator for one of Baton's back ends. A GPU's needs its library only to run."""
    if not has_backend(backend):
        return None
    if find_backend(backend).device == "cpu" and not find_backend(backend).is_installed():
        return None
    return lambda functions, options, constant_names: [BackendModule(backend)]


def run_codegen(mod: IRModule, target_options: Mapping[str, Any]) -> IRModule:
    wrappers = {
        name: function.with_attr("global_symbol", function.attrs.get("global_symbol", name))
        for name, function in relax_functions(mod).items()
        if "Codegen" in function.attrs
    }
    modules, compiled = list(mod.attrs.get("external_mods", ())), list[Function]()
    for backend in dict.fromkeys(each.attrs["Codegen"] for each in wrappers.values()):
        own = [each for each in wrappers.values() if each.attrs["Codegen"] == backend]
        generate = CALLBACKS.get(f"relax.ext.{backend}") or code_generator(backend)
        if generate is None:
            raise BackendError(f"there is no code generator relax.ext.{backend}")
        given = list(generate(own, target_options.get(backend, {}), _constant_names(own)) or ())
        modules += given
        is_built_in = any(isinstance(each, BackendModule) for each in given)
        compiled += own if is_built_in else _served_by(given, own, backend)

    class Calling(Rewriter):
        def value(self, binding: VarBinding, value: Any) -> Any:
            callee = value.op if isinstance(value, Call) else None
            if not isinstance(callee, GlobalVar) or callee.name_hint not in wrappers:
                return value
            symbol = ExternFunc(wrappers[callee.name_hint].attrs["global_symbol"])
            return Call(
                CALL_DPS_PACKED, [symbol, Tuple(value.args)], None, [binding.var.struct_info]
            )

    mod = map_functions(mod, lambda builder, _, function: Calling(builder).function(function))
    for name in wrappers:
        del mod[name]
    compiled += mod.attrs.get(EXTERNAL_FUNCTIONS, ())
    compiled.sort(key=lambda each: each.attrs["global_symbol"])
    added = {"external_mods": modules, EXTERNAL_FUNCTIONS: compiled}
    return mod.with_attrs(added) if wrappers else mod


def _constant_names(functions: Sequence[Function]) -> dict[Constant, str]:
    names: dict[Constant, str] = {}
    for function in functions:
        for each in post_order(function):
            if isinstance(each, Constant):
                names.setdefault(each, f"{function.attrs['global_symbol']}_const_{len(names)}")
    return names


def _served_by(modules: Sequence[Any], functions: Sequence[Function], backend: str) -> list[Any]:
    """The wrappers, each assigned to a new Relay generator that gives the user's module for it."""
    if len(modules) not in (1, len(functions)):
        wanted = f"one module, or one for each of its {len(functions)} functions"
        raise BackendError(f"relax.ext.{backend} must give {wanted}, not {len(modules)}")
    served = []
    for function, module in zip(functions, itertools.cycle(modules)):
        name = f"{backend}.{next(_serials)}"
        CALLBACKS[f"{GENERATED}.{name}"] = lambda _, module=module: module
        served.append(function.with_attr("Codegen", name))
        weakref.finalize(served[-1], CALLBACKS.pop, f"{GENERATED}.{name}")
    return served
