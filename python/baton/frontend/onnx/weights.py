"""Turns a model's tensors into arrays, wherever their data lies."""

import hashlib
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import numpy_helper

from baton.errors import ModelError, UnsupportedError
from baton.frontend.onnx.open_file import OpenFile
from baton.support.file_kinds import HEAD_BYTES, describe_kind
from baton.support.held_file import HeldFile
from baton.support.limits import check_shape, check_table

# External data has no location of this name, because no file has.
_MODEL_FILE = "\0"


def numpy_dtype(code: int) -> np.dtype:
    try:
        return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))
    except KeyError:
        raise ModelError(f"{code} is not one of ONNX's element types") from None


def tensors_in(message: Message) -> Iterator[onnx.TensorProto]:
    """Every tensor, however it is nested. Protobuf's own schema says where one can be."""
    pending = [message]
    while pending:
        if isinstance(message := pending.pop(), onnx.TensorProto):
            yield message
        elif not isinstance(message, onnx.ValueInfoProto):
            for field, value in message.ListFields():
                if field.message_type:
                    pending += [value] if isinstance(value, Message) else value


class Weights:
    """Reads a model's tensors. `model_file` is None for a model that did not come from a file.

    Only the files that `open_external` has found are ever read, so `paths` and `digest` cover all
    that an import can see.
    """

    def __init__(self, model_file: OpenFile | None = None) -> None:
        self._files = {_MODEL_FILE: model_file} if model_file else {}
        self._unreadable: dict[str, str] = {}

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self._files.values()]

    def digest(self) -> str | None:
        """A hash of the files, and of the version of ONNX, whose schemas give them meaning."""
        hashes = sorted((location, file.digest()) for location, file in self._files.items())
        key = ascii((onnx.__version__, hashes))
        return hashlib.sha256(key.encode()).hexdigest() if hashes else None

    def marks(self) -> dict[str, str] | None:
        """The mark that each file had when it was hashed, by its name. None if any lacks one."""
        marks = {
            file.path.name if location == _MODEL_FILE else location: file.mark
            for location, file in self._files.items()
            if file.mark
        }
        return marks if len(marks) == len(self._files) > 0 and not self._unreadable else None

    def open_external(self, model: onnx.ModelProto, held: Mapping[str, HeldFile]) -> None:
        """Open every file that the model names. One that fails matters only if it is needed."""
        external = (x for x in tensors_in(model) if x.data_location == onnx.TensorProto.EXTERNAL)
        for location in {_entries(x).get("location", "") for x in external} - self._files.keys():
            if location in held:
                self._files[location] = OpenFile(held[location])
                continue
            try:
                path = _find_beside(self._files[_MODEL_FILE].path, location)
                self._files[location] = OpenFile.at(path)
            except ModelError as error:
                self._unreadable[location] = str(error)

    def leave_in_file(self, tensor: onnx.TensorProto, offset: int, length: int) -> None:
        """Note that the tensor's data lies in the model's own file."""
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in ("location", _MODEL_FILE), ("offset", offset), ("length", length):
                tensor.external_data.add(key=key, value=str(value))

    def check(self, tensor: onnx.TensorProto) -> None:
        """Refuse a tensor whose shape is wrong or whose file is missing, without reading it."""
        if min(tensor.dims, default=0) < 0:
            raise ModelError(f"the tensor {tensor.name!r} has the shape {list(tensor.dims)}")
        check_shape(tensor.dims, f"the tensor {tensor.name!r}")
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            self._locate(tensor)

    def read(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> np.ndarray:
        try:
            if isinstance(tensor, onnx.SparseTensorProto):
                return self._read_sparse(tensor)
            return self._read_dense(tensor)
        except (ValueError, TypeError, IndexError) as error:
            name = (tensor if isinstance(tensor, onnx.TensorProto) else tensor.values).name
            raise ModelError(f"the data of the tensor {name!r} is damaged: {error}") from None

    def _read_dense(self, tensor: onnx.TensorProto) -> np.ndarray:
        self.check(tensor)
        dtype = numpy_dtype(tensor.data_type)
        if tensor.data_type == onnx.TensorProto.STRING:
            raise UnsupportedError("the element type string")
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            return numpy_helper.to_array(tensor)
        file, offset, length = self._locate(tensor)
        data = file.read(offset, length)
        if _stored_bits(dtype) == 8 * dtype.itemsize:
            return (data != 0 if dtype.kind == "b" else data.view(dtype)).reshape(tensor.dims)
        packed = onnx.TensorProto(data_type=tensor.data_type, dims=tensor.dims)
        packed.raw_data = data.tobytes()
        return numpy_helper.to_array(packed)

    def _read_sparse(self, tensor: onnx.SparseTensorProto) -> np.ndarray:
        check_shape(tensor.dims)
        check_table(tensor.dims)
        values, indices = self._read_dense(tensor.values), self._read_dense(tensor.indices)
        dense = np.zeros(tensor.dims, values.dtype)
        if indices.ndim == 1:
            dense.reshape(-1)[indices] = values
        else:
            dense[tuple(indices.T)] = values
        return dense

    def _locate(self, tensor: onnx.TensorProto) -> tuple[OpenFile, int, int]:
        entries = _entries(tensor)
        file = self._file_at(entries.get("location", ""))
        needed = -(-math.prod(tensor.dims) * _stored_bits(numpy_dtype(tensor.data_type)) // 8)
        try:
            offset, length = int(entries.get("offset", 0)), int(entries.get("length", needed))
        except ValueError:
            raise ModelError(f"the tensor {tensor.name!r} has a damaged offset or length") from None
        if length != needed:
            raise ModelError(f"the tensor {tensor.name!r} needs {needed} bytes, but has {length}")
        if not 0 <= offset <= file.size - length:
            head = file.read(0, min(HEAD_BYTES, file.size)).tobytes()
            # Raw data may start with any of the shorter signatures by chance.
            if reason := describe_kind(head, "lfs", "html"):
                raise ModelError(f"{file.path.name} lacks the tensor {tensor.name!r}: {reason}")
            raise ModelError(f"{file.path.name} is truncated: it lacks the tensor {tensor.name!r}")
        return file, offset, length

    def _file_at(self, location: str) -> OpenFile:
        if _MODEL_FILE not in self._files:
            raise ModelError("its weights are in external files, so give the model by its path")
        if location not in self._files:
            raise ModelError(self._unreadable[location])
        return self._files[location]


def _entries(tensor: onnx.TensorProto) -> dict[str, str]:
    return {entry.key: str(entry.value) for entry in tensor.external_data}


def _find_beside(model: Path, location: str) -> Path:
    """The path of external data. Files outside the model's folder are refused, for safety."""
    outside = ModelError(f"the external data {location!r} is outside the model's folder")
    if "\0" in location or os.path.normpath(location).partition("/")[0] in ("", ".."):
        raise outside
    # The model may be a link to one that has its data beside it.
    homes = [Path(os.path.realpath(model.parent)), Path(os.path.realpath(model)).parent]
    path = next((home / location for home in homes if os.path.isfile(home / location)), None)
    if path is None:
        raise ModelError(f"the external data {location!r} is missing from the model's folder")
    if not any(map(Path(os.path.realpath(path)).is_relative_to, homes + _hub_stores(homes[0]))):
        raise outside
    return path


def _hub_stores(folder: Path) -> list[Path]:
    """In the Hugging Face cache, a snapshot's files are links into its repository's `blobs`,
    which may in turn be links into the `blobs` that all repositories share."""
    repositories = [each.parent for each in folder.parents if each.name == "snapshots"]
    return [owner / "blobs" for each in repositories for owner in (each, each.parent)]


def _stored_bits(dtype: np.dtype) -> int:
    """ONNX packs the types that are narrower than a byte."""
    for bits in 2, 4, 6:
        if dtype.name in (f"int{bits}", f"uint{bits}") or dtype.name.startswith(f"float{bits}_"):
            return bits
    return 8 * dtype.itemsize
