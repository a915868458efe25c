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
    "sin": (np.sin, 2),
    "cos": (np.cos, 2),
    "tan": (np.tan, 4),
    "asin": (np.arcsin, 2.5),
    "acos": (np.arccos, 1.5),
    "atan": (np.arctan, 2),
    "sinh": (np.sinh, 2),
    "cosh": (np.cosh, 2),
    "asinh": (np.arcsinh, 4),
    "acosh": (np.arccosh, 4),
    "atanh": (np.arctanh, 3.5),
    "log2": (np.log2, 1),
    "log10": (np.log10, 1),
}
OF_FLOAT64 = {"exp": 1, "expm1": 2, "log": 1.5, "tanh": 3, "sin": 2.5, "cos": 2.5, "tan": 4.5}
LIMITS = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 3e38, -3e38, 104, -104], np.float32)
FLUSHED_BELOW = 2e-38


def run(target, body, *arrays):
    require_machine_for(target)
    module, inputs = trace(body, *arrays)
    return list(baton.compile(module, target=target).run(inputs).values())


def ulps(found, exact):
    return np.abs(found - exact) / np.spacing(np.abs(exact).astype(found.dtype))


def near_turns(dtype):
    """The floats nearest to multiples of a quarter turn, whose reduction cancels the most."""
    return (np.geomspace(1, 1e9, 20_000).round() * (np.pi / 2)).astype(dtype)


@targets
@np.errstate(all="ignore")
def test_polynomials(target):
    every_exponent = np.arange(0, 2**32, 20011).astype(np.uint32).view(np.float32)
    ordinary = np.linspace(-12, 12, 200_001, dtype=np.float32)
    x = np.concatenate(
        [
            LIMITS,
            np.float32([1, -1, 88.72, 88.73, 89.41, 89.42]),
            every_exponent,
            ordinary,
            near_turns(np.float32),
        ]
    )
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


@targets
@np.errstate(all="ignore")
def test_series_of_float64(target):
    rng = np.random.default_rng(0)
    every_exponent = rng.integers(0, 2**64, 50_000, np.uint64).view(np.float64)
    ordinary = [rng.uniform(-reach, reach, 30_000) for reach in (1, 20, 750)]
    x = np.concatenate(
        [LIMITS, [5e-324, 709.78, 709.79], every_exponent, *ordinary, near_turns(float)]
    )
    results = run(target, lambda x: [getattr(ops, name)(x) for name in OF_FLOAT64], x)
    for (name, most), found in zip(OF_FLOAT64.items(), results, strict=True):
        exact = getattr(np, name)(x.astype(np.longdouble))
        rounded = exact.astype(np.float64)
        is_limit = ~np.isfinite(rounded) | (rounded == 0)
        assert_same_bits(found[is_limit], rounded[is_limit])
        assert ulps(found, exact)[~is_limit].max() <= most, name


@targets
@np.errstate(all="ignore")
def test_powers_and_remainders(target):
    rng = np.random.default_rng(0)
    special = np.float32([*LIMITS, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e-45, -1e-45, 2**24 - 1])
    bases = rng.integers(0, 2**32, 50_000, np.uint32).view(np.float32)
    bases = np.concatenate([bases, rng.uniform(0.5, 2, 50_000)], dtype=np.float32)
    # These reach from the subnormals to infinity.
    exponents = (rng.uniform(-105, 90, len(bases)) / np.log(abs(bases))).astype(np.float32)
    x = np.concatenate([special.repeat(len(special)), bases, bases])
    y = np.concatenate([np.tile(special, len(special)), exponents, exponents.round()])

    def body(x, y):
        return ops.power(x, y), ops.power(x, ops.constant(np.float32(0.5))), ops.mod(x, y)

    *powers, remainders = run(target, body, x, y)
    assert_same_bits(remainders, np.fmod(x, y))
    for found, exponent in zip(powers, (y, np.full_like(y, 0.5)), strict=True):
        exact = np.power(x.astype(np.float64), exponent.astype(np.float64))
        rounded = exact.astype(np.float32)
        is_limit = ~np.isfinite(rounded) | (rounded == 0) | (exact == rounded)
        assert_same_bits(found[is_limit], rounded[is_limit])
        assert ulps(found, exact)[~is_limit].max() <= 0.6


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
