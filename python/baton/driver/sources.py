"""The kinds of model that can be compiled, behind one interface."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from mlir import ir

from baton.driver.mlir_source import MlirSource
from baton.errors import ModelError
from baton.frontend.mlir_files import read_module
from baton.frontend.shapes import Shapes
from baton.ir.limits import check_limits
from baton.ir.module import (
    clone_module,
)
from baton.runtime.metadata import ModelMetadata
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
        """The model's producer, description and the like, which its plans keep."""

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
        """Each file's mark, by name in its folder. While they stay the same, so does `digest`."""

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
        """A module that serves every value of the axes that `shapes` leaves open.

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
