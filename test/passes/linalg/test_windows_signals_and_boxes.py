"""Pools, Fourier transforms and suppression at the sizes where their lowerings change method."""

import numpy as np
import pytest

from support.operators import Case, Known, assert_cases_compile_right, special_values
from support.programs import random


def test_pools_with_vectors_along_the_rows():
    x = random(1, 2, 9, 37)
    awkward = x.copy()
    awkward[0, 0, 4, ::2][:15] = special_values("float32")
    narrow = {"pool_size": [3, 3], "strides": [2, 2], "padding": [1, 1, 1, 0], "ceil_mode": True}
    wide = {"pool_size": [5, 9], "padding": [2, 4, 1, 3], "dilation": [1, 2]}
    cases = [Case("nn.max_pool2d", awkward, **window) for window in (narrow, wide)]
    cases += [Case("nn.avg_pool2d", x, **window) for window in (narrow, wide)]
    cases += [
        Case(
            "nn.max_pool1d",
            random(1, 1, 99, dtype="int8"),
            pool_size=[2],
            strides=[3],
            padding=[1, 1],
        )
    ]
    assert_cases_compile_right(cases)


def test_columns_to_image():
    window = {"output_size": [7, 20], "kernel_size": [3, 4], "padding": [1, 0, 0, 2]}
    cases = [
        Case("nn.col2im", random(1, 2, 12, 6 * 19), **window),
        Case("nn.col2im", random(1, 2, 12, 3 * 4), strides=[2, 5], **window),
        Case("nn.col2im", random(1, 2, 12, 4 * 7), strides=[1, 2], dilation=[2, 3], **window),
    ]
    assert_cases_compile_right(cases)


@pytest.mark.parametrize(
    "lengths", [(1, 90, 67), pytest.param((2, 61, 64, 134, 1001, 2**15), marks=pytest.mark.full)]
)
def test_fourier_transforms(lengths):
    """67 is a prime that is too large for a stage."""
    cases = [
        Case("signal.fft", random(3, n, 1 + n % 2), inverse=n > 70, bins=n // 2 * (n % 3 == 0))
        for n in lengths
    ]
    assert_cases_compile_right(cases)


@pytest.mark.parametrize("is_known", [True, False])
def test_suppression_among_many_boxes(is_known):
    """In the first class the best few boxes reach the limit. In the second they are all one box."""
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 90, (1, 600, 2))
    boxes = np.concatenate([corners, corners + 12], -1, dtype=np.float32)
    boxes[0, :300], boxes[0, 400] = boxes[0, 0], np.nan
    scores = rng.random((1, 3, 600), np.float32).round(2)
    scores[0, 1, :300] += 1
    scores[0, 2, 310:325] = special_values("float32")
    limit = Known(np.int64(70)) if is_known else np.int64(20)
    eligible = np.isnan(scores) | (scores > 0.1)
    case = Case("vision.select_boxes", boxes, scores, eligible, limit, np.float32(0.4))
    assert_cases_compile_right([case])
