"""The threshold at which a tensor's distribution loses the least by being quantized."""

import numpy as np
from numpy.typing import ArrayLike

# The count that stands for an empty bin, so that its logarithm is finite.
_EMPTY = 1e-4


def kl_divergence_scale(
    arr: ArrayLike, num_bins: int = 8001, num_quantized_bins: int = 255
) -> float:
    """Tries every symmetric window of a histogram, all at once by running sums.

    P is the window, with what lies outside added to its end bins. Q is the window alone, merged
    into `num_quantized_bins` groups, each of which is spread evenly over its bins that are in use.
    """
    values = np.asarray(arr)
    if not (limit := float(np.abs(values).max(initial=0))):
        return 0.0
    counts, edges = np.histogram(values.astype(np.float64), num_bins, (-limit, limit))
    middle, total = num_bins // 2, counts.sum()
    radii = np.arange(num_quantized_bins // 2, (num_bins + 1) // 2)
    first, last = middle - radii, middle + radii
    mass, used, entropy = (
        np.concatenate([[0], np.cumsum(each)]) for each in (counts, counts > 0, _x_log_x(counts))
    )

    widths = (last - first + 1) // num_quantized_bins
    cuts = first[:, None] + widths[:, None] * np.arange(num_quantized_bins + 1)
    cuts[:, -1] = last + 1
    q_groups = np.diff(mass[cuts])
    q_levels = np.maximum(q_groups / np.maximum(np.diff(used[cuts]), 1), _EMPTY)
    p_groups = q_groups.copy()
    p_groups[:, 0] += mass[first]
    p_groups[:, -1] += total - mass[last + 1]

    ends = _x_log_x(mass[first + 1]) + _x_log_x(total - mass[last])
    p_log_p = entropy[last] - entropy[first + 1] + ends
    p_log_q = (p_groups * np.log(q_levels)).sum(axis=1)
    inside = q_groups.sum(axis=1)
    divergences = (p_log_p - p_log_q) / total + np.log(np.maximum(inside, 1) / total)
    return float(edges[last[np.where(inside > 0, divergences, np.inf).argmin()] + 1])


def _x_log_x(counts: np.ndarray) -> np.ndarray:
    return counts * np.log(np.maximum(counts, 1))
