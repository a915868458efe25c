"""A module of MLIR as a model to compile. It fits the protocol `Source`."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from mlir import ir

from baton.errors import ModelError
from baton.frontend.shapes import Shapes, open_shapes, resolve_shapes, typed_shape
from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.fixing import fix_sizes
from baton.ir.limits import check_limits
from baton.ir.module import (
    axis_names,
    clone_module,
    entry_function,
    input_names,
    output_names,
)
from baton.ir.sizes import GUARDS, SIZES, Sizes
from baton.ir.target import HOST
from baton.passes import pipelines, run_pipeline
from baton.passes.linalg.signature import named_leaves
from baton.passes.settings import Settings
from baton.runtime.plan import declared_name
from baton.runtime.signature import TensorInfo


class MlirSource:
    shape_inputs = defaults = constant_names = ()
    digest = marks = metadata = switch = None

    def __init__(self, module: ir.Module, path: Path | None = None) -> None:
        self._module = module
        self.paths = [path.absolute()] if path else []
        entry = entry_function(module)
        self.inputs = [
            TensorInfo(name, spec.dtype, tuple(None if n == DYNAMIC else n for n in spec.shape))
            for name, spec in named_leaves(input_names(entry), entry.type.inputs)
        ]
        if (sizes := Sizes.of(entry)) and len(sizes.inputs) == len(self.inputs):
            self.inputs = list(map(_with_axis_names, self.inputs, sizes.inputs))
        elif given := axis_names(entry):
            self.inputs = [_with_axis_names(x, given.get(x.name, ())) for x in self.inputs]
        self.output_names = [
            name for name, _ in named_leaves(output_names(entry), entry.type.results)
        ]
        for names in ([info.name for info in self.inputs], self.output_names):
            if len(set(names)) < len(names):
                raise ModelError(f"two inputs, or two outputs, have the same name: {names}")

    def feeding(self, names: Collection[str]) -> Self:
        return self

    def snapshot(self) -> Self:
        return self

    def to_module(self, shapes: Shapes, values: Mapping[str, np.ndarray]) -> ir.Module:
        return self._with_types(resolve_shapes(self.inputs, shapes))

    def to_open_module(
        self,
        shapes: Shapes,
        hints: Shapes,
        is_general: bool = False,
        values: Mapping[str, np.ndarray] | None = None,
    ) -> ir.Module:
        specs, hinted = open_shapes(self.inputs, shapes, hints)
        module = self._with_types(specs)
        if hints:
            with module.context:
                _set_hints(entry_function(module), hinted)
        if is_general:
            _run_on_dataflow(module, "relay-name-sizes{general=true}")
        return module

    def _with_types(self, specs: Mapping[str, TensorSpec]) -> ir.Module:
        module = clone_module(self._module)
        if all(specs[x.name].shape == typed_shape(x.shape or ()) for x in self.inputs):
            return module
        _run_on_dataflow(module, "relay-defuse-ops")
        with module.context, ir.Location.unknown():
            fix_sizes(entry_function(module), [specs[info.name] for info in self.inputs])
        check_limits(module)
        return module


def _run_on_dataflow(module: ir.Module, text: str) -> None:
    """Brings the module into dataflow form, and then runs a pass that needs that form."""
    run_pipeline(module, ",".join([*pipelines.dataflow(Settings(HOST)), text]))


def _with_axis_names(info: TensorInfo, sizes: Sequence[int | str]) -> TensorInfo:
    if info.shape is None or len(sizes) != len(info.shape):
        return info
    pairs = zip(info.shape, sizes, strict=True)
    shape = (declared_name(x) if n is None and x and isinstance(x, str) else n for n, x in pairs)
    return TensorInfo(info.name, info.dtype, tuple(shape))


def _set_hints(function: Any, hinted: Sizes) -> None:
    """A function that names no sizes yet gets the hints for the names that it will be given."""
    if sizes := Sizes.of(function):
        for own, given in zip(chain(*sizes.inputs), chain(*hinted.inputs), strict=False):
            if isinstance(own, str) and isinstance(given, str):
                sizes.symbols[own].hint = hinted.symbols[given].hint
        sizes.store(function)
        return
    hinted.store(function)
    del function.attributes[SIZES], function.attributes[GUARDS]
