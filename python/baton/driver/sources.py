"""The kinds of model that can be compiled, behind one interface."""

import os
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from mlir import ir

from baton.errors import ModelError
from baton.frontend.mlir_files import read_module
from baton.frontend.shapes import Shapes, open_shapes, resolve_shapes
from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.fixing import fix_sizes
from baton.ir.module import (
    axis_names,
    clone_module,
    entry_function,
    input_names,
    output_names,
)
from baton.ir.sizes import GUARDS, SIZES, Sizes
from baton.ir.sizing import check_limits
from baton.ir.target import HOST
from baton.passes import pipelines, run_pipeline
from baton.passes.linalg.signature import named_leaves
from baton.passes.settings import Settings
from baton.runtime.metadata import ModelMetadata
from baton.runtime.plan import declared_name
from baton.runtime.signature import TensorInfo

_MLIR_SUFFIXES = (".mlir", ".mlirbc")
_RELAY_SUFFIX = ".relay"


class Source(Protocol):
    @property
    def inputs(self) -> Sequence[TensorInfo]: ...

    @property
    def defaults(self) -> Sequence[TensorInfo]:
        """The constants that a caller may replace."""

    @property
    def constant_names(self) -> Sequence[str]:
        """The names by which ONNX Runtime's options could replace its constants."""

    @property
    def metadata(self) -> ModelMetadata | None:
        """What it says of itself, which its plans keep."""

    @property
    def paths(self) -> Sequence[Path]:
        """The files that it is read from."""

    @property
    def output_names(self) -> Sequence[str]: ...

    @property
    def shape_inputs(self) -> Sequence[str]:
        """The inputs whose values decide a shape."""

    @property
    def switch(self) -> str | None:
        """The bool input that chooses between two whole models, if there is one."""

    @property
    def digest(self) -> str | None:
        """A hash of its files, if it has any that are worth hashing."""

    @property
    def marks(self) -> Mapping[str, str] | None:
        """By name in its folder, marks that its files keep only while `digest` is true of them."""

    def feeding(self, names: Collection[str]) -> "Source":
        """The same model, in which the defaults that are among `names` are further inputs."""

    def snapshot(self) -> "Source":
        """The model as it is now, to be compiled later."""

    def to_module(self, shapes: Shapes, values: Mapping[str, np.ndarray]) -> ir.Module:
        """A module that the caller may change, with no open extent in its inputs."""

    def to_open_module(
        self,
        shapes: Shapes,
        hints: Shapes,
        is_general: bool = False,
        values: Mapping[str, np.ndarray] | None = None,
    ) -> ir.Module:
        """The same, for every value of the axes that `shapes` leaves open.

        If `is_general`, it assumes nothing of the extents that it broadcasts together.
        `values` may have that of the switch.
        """


def open_source(model: Any) -> Source:
    if hasattr(model, "to_mlir"):
        model = model.to_mlir()
    if isinstance(model, ir.Module):
        return _copy_module(model)
    if isinstance(model, str | os.PathLike):
        if Path(model).suffix.lower() in _MLIR_SUFFIXES:
            return MlirSource(read_module(Path(model)), Path(model))
        if Path(model).suffix.lower() == _RELAY_SUFFIX:
            from baton.expr.text import read_file

            return _copy_module(read_file(Path(model)).to_mlir(), Path(model))
    elif type(model).__name__ == "ExportedProgram":
        from baton.frontend.pytorch.exporting import open_program

        return open_program(model)
    elif type(model).__name__ != "ModelProto":
        raise ModelError(
            "a model is a path, a ModelProto, an ExportedProgram or an IRModule, "
            f"not a {type(model).__name__}"
        )
    # The onnx package takes a while to load.
    from baton.frontend.onnx import OnnxModel

    return OnnxModel.load(model)


def _copy_module(module: ir.Module, path: Path | None = None) -> Source:
    check_limits(module)
    return MlirSource(clone_module(module), path)


def files_of(model: Path) -> Sequence[Path]:
    """The `paths` of the source at `model`, found without importing it."""
    if model.suffix.lower() in (*_MLIR_SUFFIXES, _RELAY_SUFFIX):
        return [model]
    from baton.frontend.onnx.reader import read_model

    return read_model(model.absolute())[1].paths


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

    def feeding(self, names: Collection[str]) -> Source:
        return self

    def snapshot(self) -> Source:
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
            first_order = pipelines.dataflow(Settings(HOST))
            run_pipeline(module, ",".join([*first_order, "relay-name-sizes{general=true}"]))
        return module

    def _with_types(self, specs: Mapping[str, TensorSpec]) -> ir.Module:
        if all(specs[info.name].shape == _typed_shape(info) for info in self.inputs):
            return clone_module(self._module)
        module = clone_module(self._module)
        first_order = pipelines.dataflow(Settings(HOST))
        run_pipeline(module, ",".join([*first_order, "relay-defuse-ops"]))
        with module.context, ir.Location.unknown():
            fix_sizes(entry_function(module), [specs[info.name] for info in self.inputs])
        check_limits(module)
        return module


def _with_axis_names(info: TensorInfo, sizes: Sequence[int | str]) -> TensorInfo:
    if info.shape is None or len(sizes) != len(info.shape):
        return info
    pairs = zip(info.shape, sizes, strict=True)
    shape = (declared_name(x) if n is None and x and isinstance(x, str) else n for n, x in pairs)
    return TensorInfo(info.name, info.dtype, tuple(shape))


def _typed_shape(info: TensorInfo) -> tuple[int, ...]:
    return tuple(n if isinstance(n, int) else DYNAMIC for n in info.shape or ())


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
