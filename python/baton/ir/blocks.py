"""Weights that are quantized in blocks, as `nn.block_dense` takes them."""

import numpy as np

BLOCK_MULTIPLE = 8
"""Only blocks of a multiple of this many codes have a template of their own on a CPU."""

DATA_STEPS = 127
"""Data that is quantized on the fly has this many steps from 0 to its block's largest magnitude."""


def pack_codes(codes: np.ndarray, bits: int) -> np.ndarray:
    """Packs codes of 4 or 8 bits into bytes along the last axis. They must fill whole bytes."""
    codes = codes.astype(np.uint8, copy=False)
    return codes if bits == 8 else codes[..., ::2] | (codes[..., 1::2] << 4)


def unpack_codes(packed: np.ndarray, bits: int) -> np.ndarray:
    """A byte for each code of 2, 4 or 8 bits along the last axis. The lowest bits come first."""
    if bits == 8:
        return packed
    *outer, count = packed.shape
    codes = [packed >> shift & (2**bits - 1) for shift in range(0, 8, bits)]
    return np.stack(codes, axis=-1).reshape(*outer, len(codes) * count)
