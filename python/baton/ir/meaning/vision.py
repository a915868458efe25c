"""Non-maximum suppression."""

import numpy as np

from baton.ir.dialect import Node
from baton.ir.meaning.ordering import ranking
from baton.ir.meaning.registry import meaning, widened


@meaning("vision.suppress_overlaps")
def suppress_overlaps(
    node: Node, boxes: np.ndarray, eligible: np.ndarray, limit: np.ndarray, threshold: np.ndarray
) -> np.ndarray:
    low, high = np.split(widened(boxes), 2, -1)
    areas = (high - low).prod(-1)
    kept = np.zeros_like(eligible)
    for box in map(tuple, np.argwhere(eligible)):
        rivals = (*box[:-1], np.flatnonzero(kept[box[:-1]]))
        sides = np.minimum(high[rivals], high[box]) - np.maximum(low[rivals], low[box])
        shared = sides.prod(-1)
        overlaps = shared / (areas[rivals] + areas[box] - shared) > widened(threshold)
        kept[box] = len(shared) < limit and not (overlaps & (sides > 0).all(-1)).any()
    return kept


@meaning("vision.select_boxes")
def select_boxes(
    node: Node, boxes: np.ndarray, scores: np.ndarray, eligible: np.ndarray, *limits: np.ndarray
) -> np.ndarray:
    order = ranking(scores, 2, is_ascending=False)
    corners = np.split(boxes, 2, -1)
    boxes = np.concatenate([np.minimum(*corners), np.maximum(*corners)], -1)
    ranked = np.take_along_axis(boxes[:, None], order[..., None], 2)
    kept = suppress_overlaps(node, ranked, np.take_along_axis(eligible, order, 2), *limits)
    return np.column_stack([np.argwhere(kept)[:, :2], order[kept]])
