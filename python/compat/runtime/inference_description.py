"""What an `InferenceSession` knows of an ONNX model beside its plans."""

from dataclasses import dataclass, field
from typing import Any

from baton.runtime.signature import TensorInfo


@dataclass
class ModelMetadata:
    """What an ONNX model says of itself. An artifact keeps none of it."""

    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(proto: Any) -> "ModelMetadata":
        return ModelMetadata(
            proto.producer_name,
            proto.graph.name,
            proto.graph.doc_string,
            proto.domain,
            proto.doc_string,
            proto.model_version,
            {entry.key: entry.value for entry in proto.metadata_props},
        )


@dataclass(frozen=True)
class Description:
    """What a session reports of its graph. A restart's record keeps it, to spare reading that."""

    outputs: tuple[TensorInfo, ...]
    metadata: ModelMetadata
    free_axes: tuple[tuple[str, ...], ...]  # the fields of each `FreeAxis`
