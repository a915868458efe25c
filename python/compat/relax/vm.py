"""`VirtualMachine`: calls the functions of an executable. Each call is one run of native code."""

from collections.abc import Callable, Sequence
from typing import Any

from baton.contrib.graph_executor import BenchmarkResult, benchmark_of
from baton.errors import InputError
from baton.relax.executable import Executable
from baton.runtime.archive import Archive
from baton.runtime.ndarray import Device


class VirtualMachine:
    """Takes what `relax.build` or `runtime.load_module` gives."""

    def __init__(
        self, rt_mod: Any, device: Any, memory_cfg: Any = None, profile: bool = False
    ) -> None:
        if not isinstance(rt_mod, Executable | Archive):
            raise TypeError("VirtualMachine takes the result of relax.build, or its library")
        self._device = device[0] if isinstance(device, list | tuple) and device else device
        if not isinstance(self._device, Device):
            raise TypeError(f"expected a device such as baton.cpu(), but found {device!r}")
        self._executable = Executable.of(rt_mod) if isinstance(rt_mod, Archive) else rt_mod
        self._inputs: dict[str, Sequence[Any]] = {}
        self._outputs: dict[str, Any] = {}

    def __getitem__(self, func_name: str) -> Callable[..., Any]:
        self._executable.param_names(func_name)
        return lambda *args: self._executable.call(func_name, args, self._device)

    def set_input(self, func_name: str, *args: Any, **kwargs: Any) -> None:
        """Keywords go by the parameters' names, and `args` fill the other places in order."""
        names = self._executable.param_names(func_name)
        others = [name for name in names if name not in kwargs]
        if kwargs.keys() - set(names) or len(others) != len(args):
            given = ", ".join([f"{len(args)} by position", *kwargs])
            raise InputError(f"{func_name} takes ({', '.join(names)}), but was given {given}")
        values = kwargs | dict(zip(others, args, strict=True))
        self._inputs[func_name] = [values[name] for name in names] if kwargs else args

    def invoke_stateful(self, func_name: str) -> None:
        if func_name not in self._inputs:
            raise InputError(f"{func_name} has no inputs yet; call set_input first")
        self._outputs[func_name] = self[func_name](*self._inputs[func_name])

    def get_outputs(self, func_name: str) -> Any:
        if func_name not in self._outputs:
            raise InputError(f"{func_name} has no outputs yet; call invoke_stateful first")
        return self._outputs[func_name]

    def time_evaluator(
        self,
        func_name: str,
        dev: Device,
        number: int = 10,
        repeat: int = 1,
        min_repeat_ms: float = 0,
    ) -> Callable[..., BenchmarkResult]:
        """A function that times calls on the arguments that it is given."""
        run = self.invoke_stateful if func_name == "invoke_stateful" else self[func_name]
        return lambda *args: benchmark_of(lambda: run(*args), repeat, number, min_repeat_ms)
