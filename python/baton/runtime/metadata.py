"""What a model says of itself, beside its graph."""

from dataclasses import dataclass, field


@dataclass
class ModelMetadata:
    """The fields have ONNX Runtime's names. Models keep labels and alphabets in the last."""

    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)
