"""Relay's virtual machine, and the executables that it runs."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton.contrib.graph_executor import BenchmarkResult, benchmark_of
from baton.errors import ArtifactError, InputError, ModelError, UnsupportedError
from baton.expr.data_types import TypeData
from baton.expr.json_format import load_json, save_json
from baton.expr.types import FuncType
from baton.ir.module import ENTRY, parse_module, to_bytecode
from baton.missing.hooks import ExplainsMissingMembers
from baton.nd import cpu
from baton.relay.backend.machine import CompiledRun, Program
from baton.relay.backend.values import MachineValues
from baton.runtime.archive import Archive
from baton.runtime.module import Module
from baton.runtime.ndarray import Device
from baton.runtime.random_keys import KEY, RandomKeys

__all__ = ["Executable", "VirtualMachine"]

_KIND, _CPU = "relay", cpu()


@dataclass(frozen=True)
class Signature:
    param_names: Sequence[str]
    type: FuncType


class Library(Module):
    """The compiled functions of a module, as `Executable.mod` has them.

    `programs` says where each function is. Given some that are in none, `compile_more` makes one.
    """

    def __init__(
        self,
        signatures: Mapping[str, Signature],
        definitions: Mapping[str, TypeData],
        programs: Mapping[str, Program],
        compile_more: Callable[[Sequence[str]], Program] | None = None,
    ) -> None:
        self.signatures, self.definitions = dict(signatures), dict(definitions)
        self._programs, self._compile_more = dict(programs), compile_more

    @property
    def model(self) -> Any:  # type: ignore[override]
        raise UnsupportedError("this library is for a runtime.vm.VirtualMachine")

    @property
    def programs(self) -> list[Program]:
        return list(dict.fromkeys(self._programs.values()))

    def signature(self, name: str) -> Signature:
        if name not in self.signatures:
            known = ", ".join(self.signatures)
            raise InputError(f"there is no function {name!r}; there are {known}")
        return self.signatures[name]

    def program_for(self, name: str) -> Program:
        self.signature(name)
        if name not in self._programs:
            if not self._compile_more:
                raise UnsupportedError(f"@{name} could not be compiled apart from its callers")
            self._programs[name] = self._compile_more([name])
        return self._programs[name]

    def export_library(self, file_name: str | os.PathLike[str], *_: Any, **__: Any) -> None:
        """Writes the whole executable for `runtime.load_module`, whatever the suffix."""
        description = self.description()
        models = [run.model for program in self.programs for run in program.runs]
        Archive(_KIND, description, models).save(file_name)

    def description(self) -> dict[str, Any]:
        """All but the models, as JSON holds it. Every function is compiled first, if it can be."""
        missing = [name for name in self.signatures if name not in self._programs]
        if missing and self._compile_more:
            # One may take a ref, which is gone only where it is inlined.
            with suppress(UnsupportedError):
                self._programs |= dict.fromkeys(missing, self._compile_more(missing))
            for name in missing:
                with suppress(UnsupportedError):
                    self.program_for(name)
        signatures = {name: [x.param_names, x.type] for name, x in self.signatures.items()}
        programs = [
            {
                "functions": [name for name, each in self._programs.items() if each is program],
                "control": base64.b64encode(to_bytecode(program.control)).decode(),
                "models": len(program.runs),
            }
            for program in self.programs
        ]
        return {"types": save_json([signatures, self.definitions]), "programs": programs}

    @staticmethod
    def of(archive: Archive) -> Library:
        if archive.kind != _KIND:
            raise ArtifactError("this library was not built by relay.vm.compile")
        programs: dict[str, Program] = {}
        runs = [CompiledRun(model) for model in archive.models]
        try:
            signatures, definitions = load_json(archive.description["types"])
            for definition in definitions.values():
                definition.register()
            for each in archive.description["programs"]:
                control = parse_module(base64.b64decode(each["control"], validate=True))
                own, runs = runs[: each["models"]], runs[each["models"] :]
                programs |= dict.fromkeys(each["functions"], Program(control, own))
            return Library({x: Signature(*y) for x, y in signatures.items()}, definitions, programs)
        except (ModelError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ArtifactError(f"the library is damaged: {error}") from None


class Executable(ExplainsMissingMembers):
    """What `relay.vm.compile` gives. It can be made again of its `mod`, even a loaded one."""

    def __init__(self, mod: Library | Archive) -> None:
        if not isinstance(mod, Library | Archive):
            raise TypeError(
                "expected the result of relay.vm.compile, or its library, "
                f"but found {type(mod).__name__}"
            )
        self.mod = Library.of(mod) if isinstance(mod, Archive) else mod

    @property
    def lib(self) -> Library:
        return self.mod

    module = lib

    @property
    def globals(self) -> list[str]:
        return list(self.mod.signatures)

    def get_function_params(self, func_name: str) -> list[str]:
        return list(self.mod.signature(func_name).param_names)

    @property
    def bytecode(self) -> str:
        """The functions' parameters, and the control structure in the dialect, for people."""
        lines = [f"// {x}({', '.join(self.get_function_params(x))})" for x in self.globals]
        for program in self.mod.programs:
            lines.append(
                program.control.operation.get_asm(large_elements_limit=16, use_local_scope=True)
            )
        return "\n".join(lines)

    @property
    def stats(self) -> str:
        runs = sum(len(program.runs) for program in self.mod.programs)
        return (
            f"Globals ({len(self.globals)}): {', '.join(self.globals)}\n"
            f"Data types ({len(self.mod.definitions)}): {', '.join(self.mod.definitions)}\n"
            f"Compiled models: {runs}"
        )

    def save(self) -> tuple[bytearray, Library]:
        """The control structure as bytes, and the library, for `load_exec`."""
        return bytearray(json.dumps(self.mod.description()).encode()), self.mod

    @staticmethod
    def load_exec(bytecode: bytes | bytearray, lib: Library | Archive) -> Executable:
        """The library has a copy of the bytecode, so `bytecode` is only checked against that."""
        if not isinstance(bytecode, bytes | bytearray):
            raise TypeError(f"the bytecode must be bytes, not {type(bytecode).__name__}")
        executable = Executable(lib)
        own = lib.description if isinstance(lib, Archive) else lib.description()
        if bytecode != json.dumps(own).encode():
            raise ArtifactError("the bytecode is damaged, or was not saved with this library")
        return executable


