"""A compiled model in the guise of Relay's runtime module, and Relay's files of parameters."""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from baton.errors import ArtifactError
from baton.runtime.archive import Archive, is_archive, require_storable
from baton.runtime.model import Model, load
from baton.runtime.ndarray import Device, NDArray


class Module:
    """`module["default"](device)` gives what `GraphModule` takes."""

    def __init__(self, model: Model, device: Device | None = None) -> None:
        self.model = model
        self.device = device

    def __getitem__(self, name: str) -> Callable[..., Module]:
        """A module holds one model, whatever its name."""
        return lambda device, *_: Module(self.model, device)

    def export_library(self, file_name: str | os.PathLike[str], *_: Any, **__: Any) -> None:
        """Write Baton's artifact, whatever the suffix. There is no linker to give options to."""
        require_storable(self.model)
        self.model.save(file_name)

    def code_for(self, symbol: str) -> Model:
        """As the result of a code generator, the module has its one model under any symbol."""
        return self.model


def load_module(path: str | os.PathLike[str], fmt: str = "") -> Module | Archive:
    """Read what `export_library` or `baton compile` wrote. An `Archive` is for a VirtualMachine."""
    return Archive.read(path) if is_archive(path) else Module(load(path))


def save_param_dict(params: Mapping[str, Any]) -> bytearray:
    """The arrays as the bytes of an `.npz` file."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, value in params.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(value), allow_pickle=False)
    return bytearray(buffer.getvalue())


def load_param_dict(param_bytes: bytes | bytearray) -> dict[str, NDArray]:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(param_bytes)) as archive:
            return {name: NDArray(archive[name]) for name in archive.files}
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise ArtifactError("these bytes did not come from Baton's save_param_dict") from None
