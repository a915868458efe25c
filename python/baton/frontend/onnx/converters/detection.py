"""Non-maximum suppression."""

from baton.frontend.onnx.importer import Call
from baton.frontend.onnx.table import converter
from baton.ir.composing import arrays
from baton.ir.composing.checks import require_same
from baton.ir.composing.tensor import Tensor, apply, constant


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
    if call.attrs["center_point_box"]:
        centres, halves = arrays.narrow(boxes, 2, 0, 2), arrays.narrow(boxes, 2, 2, 4) / 2
        # A box with a negative side overlaps nothing.
        halves = arrays.maximum(halves, 0)
        boxes = arrays.concatenate([centres - halves, centres + halves], 2)
    if least_score is None or 0 in least_score.shape:
        eligible = arrays.equal(scores, scores)
    else:
        eligible = scores > arrays.scalar(least_score)
    limits = _scalar_or(most, constant(0)), _scalar_or(overlap, constant(0, boxes.dtype))
    return apply("vision.select_boxes", boxes, scores, eligible, *limits)
