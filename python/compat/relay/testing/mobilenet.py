"""MobileNet, version 1 (Howard and others, 2017)."""

from collections.abc import Sequence
from typing import Any

from baton.expr.nodes import Expr, Function, var
from baton.expr.variables import free_vars
from baton.ir.layout import Layout
from baton.relay import op
from baton.relay.testing import layers
from baton.relay.testing.init import create_workload

# The output channels and the stride of each separable block.
_BLOCKS = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2)]
_BLOCKS += [(512, 1)] * 5 + [(1024, 2), (1024, 1)]


def mobile_net(
    num_classes: int = 1000,
    data_shape: Sequence[int] = (1, 3, 224, 224),
    dtype: str = "float32",
    alpha: float = 1.0,
    layout: str = "NCHW",
) -> Function:
    """`alpha` scales the number of channels."""

    def block(x: Expr, name: str, channels: int, size: int, stride: int, groups: int = 1) -> Expr:
        kernel_layout = layers.conv_kernel_layout(layout, groups > 1)
        shape = Layout.parse(kernel_layout).shape({"O": channels, "I": 1, "H": size, "W": size})
        weight = var(f"{name}_weight", shape=shape, dtype=dtype) if groups > 1 else None
        window = {"kernel_size": size, "strides": stride, "padding": size // 2}
        layouts = {"data_layout": layout, "kernel_layout": kernel_layout}
        x = layers.conv2d(
            x, weight, name=name, channels=channels, groups=groups, **window, **layouts
        )
        return op.nn.relu(layers.batch_norm_infer(x, name=f"{name}_bn", axis=layout.index("C")))

    width = int(32 * alpha)
    x = block(var("data", shape=data_shape, dtype=dtype), "conv_block_1_conv", width, 3, 2)
    for number, (channels, stride) in enumerate(_BLOCKS, start=1):
        name = f"separable_conv_block_{number}"
        x = block(x, f"{name}_depthwise", width, 3, stride, groups=width)
        width = int(channels * alpha)
        x = block(x, f"{name}_pointwise", width, 1, 1)
    x = op.nn.batch_flatten(op.nn.global_avg_pool2d(x, layout))
    scores = op.nn.softmax(layers.dense_add_bias(x, units=num_classes, name="fc"))
    return Function(free_vars(scores), scores)


def get_workload(
    batch_size: int = 1,
    num_classes: int = 1000,
    image_shape: Sequence[int] = (3, 224, 224),
    dtype: str = "float32",
    layout: str = "NCHW",
) -> Any:
    """The module and its random parameters. `image_shape` is in the order of `layout`."""
    shape = (batch_size, *image_shape)
    return create_workload(mobile_net(num_classes, shape, dtype, layout=layout))
