"""NumPy's dtypes, and the one that it lacks."""

import numpy as np

from baton.errors import UnsupportedError


def dtype_named(name: str) -> np.dtype:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise UnsupportedError("a model with bfloat16 inputs or outputs needs ml_dtypes") from None
    return np.dtype(ml_dtypes.bfloat16)
