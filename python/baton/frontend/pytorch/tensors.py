"""PyTorch's tensors as NumPy's arrays and back, in the same memory."""

from functools import cache

import numpy as np
import torch

from baton.errors import UnsupportedError
from baton.runtime.dlpack import view_at
from baton.runtime.dtypes import dtype_named


def to_array(tensor: torch.Tensor) -> np.ndarray:
    """A read-only array in C's order, which is a copy only if the tensor lies in another.

    Complex numbers become a last axis of two, as they do in ONNX.
    """
    tensor = tensor.resolve_conj().resolve_neg().contiguous()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor)
    dtype = _numpy_dtype(tensor.dtype)
    # `Tensor.numpy` and DLPack count as writes, and the first also forbids resizing for good.
    return view_at(tensor.const_data_ptr(), tensor.shape, dtype, tensor, is_writable=False)


def to_tensor(array: np.ndarray, dtype: torch.dtype) -> torch.Tensor:
    """The inverse of `to_array`."""
    if dtype == torch.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(dtype)
    tensor = torch.from_numpy(array)
    return torch.view_as_complex(tensor) if dtype.is_complex else tensor


def check_tensor(tensor: torch.Tensor) -> None:
    """Refuse one whose elements are not a plain array in main memory."""
    if tensor.device.type != "cpu":
        raise UnsupportedError(f"PyTorch's tensors must be on the CPU, not on {tensor.device}")
    if tensor.layout != torch.strided:
        raise UnsupportedError(f"PyTorch's tensors must be dense, not {tensor.layout}")


@cache
def _numpy_dtype(dtype: torch.dtype) -> np.dtype:
    try:
        return dtype_named(str(dtype).removeprefix("torch."))
    except TypeError:
        raise UnsupportedError(f"the element type {dtype}") from None
