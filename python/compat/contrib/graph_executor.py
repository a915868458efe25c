"""Runs a compiled model in Relay's manner: set the inputs, run, and get the outputs by number."""

import statistics
import time
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from baton.errors import InputError
from baton.nd import Device, NDArray, empty
from baton.runtime.module import Module, load_param_dict


class BenchmarkResult:
    """Seconds a run: `results` has the mean of each repeat."""

    def __init__(self, results: Sequence[float]) -> None:
        self.results = list(results)
        self.mean, self.median = statistics.mean(results), statistics.median(results)
        self.min, self.max, self.std = min(results), max(results), statistics.pstdev(results)

    def __repr__(self) -> str:
        names = ("mean", "median", "max", "min", "std")
        return ", ".join(f"{name} {getattr(self, name) * 1e3:.4f} ms" for name in names)


def benchmark_of(
    run: Callable[[], object], repeat: int, number: int, min_repeat_ms: float | None
) -> BenchmarkResult:
    """After one warm-up, `repeat` rounds of at least `number` runs each."""
    if min(repeat, number) < 1:
        raise InputError("a benchmark needs a repeat and a number of at least 1")
    run()
    results = []
    for _ in range(repeat):
        start, count = time.perf_counter(), 0
        while count < number or (time.perf_counter() - start) * 1e3 < (min_repeat_ms or 0):
            run()
            count += 1
        results.append((time.perf_counter() - start) / count)
    return BenchmarkResult(results)


class _RunningModule(Module):
    """The `module` of a `GraphModule`, through which scripts time it."""

    def __init__(self, module: Module, benchmark: Callable[..., BenchmarkResult]) -> None:
        super().__init__(module.model, module.device)
        self._benchmark = weakref.WeakMethod(benchmark)  # A cycle would keep the threads alive.

    def time_evaluator(
        self, func_name: str, dev: Device, number: int = 10, repeat: int = 1, min_repeat_ms: int = 0
    ) -> Callable[[], BenchmarkResult]:
        """A function that times `run` on the inputs that are set when it is called."""
        benchmark = self._benchmark() or GraphModule(self).benchmark
        return lambda: benchmark(dev, func_name, repeat, number, min_repeat_ms)


class GraphModule:
    """Takes `lib["default"](device)`. An input that was never set is zero."""

    def __init__(self, module: Module) -> None:
        if not isinstance(module, Module):
            raise TypeError('GraphModule takes lib["default"](device)')
        self.module = _RunningModule(module, self.benchmark)
        self._inputs: dict[str, NDArray] = {}
        self._open: set[str] = set()  # an artifact may have plans for several shapes
        self._outputs: list[np.ndarray] | None = None
        self._make_inputs(())

    def _make_inputs(self, names: Collection[Any]) -> None:
        """The required inputs, and those of `names` that replace a default."""
        for info in self.module.model._wanted(names):
            if info.name not in self._inputs:
                shape = [extent if isinstance(extent, int) else 0 for extent in info.shape or ()]
                self._inputs[info.name] = empty(shape, info.dtype, self.module.device)
                if tuple(shape) != info.shape:
                    self._open.add(info.name)

    def set_input(self, key: str | int | None = None, value: Any = None, **params: Any) -> None:
        """Values are converted to the inputs' dtypes. Unknown keywords are skipped."""
        self._make_inputs([key, *params])
        given = {name: each for name, each in params.items() if name in self._inputs}
        if key is not None:
            given[self._input_name(key)] = value
        for name, each in given.items():
            if name in self._open:
                self._inputs[name] = empty(
                    np.shape(each), self._inputs[name].dtype, self.module.device
                )
            try:
                self._inputs[name].copyfrom(each)
            except InputError as error:
                raise InputError(f"the input {name!r}: {error}") from None

    def run(self, **input_dict: Any) -> None:
        self.set_input(**input_dict)
        inputs = {name: np.asarray(each) for name, each in self._inputs.items()}
        self._outputs = list(self.module.model.run(inputs).values())

    def get_output(self, index: int, out: NDArray | None = None) -> NDArray:
        if self._outputs is None:
            raise InputError("there is no output yet; call run first")
        if not 0 <= index < len(self._outputs):
            raise InputError(f"there is no output {index}; the model has {len(self._outputs)}")
        output = NDArray(self._outputs[index], self.module.device)
        return output if out is None else output.copyto(out)

    def get_input(self, index: str | int, out: NDArray | None = None) -> NDArray:
        stored = self._inputs[self._input_name(index)]
        return stored if out is None else stored.copyto(out)

    def get_input_index(self, name: str) -> int:
        """The input's number, or -1 if there is none of that name."""
        return list(self._inputs).index(name) if name in self._inputs else -1

    def get_input_info(self) -> tuple[dict[str, tuple[int, ...]], dict[str, str]]:
        """The inputs' shapes and their dtypes, by name."""
        inputs = self._inputs.items()
        return {name: x.shape for name, x in inputs}, {name: x.dtype for name, x in inputs}

    def get_num_inputs(self) -> int:
        return len(self._inputs)

    def get_num_outputs(self) -> int:
        return len(self.module.model.outputs)

    def load_params(self, params_bytes: bytes | bytearray) -> None:
        self._make_inputs(params := load_param_dict(params_bytes))
        for name, value in params.items():
            if name in self._inputs:
                self.set_input(name, value)

    def benchmark(
        self,
        device: Device | None,
        func_name: str = "run",
        repeat: int = 5,
        number: int = 5,
        min_repeat_ms: float | None = None,
        end_to_end: bool = False,
        **inputs: Any,
    ) -> BenchmarkResult:
        if func_name != "run":
            raise InputError("benchmark times only `run`")
        self.set_input(**inputs)
        return benchmark_of(self.run, repeat, number, min_repeat_ms)

    def _input_name(self, key: str | int) -> str:
        names = list(self._inputs)
        if isinstance(key, int) and 0 <= key < len(names):
            return names[key]
        if isinstance(key, str) and key in self._inputs:
            return key
        raise InputError(f"the model has no input {key!r}; it has {', '.join(map(repr, names))}")


def create(
    graph_json_str: str, libmod: Module, device: Device | None = None, *, ctx: Device | None = None
) -> GraphModule:
    """`libmod` holds the whole model, so the graph's JSON is not read."""
    return GraphModule(libmod["default"](device or ctx))
