"""Partitioning for oneDNN."""

import itertools

from baton.expr.module import IRModule
from baton.relax.backend.pattern_registry import (
    get_patterns_with_prefix,
    layer_pattern,
    register_patterns,
)
from baton.relax.transform import FuseOpsByPattern

_LAYERS = ("nn.conv1d", "nn.conv2d", "nn.conv3d", "matmul")
_ACTIVATIONS = ("", "nn.relu", "nn.gelu_tanh", "sigmoid", "tanh")

# Longer chains come later, and so win.
for _activation, _bias, _layer in itertools.product(_ACTIVATIONS, ("", "bias"), _LAYERS):
    _words = (each.removeprefix("nn.") for each in (_layer, _bias, _activation) if each)
    _steps = f"relax.{_layer}", bool(_bias), _activation and f"relax.{_activation}"
    register_patterns([layer_pattern("dnnl." + "_".join(_words), *_steps)])


def partition_for_dnnl(mod: IRModule) -> IRModule:
    """Makes a wrapper of each convolution or product, with its bias and its activation."""
    return FuseOpsByPattern(get_patterns_with_prefix("dnnl"), annotate_codegen=True)(mod)
