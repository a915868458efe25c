"""Reads a model's file, and leaves its weights on the disk until they are needed.

Protobuf would copy every weight into memory, and stops at 2 GB. So this walks the three outer
levels of the wire format (model, graph, initializer), notes where each `raw_data` lies, and
hands protobuf the rest.
"""

import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from baton.errors import ModelError
from baton.frontend.onnx.open_file import OpenFile
from baton.frontend.onnx.weights import Weights
from baton.support.file_kinds import HEAD_BYTES, describe_other
from baton.support.held_file import HeldFile

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5


@dataclass(frozen=True)
class _Field:
    number: int  # 0 unless the field has a length
    start: int
    payload: int
    end: int

    def read(self, file: OpenFile) -> bytes:
        return file.read(self.start, self.end - self.start).tobytes()


def read_model(
    path: Path, held: Mapping[str, HeldFile] | None = None
) -> tuple[onnx.ModelProto, Weights]:
    held = held or {}
    file = OpenFile(held[path.name]) if held else OpenFile.at(path, called="the file")
    status = file.held.status()
    if not stat.S_ISREG(status.st_mode):
        raise ModelError("it is not a regular file")
    if not status.st_size:
        raise ModelError("the file is empty")
    model, weights = onnx.ModelProto(), Weights(file)
    if reason := describe_other(file.read(0, min(HEAD_BYTES, file.size)).tobytes(), "onnx"):
        raise ModelError(f"this is not an ONNX model: {reason}")
    try:
        _merge_model(file, model, weights)
    except DecodeError:
        raise ModelError("this is not an ONNX model, or it is truncated or damaged") from None
    weights.open_external(model, held)
    return model, weights


def _merge_model(file: OpenFile, model: onnx.ModelProto, weights: Weights) -> None:
    for field in _fields(file, 0, file.size):
        if field.number != onnx.ModelProto.GRAPH_FIELD_NUMBER:
            model.MergeFromString(field.read(file))
            continue
        model.graph.SetInParent()
        for part in _fields(file, field.payload, field.end):
            if part.number == onnx.GraphProto.INITIALIZER_FIELD_NUMBER:
                _merge_initializer(file, part, model.graph.initializer.add(), weights)
            else:
                model.graph.MergeFromString(part.read(file))


def _merge_initializer(
    file: OpenFile, whole: _Field, tensor: onnx.TensorProto, weights: Weights
) -> None:
    raw = None
    for field in _fields(file, whole.payload, whole.end):
        if field.number == onnx.TensorProto.RAW_DATA_FIELD_NUMBER:
            raw = field
        else:
            tensor.MergeFromString(field.read(file))
    if raw:
        weights.leave_in_file(tensor, raw.payload, raw.end - raw.payload)


def _fields(file: OpenFile, position: int, end: int) -> Iterator[_Field]:
    while position < end:
        tag, payload = _varint(file, position, end)
        kind = tag & 7
        if kind == _DELIMITED:
            length, payload = _varint(file, payload, end)
        elif kind == _VARINT:
            length = _varint(file, payload, end)[1] - payload
        elif kind in (_FIXED32, _FIXED64):
            length = 4 if kind == _FIXED32 else 8
        else:
            raise DecodeError
        if payload + length > end:
            raise DecodeError
        yield _Field(tag >> 3 if kind == _DELIMITED else 0, position, payload, payload + length)
        position = payload + length


def _varint(file: OpenFile, start: int, end: int) -> tuple[int, int]:
    """The number at `start`, and the position after it."""
    number = 0
    for position in range(start, min(start + 10, end)):
        byte = file.byte(position)
        number |= (byte & 0x7F) << 7 * (position - start)
        if byte < 0x80:
            return number, position + 1
    raise DecodeError
