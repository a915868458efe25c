"""Convolutions and pools. Their layouts may have the axes in any order."""

from collections.abc import Callable
from typing import Any

from baton.expr.operators import spread_over_axes
from baton.ir.composing.tensor import Tensor, apply
from baton.ir.layout import spatial_axes
from baton.relax.expr import Call
from baton.relax.operators import Axes, DType, Ints, operator


def _settling(rank: int) -> Callable[[dict[str, Any]], None]:
    def settle(attrs: dict[str, Any]) -> None:
        for key, value in attrs.items():
            attrs[key] = spread_over_axes(key, value, rank) if isinstance(value, list) else value
        attrs["out_layout"] = attrs["out_layout"] or attrs.get("data_layout") or attrs["layout"]

    return settle


def _slide(name: str, data: Tensor, *weight: Tensor, **attrs: Any) -> Tensor:
    """Builds the op without the attributes that repeat its input's, which would bind the passes."""
    if attrs["out_layout"] == attrs.get("data_layout", attrs.get("layout")):
        del attrs["out_layout"]
    if attrs.get("out_dtype") == data.dtype.name:
        del attrs["out_dtype"]
    return apply(name, data, *weight, **attrs)


def convolution(rank: int) -> Callable[..., Call]:
    name, space = f"nn.conv{rank}d", spatial_axes(rank)

    @operator(name, _settling(rank))
    def rule(
        data: Tensor,
        weight: Tensor,
        strides: Ints = (1,) * rank,
        padding: Ints = (0,) * rank,
        dilation: Ints = (1,) * rank,
        groups: int = 1,
        data_layout: str = f"NC{space}",
        kernel_layout: str = f"OI{space}",
        out_layout: str | None = None,
        out_dtype: DType = "",
    ) -> Tensor:
        window = {"strides": strides, "padding": padding, "dilation": dilation, "groups": groups}
        layouts = {"data_layout": data_layout, "kernel_layout": kernel_layout}
        return _slide(
            name, data, weight, **window, **layouts, out_layout=out_layout, out_dtype=out_dtype
        )

    return rule


def transposed_convolution(rank: int) -> Callable[..., Call]:
    name, space = f"nn.conv{rank}d_transpose", spatial_axes(rank)

    @operator(name, _settling(rank))
    def rule(
        data: Tensor,
        weight: Tensor,
        strides: Ints = (1,) * rank,
        padding: Ints = (0,) * rank,
        output_padding: Ints = (0,) * rank,
        dilation: Ints = (1,) * rank,
        groups: int = 1,
        data_layout: str = f"NC{space}",
        kernel_layout: str = f"IO{space}",
        out_layout: str | None = None,
        out_dtype: DType = "",
    ) -> Tensor:
        window = {"strides": strides, "padding": padding, "dilation": dilation, "groups": groups}
        layouts = {"data_layout": data_layout, "kernel_layout": kernel_layout}
        output = {
            "output_padding": output_padding,
            "out_layout": out_layout,
            "out_dtype": out_dtype,
        }
        return _slide(name, data, weight, **window, **layouts, **output)

    return rule


def pool(kind: str, rank: int) -> Callable[..., Call]:
    name = f"nn.{kind}_pool{rank}d"

    @operator(name, _settling(rank))
    def rule(
        data: Tensor,
        pool_size: Ints = (1,) * rank,
        strides: Ints = (1,) * rank,
        padding: Ints = (0,) * rank,
        dilation: Ints = (1,) * rank,
        ceil_mode: bool = False,
        count_include_pad: bool = False,
        layout: str = f"NC{spatial_axes(rank)}",
        out_layout: str | None = None,
    ) -> Tensor:
        window = {"pool_size": pool_size, "strides": strides, "padding": padding}
        window |= {"dilation": dilation, "ceil_mode": ceil_mode}  # type: ignore[dict-item]
        counting = {"count_include_pad": count_include_pad} if kind == "avg" else {}
        return _slide(name, data, **window, **counting, layout=layout, out_layout=out_layout)

    return rule


@operator("nn.adaptive_avg_pool2d", _settling(2))
def adaptive_avg_pool2d(
    data: Tensor, output_size: Axes = None, layout: str = "NCHW", out_layout: str | None = None
) -> Tensor:
    layouts = {"layout": layout, "out_layout": out_layout}
    if output_size == [1, 1]:
        return _slide("nn.global_avg_pool2d", data, **layouts)
    return _slide("nn.adaptive_avg_pool2d", data, output_size=output_size, **layouts)
