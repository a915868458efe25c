"""What an `InferenceSession` knows of an ONNX model beside its plans."""

from dataclasses import dataclass

from baton.runtime.metadata import ModelMetadata
from baton.runtime.signature import TensorInfo


@dataclass(frozen=True)
class Description:
    """What a session reports of its graph. A restart's record keeps it, to spare reading that."""

    outputs: tuple[TensorInfo, ...]
    metadata: ModelMetadata
    free_axes: tuple[tuple[str, ...], ...]  # the fields of each `FreeAxis`
