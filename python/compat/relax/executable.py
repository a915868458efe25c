"""`relax.build`: each function of a module as a compiled model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

from mlir import ir

from baton.driver.compiling import compile_with
from baton.driver.contexts import read_contexts
from baton.driver.options import Options
from baton.errors import ArtifactError, InputError, OptionError, UnsupportedError
from baton.expr.module import IRModule
from baton.ir.module import ENTRY, entry_function
from baton.ir.target import Target as CompilerTarget
from baton.relax import struct_info as s
from baton.relax.block_builder import checked_functions
from baton.relax.dialect_types import has_type
from baton.relax.expr import Function, struct_info_of, walk
from baton.relax.names import Names
from baton.relax.pipeline import get_pipeline
from baton.relax.signature import Signature, check_count, completed
from baton.relax.storage import from_data, to_data
from baton.relax.to_dialect import entry_to_dialect
from baton.runtime import Model
from baton.runtime.archive import Archive
from baton.runtime.ndarray import Device
from baton.runtime.random_keys import KEY
from baton.target import Target
from baton.transform import PassContext

_KIND = "relax"


@dataclass(frozen=True)
class CompiledFunction:
    signature: Signature
    model: Model

    def __call__(self, args: Sequence[Any], device: Device) -> Any:
        inputs = dict(zip(self.model.inputs, self.signature.arrays_for(args), strict=True))
        return self.signature.result_of(iter(self.model.run(inputs).values()), device)


class Executable:
    """Compiled functions by name. Those in `sources` are compiled when they are first called."""

    def __init__(
        self,
        compiled: Mapping[str, CompiledFunction],
        uses_cuda_graph: bool,
        sources: "_Sources | None" = None,
    ) -> None:
        self._compiled: dict[Any, CompiledFunction] = dict(compiled)
        self._uses_cuda_graph, self._sources = uses_cuda_graph, sources

    @property
    def mod(self) -> "Executable":
        return self

    def param_names(self, name: str) -> Sequence[str]:
        if name in self._compiled:
            return self._compiled[name].signature.param_names
        if self._sources and name in self._sources.functions:
            return [each.name_hint for each in _visible(self._sources.functions[name])]
        known = sorted(self._sources.functions if self._sources else self._compiled)
        raise InputError(f"there is no function {name!r}; there are {', '.join(known)}")

    def model_of(self, name: str = ENTRY) -> Model:
        """A function's compiled model, which can be saved and run without Relax."""
        self.param_names(name)
        if name not in self._compiled:
            raise UnsupportedError(
                f"{name} has no one model: it must be public, with a rank and a dtype for each "
                "parameter"
            )
        return self._compiled[name].model

    def call(self, name: str, args: Sequence[Any], device: Device) -> Any:
        function = self._compiled.get(name) or self._compiled_for(name, args)
        function.model.cuda_graph = self._uses_cuda_graph
        return function(args, device)

    def _compiled_for(self, name: str, args: Sequence[Any]) -> CompiledFunction:
        """The function compiled for these arguments' ranks and dtypes, which it may leave open."""
        check_count(name, self.param_names(name), args)
        assert self._sources
        declared = [each.struct_info for each in _visible(self._sources.functions[name])]
        infos = tuple(map(completed, declared, args))
        if (name, infos) not in self._compiled:
            self._compiled[name, infos] = self._sources.compile(name, infos)
        return self._compiled[name, infos]

    def export_library(self, file_name: str | os.PathLike[str], *_: Any, **__: Any) -> None:
        """Writes the public functions for `runtime.load_module`, whatever the suffix."""
        entries = self._sources.entries if self._sources else list(self._compiled)
        if vague := [name for name in entries if name not in self._compiled]:
            raise UnsupportedError(
                f"{vague[0]} cannot be exported: each parameter needs a rank and a dtype"
            )
        signatures = [to_data(astuple(self._compiled[x].signature), Names()) for x in entries]
        description = {"signatures": signatures, "use_cuda_graph": self._uses_cuda_graph}
        Archive(_KIND, description, [self._compiled[x].model for x in entries]).save(file_name)

    @staticmethod
    def of(archive: Archive) -> "Executable":
        if archive.kind != _KIND:
            raise ArtifactError("this library was not built by relax.build")
        signatures = [Signature(*each) for each in from_data(archive.description["signatures"])]
        pairs = zip(signatures, archive.models, strict=True)
        compiled = {
            signature.name: CompiledFunction(signature, model) for signature, model in pairs
        }
        return Executable(compiled, archive.description["use_cuda_graph"])


def _visible(function: Function) -> list[Any]:
    """The parameters that a caller gives. A key for random numbers comes from the `Model`."""
    return [each for each in function.params if each.name_hint != KEY.name]


class _Sources:
    def __init__(self, mod: IRModule, options: Options) -> None:
        self.functions, self._attrs, self._options = checked_functions(mod), mod.attrs, options
        self.entries = [
            name
            for name, function in self.functions.items()
            if (function.is_public or name == ENTRY) and "Codegen" not in function.attrs
        ]

    def compile(self, name: str, infos: Sequence[s.StructInfo]) -> CompiledFunction:
        function = self.functions[name]
        if any(isinstance(each, s.FuncStructInfo) for each in walk(infos)):
            raise UnsupportedError(f"{name} takes a function, which only Relax itself can pass")
        given = dict(zip(_visible(function), infos, strict=True))
        params = [given.get(each, each.struct_info) for each in function.params]
        module = entry_to_dialect(self.functions, self._attrs, name, params)
        result = _result(struct_info_of(function.body.body), *entry_function(module).type.results)
        signature = Signature(name, [each.name_hint for each in given], infos, result)
        return CompiledFunction(signature, compile_with(module, self._options, [], None))


def _result(info: Any, type_: ir.Type) -> s.StructInfo:
    """The result's struct info, cut down to how the outputs nest and what kind each is."""
    if isinstance(type_, ir.TupleType):
        types = [type_.get_type(i) for i in range(type_.num_types)]
        return s.TupleStructInfo(map(_result, getattr(info, "fields", [None] * len(types)), types))
    if isinstance(info, s.ShapeStructInfo | s.PrimStructInfo):
        return s.PrimStructInfo(info.dtype) if hasattr(info, "dtype") else s.ShapeStructInfo()
    return s.TensorStructInfo(dtype="")


def build(
    mod: IRModule,
    target: Any = None,
    params: Mapping[str, Any] | None = None,
    pipeline: Any = "default_build",
    exec_mode: str = "bytecode",
    *,
    system_lib: bool | None = None,
) -> Executable:
    """Compiles each public function once, for every value of its symbols.

    As in TVM, `params` binds nothing; BindParams does. Both modes of execution are native code.
    """
    if exec_mode not in ("bytecode", "compiled"):
        raise OptionError(f"exec_mode is 'bytecode' or 'compiled', not {exec_mode!r}")
    with Target(target or Target.current() or "llvm") as entered:
        machine = CompilerTarget.parse(entered.compiler_text)
        if pipeline is not None:
            mod = (get_pipeline(pipeline) if isinstance(pipeline, str) else pipeline)(mod)
        sources = _Sources(mod, Options(machine, 3, **read_contexts(machine)))
    compiled = {}
    for name in sources.entries:
        infos = [each.struct_info for each in _visible(sources.functions[name])]
        if all(has_type(x) and not isinstance(x, s.FuncStructInfo) for x in infos):
            compiled[name] = sources.compile(name, infos)
    uses_cuda_graph = PassContext.current().config.get("relax.backend.use_cuda_graph", False)
    return Executable(compiled, bool(uses_cuda_graph), sources)
