"""Partitioning for cuDNN."""

from baton.expr.module import IRModule
from baton.relax.backend.pattern_registry import (
    get_patterns_with_prefix,
    layer_pattern,
    register_patterns,
)
from baton.relax.transform import FuseOpsByPattern

_CONVOLUTION = "relax.nn.conv2d"

# The names are TVM's. They cover NCHW with OIHW too.
register_patterns(
    [
        layer_pattern("cudnn.conv2d.nhwc_ohwi", _CONVOLUTION),
        layer_pattern("cudnn.conv2d.nhwc_ohwi_bias", _CONVOLUTION, True),
        layer_pattern("cudnn.conv2d.nhwc_ohwi_bias_relu", _CONVOLUTION, True, "relax.nn.relu"),
    ]
)


def partition_for_cudnn(mod: IRModule) -> IRModule:
    """Makes a wrapper of each convolution, with its bias and its ReLU. RunCodegen comes next."""
    patterns = get_patterns_with_prefix("cudnn")
    return FuseOpsByPattern(patterns, bind_constants=False, annotate_codegen=True)(mod)
