"""The polynomials' errors and limits, and conversions of half floats."""

import math

import ml_dtypes
import numpy as np
import pytest

import baton
from baton.ir.dialect import ops
from support.kernels import BASELINE, HASWELL, require_machine_for
from support.programs import trace

# With and without instructions for multiply-adds and for halves.
targets = pytest.mark.parametrize("target", [HASWELL, BASELINE])

# The exact function, and the largest error in units in the last place.
FUNCTIONS = {
    "exp": (np.exp, 1.5),
    "expm1": (np.expm1, 2),
    "log": (np.log, 1),
    "log1p": (np.log1p, 2.5),
    "erf": (np.vectorize(math.erf), 6),
    "tanh": (np.tanh, 6),
}
LIMITS = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 3e38, -3e38, 104, -104], np.float32)
FLUSHED_BELOW = 2e-38


def run(target, body, *arrays):
    require_machine_for(target)
    module, inputs = trace(body, *arrays)
    return list(baton.compile(module, target=target).run(inputs).values())


def ulps(found, exact):
    return np.abs(found - exact) / np.spacing(np.abs(exact).astype(np.float32))


@targets
@np.errstate(all="ignore")
def test_polynomials(target):
    every_exponent = np.arange(0, 2**32, 20011).astype(np.uint32).view(np.float32)
    ordinary = np.linspace(-12, 12, 200_001, dtype=np.float32)
    x = np.concatenate([LIMITS, np.float32([1, -1, 88.72, 88.73]), every_exponent, ordinary])
    results = run(target, lambda x: [getattr(ops, name)(x) for name in FUNCTIONS], x)
    for (name, (function, most)), found in zip(FUNCTIONS.items(), results, strict=True):
        exact = function(x.astype(np.float64))
        rounded = exact.astype(np.float32)
        is_limit = ~np.isfinite(rounded) | (rounded == 0)
        is_limit[: len(LIMITS)] |= np.isin(rounded[: len(LIMITS)], (-1, 1))
        np.testing.assert_array_equal(found[is_limit], rounded[is_limit], name)
        assert (np.signbit(found) == np.signbit(rounded))[rounded == 0].all(), name
        is_flushed = (found == 0) & (exact < FLUSHED_BELOW) & (name == "exp")
        assert ulps(found, exact)[~is_limit & ~is_flushed].max() <= most, name
        assert name not in ("erf", "tanh") or np.nanmax(np.abs(found)) == 1


def assert_same_bits(found, wanted):
    """Any NaN stands for any other."""
    is_nan = np.isnan(wanted)
    assert np.isnan(found[is_nan]).all()
    bits = f"u{wanted.itemsize}"
    np.testing.assert_array_equal(found.view(bits)[~is_nan], wanted.view(bits)[~is_nan])


@targets
@pytest.mark.parametrize("dtype", [np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)], ids=str)
@np.errstate(all="ignore")
def test_every_half_and_every_tie_converts(target, dtype):
    halves = np.arange(2**16).astype(np.uint16).view(dtype)
    wide = halves.astype(np.float32)
    steps = np.diff(wide.astype(np.float64))
    ties = np.concatenate([wide[:-1] + steps / 2, wide[1:] + steps / 2]).astype(np.float32)
    sweep = np.arange(0, 2**32, 65521).astype(np.uint32).view(np.float32)
    near = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
    floats = np.concatenate([wide, ties, *near, sweep])

    def convert(halves, floats):
        return ops.cast(halves, dtype="float32"), ops.cast(floats, dtype=dtype.name)

    widened, narrowed = run(target, convert, halves, floats)
    assert_same_bits(widened, wide)
    assert_same_bits(narrowed, floats.astype(dtype))
