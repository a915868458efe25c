"""The builders for images and boxes whose signatures in Relay differ from their ops'."""

import functools
from collections.abc import Callable
from typing import Any

from baton.expr.nodes import Expr, TupleWrapper
from baton.expr.values import Any as AnyExtent
from baton.relay.op.builders import as_expr
from baton.relay.op.generated import GENERATED, builder

_OLDER_METHODS = {"bilinear": "linear", "bicubic": "cubic"}


def _taking_symbolic_sizes(generated: Callable[..., Expr]) -> Callable[..., Expr]:
    @functools.wraps(generated)
    def resize_to(data: Expr, size: Any, *args: Any, **kwargs: Any) -> Expr:
        if isinstance(size, list | tuple):
            size = [-1 if isinstance(each, AnyExtent) else each for each in size]
        return generated(data, size, *args, **kwargs)

    return resize_to


for _name in ("image.resize1d", "image.resize2d", "image.resize3d"):
    builder(_name)(_taking_symbolic_sizes(GENERATED[_name]))


@builder("image.resize")
def resize(
    data: Expr,
    size: Any,
    layout: str = "NCHW",
    method: str = "bilinear",
    coordinate_transformation_mode: str | bool = "half_pixel",
    rounding_method: str = "",
    bicubic_alpha: float = -0.5,
    bicubic_exclude: int = 0,
    out_dtype: Any = None,
    *,
    align_corners: bool | None = None,
) -> Expr:
    """`resize2d` under its older name. At first, `align_corners` stood in the place of the mode."""
    mode = coordinate_transformation_mode if align_corners is None else align_corners
    if not isinstance(mode, str):
        mode = "align_corners" if mode else "asymmetric"
    method = _OLDER_METHODS.get(method.lower(), method.lower())
    choices = layout, method, mode, rounding_method, bicubic_alpha, bicubic_exclude
    return GENERATED["image.resize2d"](data, size, None, *choices, out_dtype=out_dtype)


def _global_pool(kind: str, rank: int, default_layout: str) -> Callable[..., Expr]:
    def pool(data: Expr, layout: str = default_layout, out_layout: str = "") -> Expr:
        """An adaptive pool to the size 1."""
        return GENERATED[f"nn.adaptive_{kind}_pool{rank}d"](data, 1, layout, out_layout)

    pool.__name__ = pool.__qualname__ = f"global_{kind}_pool{rank}d"
    return pool


for _kind in ("avg", "max"):
    for _rank, _layout in ((1, "NCW"), (3, "NCDHW")):
        builder(f"nn.global_{_kind}_pool{_rank}d")(_global_pool(_kind, _rank, _layout))


@builder("vision.get_valid_counts")
def get_valid_counts(
    data: Expr, score_threshold: Any, id_index: int = 0, score_index: int = 1
) -> TupleWrapper:
    threshold = as_expr(score_threshold, "float32")
    return GENERATED["vision.get_valid_counts"](data, threshold, id_index, score_index)


@builder("vision.non_max_suppression")
def non_max_suppression(
    data: Expr,
    valid_count: Expr,
    indices: Expr,
    max_output_size: Any = -1,
    iou_threshold: Any = 0.5,
    force_suppress: bool = False,
    top_k: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = 0,
    return_indices: bool = True,
    invalid_to_bottom: bool = False,
) -> Expr | TupleWrapper:
    limits = as_expr(max_output_size, "int32"), as_expr(iou_threshold, "float32")
    result = GENERATED["vision.non_max_suppression"](
        *(data, valid_count, indices, *limits, force_suppress, top_k),
        *(coord_start, score_index, id_index, return_indices, invalid_to_bottom),
    )
    return result if return_indices else result.astuple()
