"""Builds small programs, and compares what they give before and after the compiler's work."""

import numpy as np
from mlir import ir

import baton
from baton.ir.dialect import TensorSpec
from baton.ir.dialect.types import flatten, from_type, is_float, to_type
from baton.ir.interpreter import interpret
from baton.ir.module import (
    building,
    clone_module,
    entry_function,
    finish_function,
    input_names,
    start_function,
)
from baton.passes import run_pipeline

# Relative to the largest magnitude in the expected array.
TOLERANCES = {"float64": 1e-11, "float32": 2e-5, "float16": 4e-3, "bfloat16": 3e-2}


def random(*shape, dtype="float32", seed=0):
    """Normal floats, small integers or bools. Other shapes or seeds give other values."""
    generator = np.random.default_rng([seed, *shape])
    dtype = np.dtype(dtype)
    if is_float(dtype):
        return generator.standard_normal(shape).astype(dtype)
    low, high = {"b": (0, 2), "u": (0, 10), "i": (-9, 10)}[dtype.kind]
    return generator.integers(low, high, shape).astype(dtype)


def trace(body, *arrays):
    """A module of the ops that `body` builds from values like `arrays`, and its inputs."""
    inputs = {f"x{position}": np.asarray(array) for position, array in enumerate(arrays)}
    return trace_specs(body, *(TensorSpec(x.shape, x.dtype) for x in inputs.values())), inputs


def trace_specs(body, *specs):
    with building() as module:
        types = [(f"x{position}", to_type(spec)) for position, spec in enumerate(specs)]
        function = start_function("main", types)
        with ir.InsertionPoint(function.entry_block):
            results = body(*function.arguments)
        results = results if isinstance(results, tuple | list) else [results]
        finish_function(function, [(f"y{i}", result) for i, result in enumerate(results)])
    return module


def random_inputs(module):
    def draw(spec, seed):
        if isinstance(spec, tuple):
            return tuple(draw(field, seed * 8 + i) for i, field in enumerate(spec))
        return random(*spec.shape, dtype=spec.dtype, seed=seed)

    entry = entry_function(module)
    arguments = zip(input_names(entry), entry.arguments, strict=True)
    return {name: draw(from_type(x.type), seed) for seed, (name, x) in enumerate(arguments)}


def assert_close(actual, expected, tolerance=None):
    """The same shape and dtype, and the same values but for a float's rounding."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if not is_float(expected.dtype):
        np.testing.assert_array_equal(actual, expected)
        return
    tolerance = TOLERANCES[expected.dtype.name] if tolerance is None else tolerance
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def assert_same_outputs(actual, expected, tolerance=None):
    actual, expected = (flatten(tuple(outputs.values())) for outputs in (actual, expected))
    for found, wanted in zip(actual, expected, strict=True):
        assert_close(found, wanted, tolerance)


def assert_passes_keep_result(pipeline, module, inputs=None, tolerance=None):
    """Returns a copy of the module on which the passes have run."""
    inputs = random_inputs(module) if inputs is None else inputs
    changed = clone_module(module)
    run_pipeline(changed, pipeline)
    assert_same_outputs(interpret(changed, inputs), interpret(module, inputs), tolerance)
    return changed


def assert_compiles_right(module, inputs=None, *, opt_levels=(3,), tolerance=None, **options):
    """Generated code gives what the NumPy meaning gives."""
    inputs = random_inputs(module) if inputs is None else inputs
    expected = interpret(module, inputs)
    for opt_level in opt_levels:
        model = baton.compile(module, opt_level=opt_level, **options)
        assert_same_outputs(model.run(inputs), expected, tolerance)
