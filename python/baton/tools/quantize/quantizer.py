"""Calibrates a float model, quantizes it, and measures what each layer loses."""

import contextlib
import fnmatch
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from mlir import ir

from baton.driver.compiling import compile_with
from baton.driver.options import Options
from baton.errors import InputError, ModelError, OptionError
from baton.ir.dialect import ops
from baton.ir.module import clone_module, entry_function, finish_function
from baton.ir.target import HOST
from baton.passes import Rewriter, run_pipeline
from baton.passes.pipelines import before_quantizing
from baton.passes.quantize.affine.layers import (
    Layer,
    Range,
    find_layers,
    quantize_layers,
    quantized_twin,
)
from baton.runtime import Model
from baton.tools.quantize.histogram import Histogram
from baton.tools.quantize.samples import Batch, Samples

# This many batches are enough to tell a bad layer from a good one.
MOST_COMPARED = 16

type Probe = Callable[[int, Layer], Sequence[ir.Value]]


class Quantizer:
    """Calibrates `module`, and changes it. A layer is known by its position among the chosen."""

    def __init__(
        self,
        module: ir.Module,
        samples: Samples,
        keep_float: Sequence[str],
        options: Options,
        threads: int | None,
    ) -> None:
        run_pipeline(module, ",".join(before_quantizing()))
        self.module, self.samples, self._threads = module, samples, threads
        self._progress = options.progress
        # Whatever the target, it is on this machine that the model is measured.
        self._options = Options(HOST, strict_math=options.strict_math, progress=options.progress)
        with editing(module) as rewriter:
            names = [layer.names for layer in find_layers(rewriter)]
        self._is_chosen = choose_layers(names, keep_float)
        self.names = [x for x, is_chosen in zip(names, self._is_chosen, strict=True) if is_chosen]
        self.kept = len(names) - len(self.names)
        self._ranges = self._calibrate()

    def compile(self, module: ir.Module) -> Model:
        return compile_with(module, self._options, [], self._threads)

    def quantized(self) -> ir.Module:
        with editing(module := clone_module(self.module)) as rewriter:
            layers = self._layers(rewriter)
            quantize_layers(rewriter, layers, {layers[i]: x for i, x in self._ranges.items()})
        return module

    def batches(self, label: str, most: int | None = MOST_COMPARED) -> Iterator[Batch]:
        count = min(len(self.samples), most or len(self.samples))
        for done, batch in zip(range(count), self.samples, strict=False):
            self._progress(label, done, count)
            yield batch
        self._progress("", count, count)

    def layer_errors(self) -> list[float]:
        """The relative error of each layer's result if it alone is quantized."""

        def probe(position: int, layer: Layer) -> list[ir.Value]:
            exact = layer.node.result
            error = ops.subtract(quantized_twin(layer, self._ranges.get(position)), exact)
            return [ops.sum(ops.multiply(x, x)) for x in (error, exact)]

        model, totals = self.compile(self._probed(probe)), np.zeros((len(self.names), 2))
        for batch in self.batches("measuring layers"):
            totals += np.reshape(list(model.run(batch).values()), totals.shape)
        return [relative(*pair) for pair in totals]

    def _calibrate(self) -> dict[int, Range]:
        firsts: dict[ir.Value, int] = {}
        sources: dict[int, int] = {}  # for each layer, the first that has the same data

        def probe(position: int, layer: Layer) -> list[ir.Value]:
            if layer.is_calibrated:
                sources[position] = firsts.setdefault(layer.data, position)
            return [layer.data] if sources.get(position) == position else []

        probed = self._probed(probe)
        histograms = {position: Histogram() for position in firsts.values()}
        model = self.compile(probed) if histograms else None
        # Even with nothing to calibrate, the whole file is read, and so checked.
        for number, batch in enumerate(self.batches("calibrating", most=None)):
            found = model.run(batch).values() if model else ()
            for (position, histogram), values in zip(histograms.items(), found, strict=True):
                if not histogram.add(values):
                    name = self.names[position][0]
                    raise InputError(f"on batch {number}, NaN or an infinity reaches {name!r}")
        return {position: histograms[first].best_range() for position, first in sources.items()}

    def _layers(self, rewriter: Rewriter) -> list[Layer]:
        pairs = zip(find_layers(rewriter), self._is_chosen, strict=True)
        return [layer for layer, is_chosen in pairs if is_chosen]

    def _probed(self, probe: Probe) -> ir.Module:
        """A copy of the float model that gives what `probe` builds, in place of its results."""
        with editing(module := clone_module(self.module)) as rewriter:
            function = entry_function(module)
            *_, terminator = function.entry_block
            with rewriter.at(terminator):
                found = [
                    x for i, layer in enumerate(self._layers(rewriter)) for x in probe(i, layer)
                ]
            results = list(terminator.operands)
            terminator.erase()
            finish_function(function, [(f"probe{i}", value) for i, value in enumerate(found)])
            for value in results:
                rewriter.erase_if_unused(value)
        return module


def relative(squared_error: float, squared_size: float) -> float:
    return float(np.sqrt(squared_error / max(squared_size, np.finfo(float).tiny ** 0.5)))


@contextlib.contextmanager
def editing(module: ir.Module) -> Iterator[Rewriter]:
    with (
        module.context,
        ir.Location.unknown(),
        Rewriter(entry_function(module).operation) as rewriter,
    ):
        yield rewriter


def is_named(label: str, pattern: str) -> bool:
    """A label may be "NODE in SCOPE", and either part names the layer too."""
    names = label, *label.split(" in ", 1)
    return any(name == pattern or fnmatch.fnmatchcase(name, pattern) for name in names)


def choose_layers(layers: Sequence[Sequence[str]], keep_float: Sequence[str]) -> list[bool]:
    if not layers:
        raise ModelError(
            "there is nothing to quantize: the model has no float32 convolution, "
            "matrix product or embedding with constant weights"
        )
    is_chosen = [True] * len(layers)
    for pattern in keep_float:
        matches = [
            position
            for position, names in enumerate(layers)
            if any(is_named(name, pattern) for name in names)
        ]
        if not matches:
            some = ", ".join(repr(names[0]) for names in layers[:5])
            raise OptionError(f"no layer is named {pattern!r}; the first are {some}")
        for position in matches:
            is_chosen[position] = False
    if not any(is_chosen):
        raise OptionError("there is nothing to quantize: every layer is to be kept in float")
    return is_chosen
