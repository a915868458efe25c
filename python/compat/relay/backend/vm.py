"""Compiles modules for the virtual machine."""

from collections.abc import Mapping
from typing import Any

from baton.errors import OptionError
from baton.expr.module import IRModule
from baton.ir.module import ENTRY
from baton.passes.language.remove_unused_functions import remove_unused_functions
from baton.relay.backend.programs import compile_functions, compile_main
from baton.relay.build_module import as_module, as_target, build, optimize, with_params
from baton.runtime import Model
from baton.runtime.vm import Executable, Library, Signature

__all__ = ["VMCompiler", "compile"]

type Params = Mapping[str, Any]


def compile(
    mod: IRModule, target: Any = None, target_host: Any = None, params: Params | None = None
) -> Executable:
    """Binds `params`, and compiles `main` with all that it reaches.

    Another global function gets an entry of its own when it is first invoked, or saved.
    """
    target = as_target(target)
    mod = remove_unused_functions(with_params(as_module(mod), params)).typed()

    def build_model(program: IRModule) -> Model:
        return build(program, target).model

    signatures = {
        key.name_hint: Signature([x.name_hint for x in function.params], function.checked_type)
        for key, function in mod.functions_items()
        # What belongs to another compiler is a kernel.
        if "Compiler" not in function.attrs or key.name_hint == ENTRY
    }
    programs = {ENTRY: compile_main(mod, build_model)}
    return Executable(
        Library(
            signatures,
            mod.definitions,
            programs,
            lambda names: compile_functions(mod, names, build_model),
        )
    )


class VMCompiler:
    """`compile` in steps."""

    def __init__(self) -> None:
        self._params: dict[str, Any] = {}
        self._executable: Executable | None = None

    def set_params(self, params: Params) -> None:
        self._params |= params

    def get_params(self) -> dict[str, Any]:
        """Empty, since the weights are in the library."""
        return {}

    def lower(self, mod: IRModule, target: Any = None, target_host: Any = None) -> None:
        """Does all of the compiling, under the current `PassContext`."""
        self._executable = compile(mod, target, target_host, self._params)

    def codegen(self) -> None:
        """Checks that `lower` has generated the code."""
        self.get_exec()

    def get_exec(self) -> Executable:
        if self._executable is None:
            raise OptionError("there is no module yet; call lower first")
        return self._executable

    def optimize(
        self,
        mod: IRModule,
        target: Any = None,
        target_host: Any = None,
        params: Params | None = None,
    ) -> tuple[IRModule, dict[str, Any]]:
        """As `relay.optimize`, with the parameters of `set_params` too."""
        self.set_params(params or {})
        return optimize(mod, target, self._params)
