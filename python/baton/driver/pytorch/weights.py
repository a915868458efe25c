"""Tells whether a weight still has the values that were compiled in, mostly without reading it.

A tensor's version counter would miss writes through `.data` or NumPy, and inference tensors have
none. So its storage is marked as copy-on-write. PyTorch clears that mark whenever it hands out a
pointer for writing, and copies nothing, since the storage is not really shared. The mark misses
pointers that are out already: memory that may have one is compared at every call.
"""

import ctypes
import hashlib
from pathlib import Path
from weakref import WeakKeyDictionary

import torch

_DIGESTS: WeakKeyDictionary[torch.UntypedStorage, bytes | None] = WeakKeyDictionary()
"""Each storage's hash when it was last marked, or None if it cannot be. All graphs share these."""

_memcmp = ctypes.CDLL(None).memcmp
_memcmp.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t


class Contents:
    """What a tensor holds now. Its type, shape and strides are for Dynamo to guard."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._digest = _watched_digest(tensor) or _digest(tensor)
        self._copy: bytes | None = None

    def are_in(self, tensor: torch.Tensor) -> bool:
        if digest := _watched_digest(tensor):
            self._copy = None
            return digest == self._digest
        memory = _memory(tensor)
        # Comparing is many times as fast as hashing.
        if self._copy is not None:
            return len(memory) == len(self._copy) and not _memcmp(memory, self._copy, len(memory))
        if _digest(tensor) == self._digest:
            self._copy = bytes(memory)
        return self._copy is not None


def _memory(tensor: torch.Tensor) -> ctypes.Array[ctypes.c_char]:
    """The bytes from its first element to its last."""
    last = sum((n - 1) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True))
    size = (last + 1) * tensor.itemsize if tensor.numel() else 0
    return (ctypes.c_char * size).from_address(tensor.const_data_ptr())


def _digest(tensor: torch.Tensor) -> bytes:
    return hashlib.sha256(_memory(tensor)).digest()


def _watched_digest(tensor: torch.Tensor) -> bytes | None:
    """The hash of the tensor's bytes, or None if a write to it might go unnoticed."""
    storage = tensor.untyped_storage()
    digest = _DIGESTS.get(storage, b"")
    if digest is None or tensor.nbytes != storage.nbytes():
        return None
    if digest and torch._C._is_cow_tensor(tensor):
        return digest
    if _has_alias(tensor):
        return None
    if not _mark(tensor) and _is_in_checkpoint(tensor.const_data_ptr()):
        storage._swap_data_ptr_(storage.clone())
    _DIGESTS[storage] = _digest(tensor) if _mark(tensor) else None
    return _DIGESTS[storage]


def _has_alias(tensor: torch.Tensor) -> bool:
    """Whether something else, such as a NumPy array or a DLPack capsule, holds its storage."""
    own = [tensor] if tensor._base is None else [tensor, tensor._base]
    # Each object in Python counts as a use, and so does a view of its base.
    uses = torch._C._storage_Use_Count(tensor.untyped_storage()._cdata) - 1
    return uses > len(own) or any(x._use_count() > most for most, x in enumerate(own, 1))


def _mark(tensor: torch.Tensor) -> bool:
    """Marks the storage as copy-on-write. False if PyTorch's allocator does not own the memory."""
    try:
        torch._lazy_clone(tensor.detach())
    except RuntimeError:
        return False
    return True


def _is_in_checkpoint(address: int) -> bool:
    """Whether safetensors or `torch.load` has mapped this address, privately, from its file.

    Only one storage leads to such memory, so nothing can tell if that storage moves.
    """
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        span, permissions, offset, _device, inode, *_ = line.split()
        start, end = (int(each, 16) for each in span.split(b"-"))
        if start <= address < end:
            if permissions != b"rw-p" or int(offset, 16) or not int(inode):
                return False
            head = ctypes.string_at(start, 10)
            return head.startswith(b"PK\3\4") or head[4:] == b'\0\0\0\0{"'
    return False
