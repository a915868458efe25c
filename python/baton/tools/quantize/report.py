"""What quantizing a model gained, and what it lost."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from mlir import ir

from baton.driver.compiling import compile_source
from baton.driver.options import Options
from baton.driver.sources import Source
from baton.ir.dialect import Node, read_elements
from baton.ir.native import native
from baton.ir.target import HOST
from baton.runtime import Model
from baton.tools.quantize.quantizer import MOST_COMPARED, Quantizer, relative
from baton.tools.quantize.samples import Batch, Samples
from baton.tools.timing import time_runs

_ROUNDS = 5
_ROUND_SECONDS = 0.1

type OutputErrors = dict[str, tuple[float, float]]  # the error, and the cosine


@dataclass(frozen=True)
class Report:
    """Pairs are of the float model and the quantized one. Errors are ratios of L2 norms."""

    kept: int
    weight_bytes: tuple[int, int]
    seconds: tuple[float, float]
    outputs: OutputErrors
    layers: list[tuple[str, float]]  # the worst first

    def text(self, top: int) -> str:
        (before, after), (slow, fast) = self.weight_bytes, self.seconds
        lines = [
            f"layers  {len(self.layers)} in int8, {self.kept} kept in float",
            f"size    {before / 1e6:.2f} -> {after / 1e6:.2f} MB of weights ({after / before:.0%})",
            f"speed   {slow * 1e3:.3f} -> {fast * 1e3:.3f} ms ({slow / fast:.2f}x)",
            *error_lines(self.outputs),
            "worst layers, by the error of each on its own:",
            *(f"  {error:6.2%}  {name!r}" for name, error in self.layers[:top]),
        ]
        return "\n".join(lines)


def compare(quantizer: Quantizer, quantized: ir.Module, compiled: Model | None) -> Report:
    """Compares the two models on the first batches. `compiled`, if given, is for this CPU."""
    errors = zip((names[0] for names in quantizer.names), quantizer.layer_errors(), strict=True)
    layers = sorted(errors, key=lambda layer: -layer[1])
    models = quantizer.compile(quantizer.module), compiled or quantizer.compile(quantized)
    outputs = _output_errors(models, quantizer.batches("comparing"))
    batch = next(iter(quantizer.samples))
    # The models take turns, so that they share the machine's noise.
    rounds = [[_seconds(model, batch) for model in models] for _ in range(_ROUNDS)]
    slow, fast = map(statistics.median, zip(*rounds, strict=True))
    sizes = _weight_bytes(quantizer.module), _weight_bytes(quantized)
    return Report(quantizer.kept, sizes, (slow, fast), outputs, layers)


def compare_sources(
    sources: Sequence[Source], samples: Samples, threads: int | None
) -> OutputErrors:
    """The errors of the second model's outputs against the first's, on this machine."""
    models = [compile_source(each, Options(HOST), [], threads) for each in sources]
    return _output_errors(models, islice(samples, MOST_COMPARED))


def error_lines(outputs: OutputErrors) -> Iterator[str]:
    for name, (error, cosine) in outputs.items():
        yield f"error   {error:.2%} in {name!r} (cosine {cosine:.5f})"


def _output_errors(models: Sequence[Model], batches: Iterable[Batch]) -> OutputErrors:
    products: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4))
    for batch in batches:
        exact, found = (model.run(batch) for model in models)
        for name in (name for name in exact if exact[name].shape == found[name].shape):
            a, b = (outputs[name].astype(float).ravel() for outputs in (exact, found))
            products[name] += [((a - b) ** 2).sum(), (a * a).sum(), (b * b).sum(), (a * b).sum()]
    return {
        name: (relative(error, aa), ab / (np.sqrt(aa * bb) or 1) if error else 1.0)
        for name, (error, aa, bb, ab) in products.items()
    }


def _weight_bytes(module: ir.Module) -> int:
    constants = map(Node, native.find_ops(module.operation, "relay.constant", []))
    return sum(read_elements(each).nbytes for each in {node.attrs.value for node in constants})


def _seconds(model: Model, batch: dict[str, np.ndarray]) -> float:
    return statistics.median(time_runs(partial(model.run, batch), seconds=_ROUND_SECONDS))
