"""Measures how fast this machine can multiply, and read memory, with code that Baton compiles."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from mlir import ir

import baton
from baton.ir.dialect import TensorSpec, ops
from baton.ir.dialect.types import to_type
from baton.ir.module import ENTRY, building, finish_function, start_function
from baton.tools.timing import time_runs

_SECONDS = 0.15

# One core reads several streams at a time faster than it reads one.
_STREAMS = 4


@dataclass(frozen=True)
class Peak:
    gflops: float
    gbytes_per_second: float


@functools.cache
def measure_peak(threads: int) -> Peak:
    """The arithmetic is a product that stays in the cache, and the reading a sum of 64 MB."""
    rows, depth, columns = 192 * threads, 256, 192
    weight = np.random.default_rng(0).standard_normal((columns, depth), np.float32)
    product = _fastest((rows, depth), lambda x: ops.nn.dense(x, ops.constant(weight)), threads)
    table = (_STREAMS, 256, 16384 + 16)
    reading = _fastest(table, _sum_of_streams, threads)
    return Peak(2 * rows * depth * columns / product, 4 * math.prod(table) / reading)


def _sum_of_streams(table: ir.Value) -> ir.Value:
    parts = (ops.strided_slice(table, begin=[i], end=[i + 1]) for i in range(_STREAMS))
    return ops.sum(functools.reduce(ops.add, parts), axis=[2])


def _fastest(shape: tuple[int, ...], body: Callable[[ir.Value], ir.Value], threads: int) -> int:
    """The nanoseconds of the one kernel that `body` builds."""
    inputs = {"x": np.ones(shape, np.float32)}
    with building() as module:
        function = start_function(ENTRY, [("x", to_type(TensorSpec(shape, inputs["x"].dtype)))])
        with ir.InsertionPoint(function.entry_block):
            result = body(function.arguments[0])
        finish_function(function, [("y", result)])
    model = baton.compile(module, threads=threads)
    times: list[int] = []
    time_runs(lambda: times.append(int(model._time_steps(inputs)[1].sum())), seconds=_SECONDS)
    return min(times)
