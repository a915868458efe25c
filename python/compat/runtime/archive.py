"""A library of several compiled models, as the virtual machines export it.

It is a zip file. `library.json` has the kind of machine, a version and that machine's description,
and `0.baton`, `1.baton` and so on are the models' artifacts.
"""

from __future__ import annotations

import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from baton.errors import ArtifactError, BatonError, UnsupportedError
from baton.offload.generated import why_not_storable
from baton.runtime.model import Model, load_bytes
from baton.support.files import write_atomically

VERSION = 1

_INDEX = "library.json"
_MAGIC = b"PK\x03\x04"
# Damaged flags may ask for a password or a compression, which `zipfile` calls a RuntimeError.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError),
    *(LookupError, TypeError, ValueError),
)


def require_storable(model: Model) -> None:
    if reason := why_not_storable(model):
        advice = "have it return a C source module, or what baton.build or relay.build gives"
        raise UnsupportedError(f"the library cannot be exported: {reason}; {advice}")


@dataclass(frozen=True)
class Archive:
    kind: str
    description: Any  # anything that JSON can hold
    models: Sequence[Model]

    def save(self, path: str | os.PathLike[str]) -> None:
        with write_atomically(Path(path)) as file:
            self.write(file)

    def write(self, file: BinaryIO) -> None:
        index = {"kind": self.kind, "version": VERSION, "models": len(self.models)}
        with zipfile.ZipFile(file, "w") as archive, tempfile.TemporaryDirectory() as folder:
            archive.writestr(_INDEX, json.dumps(index | {"description": self.description}))
            for number, model in enumerate(self.models):
                require_storable(model)
                model.save(artifact := Path(folder, "model.baton"))
                archive.write(artifact, f"{number}.baton")

    @staticmethod
    def read(file: str | os.PathLike[str] | BinaryIO) -> Archive:
        try:
            with zipfile.ZipFile(file) as archive:
                index = json.loads(archive.read(_INDEX))
                if index["version"] > VERSION:
                    raise ArtifactError("the library was written by a later Baton")
                models = [load_bytes(archive.read(f"{n}.baton")) for n in range(index["models"])]
                return Archive(index["kind"], index["description"], models)
        except BatonError:
            raise
        except _DAMAGE as error:
            raise ArtifactError(f"the library is damaged, or is not Baton's: {error}") from None


def is_archive(path: str | os.PathLike[str]) -> bool:
    # Looking into a pipe would use it up.
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC
