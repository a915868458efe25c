"""Builds small programs with open axes, and checks passes on them at several sizes."""

import numpy as np
from mlir import ir

from baton.ir.dialect import DYNAMIC, TensorSpec
from baton.ir.dialect.types import to_type
from baton.ir.extents import analysing
from baton.ir.interpreter import interpret
from baton.ir.module import building, clone_module, finish_function, start_function
from baton.ir.sizes import Sizes
from baton.passes import run_pipeline
from support.programs import assert_same_outputs, random


def trace_open(body, *shapes, named=True):
    """A module of the ops that `body` builds from floats of these shapes, with names for axes."""
    with building() as module:
        extents = ([DYNAMIC if isinstance(n, str) else n for n in shape] for shape in shapes)
        types = [to_type(TensorSpec(tuple(x), np.dtype("float32"))) for x in extents]
        function = start_function("main", [(f"x{i}", type_) for i, type_ in enumerate(types)])
        if named:
            Sizes(shapes).store(function)
        with ir.InsertionPoint(function.entry_block), analysing():
            results = body(*function.arguments)
        results = results if isinstance(results, tuple | list) else [results]
        finish_function(function, [(f"y{i}", result) for i, result in enumerate(results)])
    return module


def inputs_at(shapes, values):
    return {
        f"x{i}": random(*(values.get(n, n) for n in shape), seed=i)
        for i, shape in enumerate(shapes)
    }


def after_open(pipeline, body, *shapes, named=True):
    """The traced `body` after these passes, which must keep its result at every size tried.

    The names are `b`, `n` and `m`. An axis of `m` is either 1 or as long as one of `n`.
    """
    module = trace_open(body, *shapes, named=named)
    changed = clone_module(module)
    run_pipeline(changed, pipeline)
    for b, n, m in [(1, 1, 1), (2, 5, 5), (3, 4, 1)]:
        inputs = inputs_at(shapes, {"b": b, "n": n, "m": m})
        assert_same_outputs(interpret(changed, inputs), interpret(module, inputs))
    return changed
