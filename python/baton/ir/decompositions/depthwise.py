"""The depthwise convolution whose weight has the shape `[channels, multiplier, h, w]`."""

from types import SimpleNamespace

from baton.ir.composing.arrays import reshape
from baton.ir.composing.tensor import Tensor, apply
from baton.ir.decompositions.registry import Attrs, decomposition, relayout
from baton.ir.window import has_multiplier_axis


def in_usual_form(attrs: Attrs, weight: Tensor) -> tuple[Attrs, Tensor]:
    """The attributes and the weight of a 2-D convolution, with all output channels along O."""
    if not has_multiplier_axis(attrs, weight.spec.shape):
        return attrs, weight
    weight = relayout(weight, attrs.kernel_layout, "OIHW")
    usual = SimpleNamespace(**vars(attrs) | {"kernel_layout": "OIHW"})
    return usual, reshape(weight, [attrs.channels, 1, *weight.extents[2:]])


@decomposition("nn.conv2d")
def _convolution(attrs: Attrs, data: Tensor, weight: Tensor) -> Tensor:
    attrs, weight = in_usual_form(attrs, weight)
    return apply("nn.conv2d", data, weight, **vars(attrs))
