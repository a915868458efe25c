"""Non-maximum suppression."""

import numpy as np

from baton.frontend.onnx import arrays
from baton.frontend.onnx.checks import require_same
from baton.frontend.onnx.converters.ordering import argsort
from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.frontend.onnx.tensor import Tensor, apply, constant


def _scalar_or(operand: Tensor | None, default: Tensor) -> Tensor:
    return default if operand is None or 0 in operand.shape else arrays.scalar(operand)


@converter("NonMaxSuppression", choices={"center_point_box": (0, 1)})
def non_max_suppression(
    call: Call,
    boxes: Tensor,
    scores: Tensor,
    most: Tensor | None = None,
    overlap: Tensor | None = None,
    least_score: Tensor | None = None,
) -> Tensor:
    require_same(boxes.extent(1), scores.extent(2))
    first, second = arrays.narrow(boxes, 2, 0, 2), arrays.narrow(boxes, 2, 2, 4)
    if call.attrs["center_point_box"]:
        corners = [first - second / 2, first + second / 2]
    else:
        corners = [arrays.minimum(first, second), arrays.maximum(first, second)]
    order = argsort(scores, ascending=False)
    ranked = apply("take", arrays.concatenate(corners, 2), order, axis=1, batch_dims=1)
    ranked_scores = apply("gather", scores, order, axis=-1)
    if least_score is None or 0 in least_score.shape:
        eligible = arrays.equal(ranked_scores, ranked_scores)
    else:
        eligible = ranked_scores > arrays.scalar(least_score)
    limits = _scalar_or(most, constant(0)), _scalar_or(overlap, constant(0, boxes.dtype))
    kept = apply("vision.suppress_overlaps", ranked, eligible, *limits)

    found = arrays.cast(apply("argwhere", kept), np.int64)
    box_numbers = apply("gather_nd", order, arrays.transpose(found, [1, 0]))
    return arrays.concatenate([arrays.narrow(found, 1, 0, 2), arrays.unsqueeze(box_numbers, 1)], 1)
