"""ResNet with pre-activation units (He and others, 2016)."""

from collections.abc import Sequence
from typing import Any

from baton.expr.nodes import Expr, Function, var
from baton.expr.variables import free_vars
from baton.relay import op
from baton.relay.testing import layers
from baton.relay.testing.init import create_workload

# The units in each stage, by the number of layers.
_UNITS = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
    200: (3, 24, 36, 3),
}
_SMALL_IMAGE = 32


class _Layers:
    def __init__(self, layout: str) -> None:
        self._layout = layout

    def conv(self, x: Expr, name: str, channels: int, size: int, stride: int = 1) -> Expr:
        window = {"kernel_size": size, "strides": stride, "padding": size // 2}
        kernel_layout = layers.conv_kernel_layout(self._layout)
        layouts = {"data_layout": self._layout, "kernel_layout": kernel_layout}
        return layers.conv2d(x, None, name=name, channels=channels, **window, **layouts)

    def norm(self, x: Expr, name: str, scale: bool = True) -> Expr:
        axis = self._layout.index("C")
        return layers.batch_norm_infer(x, name=name, axis=axis, epsilon=2e-5, scale=scale)

    def activate(self, x: Expr, name: str) -> Expr:
        return op.nn.relu(self.norm(x, name))

    def unit(
        self, x: Expr, name: str, channels: int, stride: int, is_first: bool, bottleneck: bool
    ) -> Expr:
        narrow = channels // 4
        steps = [(narrow, 1), (narrow, 3), (channels, 1)] if bottleneck else [(channels, 3)] * 2
        y = active = self.activate(x, f"{name}_bn1")
        for number, (width, size) in enumerate(steps, start=1):
            y = self.activate(y, f"{name}_bn{number}") if number > 1 else y
            y = self.conv(y, f"{name}_conv{number}", width, size, stride if number == 1 else 1)
        return y + (self.conv(active, f"{name}_sc", channels, 1, stride) if is_first else x)


def get_net(
    batch_size: int,
    num_classes: int,
    num_layers: int = 50,
    image_shape: Sequence[int] = (3, 224, 224),
    layout: str = "NCHW",
    dtype: str = "float32",
) -> Function:
    """`image_shape` is in the order of `layout`."""
    shape = (batch_size, *image_shape)
    is_small = shape[layout.index("H")] <= _SMALL_IMAGE
    units: Sequence[int]
    if num_layers in _UNITS:
        units, stem, bottleneck = _UNITS[num_layers], 64, num_layers >= 50
    elif is_small and num_layers > 2 and (num_layers - 2) % 6 == 0:
        units, stem, bottleneck = [(num_layers - 2) // 6] * 3, 16, False
    else:
        raise ValueError(f"a ResNet has {list(_UNITS)} layers, or 6n + 2 for small images")

    make = _Layers(layout)
    x = make.norm(var("data", shape=shape, dtype=dtype), "bn_data", scale=False)
    if is_small:
        x = make.conv(x, "conv0", stem, 3)
    else:
        x = make.activate(make.conv(x, "conv0", stem, 7, 2), "bn0")
        x = op.nn.max_pool2d(x, pool_size=3, strides=2, padding=1, layout=layout)
    for stage, count in enumerate(units):
        channels = (stem << stage) * (4 if bottleneck else 1)
        for index in range(count):
            name, stride = f"stage{stage + 1}_unit{index + 1}", 2 if stage and not index else 1
            x = make.unit(x, name, channels, stride, index == 0, bottleneck)
    x = op.nn.batch_flatten(op.nn.global_avg_pool2d(make.activate(x, "bn1"), layout))
    scores = op.nn.softmax(layers.dense_add_bias(x, units=num_classes, name="fc1"))
    return Function(free_vars(scores), scores)


def get_workload(
    batch_size: int = 1,
    num_classes: int = 1000,
    num_layers: int = 18,
    image_shape: Sequence[int] = (3, 224, 224),
    layout: str = "NCHW",
    dtype: str = "float32",
) -> Any:
    """The module and its random parameters."""
    return create_workload(get_net(batch_size, num_classes, num_layers, image_shape, layout, dtype))