class VirtualMachine(ExplainsMissingMembers):
    """Takes an `Executable`, or its library. Each model plans its memory, whatever `memory_cfg`."""

    def __init__(
        self, exe: Any, device: Any = _CPU, memory_cfg: Any = None, *, ctx: Any = None
    ) -> None:
        self._library = (exe if isinstance(exe, Executable) else Executable(exe)).mod
        self.init(ctx or device)
        if not isinstance(memory_cfg, str | dict | None):
            raise TypeError(f"memory_cfg must be a string or a dict, not {memory_cfg!r}")
        self._inputs: dict[str, dict[int, Any]] = {}
        self._result: Any = None
        self._keys = RandomKeys()

    def init(self, ctx: Any) -> None:
        """The older way to give the device, or a list of them."""
        devices = ctx if isinstance(ctx, list | tuple) and ctx else [ctx]
        if not all(isinstance(each, Device) for each in devices):
            raise TypeError(f"expected a device such as baton.cpu(), but found {ctx!r}")
        self._device = devices[0]

    def get_input_index(self, input_name: str, func_name: str = ENTRY) -> int:
        """The parameter's position, or -1 if there is none of that name."""
        names = self._library.signature(func_name).param_names
        return names.index(input_name) if input_name in names else -1

    def set_input(self, func_name: str, *args: Any, **kwargs: Any) -> None:
        """Keywords go by name, and unknown ones are skipped. `args` fill the other places."""
        names = self._library.signature(func_name).param_names
        named = {names.index(name): value for name, value in kwargs.items() if name in names}
        others = [i for i, name in enumerate(names) if i not in named and name != KEY.name]
        if len(others) != len(args):
            given = ", ".join([f"{len(args)} by position", *kwargs])
            raise InputError(f"{func_name} takes ({', '.join(names)}), but was given {given}")
        values = named | dict(zip(others, args, strict=True))
        self._inputs[func_name] = {i: self._taken(func_name, i, x) for i, x in values.items()}

    def set_one_input(self, func_name: str, *args: Any, **kwargs: Any) -> None:
        """Takes a parameter's name or position and its value, or else one keyword."""
        if (len(args), len(kwargs)) not in ((2, 0), (0, 1)):
            raise InputError("set_one_input takes a name or a position, and one value")
        key, value = args or kwargs.popitem()
        names = self._library.signature(func_name).param_names
        position = self.get_input_index(key, func_name) if isinstance(key, str) else key
        if position not in range(len(names)):
            raise InputError(f"{func_name} has no input {key!r}; it takes ({', '.join(names)})")
        self._inputs.setdefault(func_name, {})[position] = self._taken(func_name, position, value)

    def _taken(self, func_name: str, position: int, value: Any) -> Any:
        signature = self._library.signature(func_name)
        # As in TVM, an NDArray is shared, and NumPy's array is copied.
        value = value.copy() if isinstance(value, np.ndarray) else value
        return MachineValues(self._library.definitions).from_python(
            value, signature.type.arg_types[position], f"%{signature.param_names[position]}"
        )

    def invoke(self, func_name: str, *args: Any, **kwargs: Any) -> Any:
        """Sets the inputs, if any are given, and runs the function."""
        if args or kwargs:
            self.set_input(func_name, *args, **kwargs)
        signature, given = self._library.signature(func_name), self._inputs.get(func_name, {})
        arguments = []
        for position, name in enumerate(signature.param_names):
            if position not in given and name != KEY.name:
                raise InputError(f"the input {name!r} of {func_name} is not set")
            arguments.append(given[position] if position in given else next(self._keys))
        program = self._library.program_for(func_name)
        values = MachineValues(self._library.definitions, self._device, program.call)
        return values.to_python(program.call(func_name, arguments), signature.type.ret_type)

    def run(self, *args: Any, **kwargs: Any) -> Any:
        return self.invoke(ENTRY, *args, **kwargs)

    def invoke_stateful(self, func_name: str, *args: Any, **kwargs: Any) -> None:
        """As `invoke`, but it keeps the result for `get_outputs`."""
        self._result = self.invoke(func_name, *args, **kwargs)

    def invoke_with_outputs(
        self, func_name: str, input_args: Mapping[str, Any], output_args: Sequence[Any]
    ) -> None:
        """Runs the function on inputs by name, and copies its results into these NDArrays."""
        self.invoke_stateful(func_name, **input_args)
        if len(results := self.get_outputs()) != len(output_args):
            raise InputError(f"{func_name} gives {len(results)} result(s), not {len(output_args)}")
        for place, result in zip(output_args, results, strict=True):
            place.copyfrom(result)

    def get_outputs(self) -> list[Any]:
        """The fields of the result that `invoke_stateful` kept, or else that result alone."""
        if self._result is None:
            raise InputError("there are no outputs yet; call invoke_stateful first")
        return list(self._result) if isinstance(self._result, list) else [self._result]

    def benchmark(
        self,
        device: Device,
        *args: Any,
        func_name: str = ENTRY,
        repeat: int = 5,
        number: int = 5,
        min_repeat_ms: float | None = None,
        end_to_end: bool = False,
        **kwargs: Any,
    ) -> BenchmarkResult:
        if args or kwargs:
            self.set_input(func_name, *args, **kwargs)
        return benchmark_of(lambda: self.invoke(func_name), repeat, number, min_repeat_ms)
