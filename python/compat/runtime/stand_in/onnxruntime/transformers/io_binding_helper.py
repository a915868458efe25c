"""The conversions between names of types with which Optimum prepares a model's inputs."""

from typing import Any

from baton.runtime.dtypes import dtype_named
from baton.runtime.inference_values import dtype_name_of


class TypeHelper:
    """Takes the type of a `NodeArg`, such as "tensor(float)"."""

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type:
        return dtype_named(dtype_name_of(ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        import torch

        return getattr(torch, dtype_name_of(ort_type))
