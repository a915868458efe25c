"""Weights that are quantized in blocks, as `nn.block_dense` takes them."""

import numpy as np

BLOCK_MULTIPLE = 8
"""Only blocks of a multiple of this many codes have a template of their own on a CPU."""

DATA_STEPS = 127
"""Data that is quantized on the fly has this many steps from 0 to its block's largest magnitude."""


def pack_codes(codes: np.ndarray, bits: int) -> np.ndarray:
    """Bytes with these codes along the last axis, whose length must fill them."""
    codes = codes.astype(np.uint8, copy=False)
    return codes if bits == 8 else codes[..., ::2] | (codes[..., 1::2] << 4)


def unpack_codes(packed: np.ndarray, bits: int) -> np.ndarray:
    """The inverse of `pack_codes`."""
    if bits == 8:
        return packed
    *outer, count = packed.shape
    return np.stack([packed & 15, packed >> 4], axis=-1).reshape(*outer, 2 * count)
