"""Each operator's gradient, by family. Importing this package registers them all."""

from baton.passes.gradient.rules import (  # noqa: F401
    convolution,
    elementwise,
    indexing,
    matmul,
    normalization,
    reduction,
    resampling,
    shape,
)
