"""What the ops on images give, worked out an element at a time. Images are NCHW."""

import itertools
import math

import numpy as np

_ROUNDINGS = {
    "round": lambda x: math.floor(x + 0.5),
    "round_prefer_ceil": lambda x: math.floor(x + 0.5),
    "round_prefer_floor": lambda x: math.ceil(x - 0.5),
    "floor": lambda x: math.floor(x + 1e-5),
    "ceil": lambda x: math.ceil(x - 1e-5),
}


def _source(mode, i, n, m, roi):
    return {
        "half_pixel": (i + 0.5) * n / m - 0.5,
        "pytorch_half_pixel": (i + 0.5) * n / m - 0.5 if m > 1 else 0,
        "asymmetric": i * n / m,
        "tf_half_pixel_for_nn": (i + 0.5) * n / m,
        "align_corners": i * (n - 1) / max(m - 1, 1),
        "tf_crop_and_resize": (roi[0] + (roi[1] - roi[0]) * (i / (m - 1) if m > 1 else 0.5))
        * (n - 1),
    }[mode]


def _cubic(distance, a):
    d = abs(distance)
    return (a + 2) * d**3 - (a + 3) * d**2 + 1 if d <= 1 else a * (d**3 - 5 * d**2 + 8 * d - 4)


def resize(
    x,
    size,
    method="linear",
    mode="half_pixel",
    rounding="",
    alpha=-0.5,
    exclude=0,
    roi=None,
    fill=0,
):
    rounding = rounding or ("round" if mode == "align_corners" else "floor")
    result, outside = x.astype(float), np.zeros((), bool)
    for axis, m in enumerate(size):
        n, bounds = x.shape[2 + axis], (0, 1) if roi is None else roi[axis :: len(size)]
        matrix, sources = (
            np.zeros((m, n)),
            np.array([_source(mode, i, n, m, bounds) for i in range(m)]),
        )
        for row, at in zip(matrix, sources, strict=True):
            low = math.floor(at)
            taps = {
                "nearest_neighbor": {_ROUNDINGS[rounding](at): 1},
                "linear": {low: 1 - (at - low), low + 1: at - low},
                "cubic": {k: _cubic(at - k, alpha) for k in range(low - 1, low + 3)},
            }[method]
            for k, weight in taps.items():
                row[min(max(k, 0), n - 1)] += 0 if exclude and not 0 <= k < n else weight
            row /= row.sum()
        result = np.moveaxis(np.tensordot(matrix, result, (1, 2 + axis)), 0, 2 + axis)
        outside = np.logical_or.outer(outside, (sources < 0) | (sources > n - 1))
    return np.where(outside & (mode == "tf_crop_and_resize"), fill, result).astype(np.float32)


def bilinear(image, y, x):
    """Of `[channel, row, column]`, which is 0 outside."""
    total = np.zeros(len(image))
    for i, j in itertools.product(*((math.floor(at), math.floor(at) + 1) for at in (y, x))):
        if 0 <= i < image.shape[1] and 0 <= j < image.shape[2]:
            total += image[:, i, j] * (1 - abs(y - i)) * (1 - abs(x - j))
    return total


def grid_sample(x, grid, method="bilinear", padding="zeros", align_corners=True):
    def place(unit, n):
        at = (unit + 1) / 2 * (n - 1) if align_corners else ((unit + 1) * n - 1) / 2
        at = min(max(at, 0), n - 1) if padding == "border" else at
        return round(at) if method == "nearest" else at

    result = np.zeros((*x.shape[:2], *grid.shape[2:]), np.float32)
    for n, i, j in np.ndindex(len(x), *grid.shape[2:]):
        result[n, :, i, j] = bilinear(x[n], *map(place, grid[n, ::-1, i, j].tolist(), x.shape[2:]))
    return result


def deformable_conv2d(x, offset, weight, stride, padding, dilation, offset_groups, groups):
    outputs, inputs, *kernel = weight.shape
    shifts = offset.reshape(len(x), offset_groups, *kernel, 2, *offset.shape[2:])
    result = np.zeros((len(x), outputs, *offset.shape[2:]))
    for n, i, j, u, v in np.ndindex(len(x), *offset.shape[2:], *kernel):
        at = np.array([i, j]) * stride - padding + np.array([u, v]) * dilation
        parts = zip(np.split(x[n], offset_groups), shifts[n, :, u, v, :, i, j], strict=True)
        seen = np.concatenate([bilinear(part, *(at + shift)) for part, shift in parts])
        filters = weight[..., u, v].reshape(groups, -1, inputs)
        result[n, :, i, j] += (filters @ seen.reshape(groups, inputs, 1)).ravel()
    return result.astype(np.float32)


def roi_align(x, rois, size, scale, ratio, pool):
    def samples(start, end, count, cell):
        width = max(end - start, 1) / count
        many = ratio if ratio > 0 else math.ceil(width)
        return [start + width * (cell + (k + 0.5) / many) for k in range(many)]

    def sample(image, *point):
        is_near = all(-1 <= at <= n for at, n in zip(point, x.shape[2:], strict=True))
        return bilinear(image, *np.clip(point, 0, np.subtract(x.shape[2:], 1))) * is_near

    result = np.zeros((len(rois), x.shape[1], *size), np.float32)
    for r, i, j in np.ndindex(len(rois), *size):
        x1, y1, x2, y2 = rois[r, 1:] * scale
        points = itertools.product(samples(y1, y2, size[0], i), samples(x1, x2, size[1], j))
        result[r, :, i, j] = pool([sample(x[int(rois[r, 0])], *each) for each in points], axis=0)
    return result


def roi_pool(x, rois, size, scale):
    def span(first, last, count, cell):
        length = max(last - first + 1, 1)
        bounds = math.floor(cell * length / count), math.ceil((cell + 1) * length / count)
        return slice(*(max(first + each, 0) for each in bounds))

    result = np.zeros((len(rois), x.shape[1], *size), np.float32)
    for r, i, j in np.ndindex(len(rois), *size):
        x1, y1, x2, y2 = (math.floor(each * scale + 0.5) for each in rois[r, 1:])
        seen = x[int(rois[r, 0]), :, span(y1, y2, size[0], i), span(x1, x2, size[1], j)]
        result[r, :, i, j] = seen.max((1, 2)) if seen.size else 0
    return result


def adaptive_pool(x, size, pool):
    result = np.zeros((*x.shape[:2], *size), x.dtype)
    for cell in np.ndindex(*size):
        axes = zip(cell, x.shape[2:], size, strict=True)
        window = [slice(i * n // m, math.ceil((i + 1) * n / m)) for i, n, m in axes]
        result[..., *cell] = pool(x[..., *window], axis=tuple(range(2, x.ndim)))
    return result


def lrn(x, size, bias, alpha, beta):
    reach = size // 2
    sums = [(x[:, max(c - reach, 0) : c + reach + 1] ** 2).sum(1) for c in range(x.shape[1])]
    return x / (bias + alpha * np.stack(sums, 1) / size) ** beta
