"""Measures how fast this machine can multiply, and move data, with code that Baton compiles."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from mlir import ir

import baton
from baton.ir.dialect import DYNAMIC, TensorSpec, ops
from baton.ir.dialect.types import to_type
from baton.ir.module import ENTRY, building, finish_function, start_function
from baton.runtime import Model
from baton.tools.timing import time_runs

_PRODUCT_SECONDS, _MOVING_SECONDS = 0.15, 0.01

# One core reads several streams at a time faster than it reads one.
_STREAMS = 4
_ROW = 1024 + 16

# From what fits the first cache to what fits none.
_FOOTPRINTS = tuple(1 << bits for bits in range(15, 28, 2))


@dataclass(frozen=True)
class Peak:
    """`gbytes_by_footprint` has the rate for data of each size. The largest is in main memory."""

    gflops: float
    gbytes_per_second: float
    gbytes_by_footprint: dict[int, float]

    def gbytes_for(self, footprint: float) -> float:
        """The highest rate for data of this size, which may lie in a cache."""
        sizes = self.gbytes_by_footprint
        smaller = max((size for size in sizes if size <= footprint), default=0)
        return max(rate for size, rate in sizes.items() if size >= smaller)


@functools.cache
def measure_peak(threads: int) -> Peak:
    """The arithmetic is a direct product that stays in the cache. Data is summed or negated."""
    rows, depth, columns = 96 * threads, 768, 64
    weight = np.random.default_rng(0).standard_normal((columns, depth), np.float32)
    product = _compile((rows, depth), lambda x: ops.nn.dense(x, ops.constant(weight)), threads)
    summing = _compile((_STREAMS, DYNAMIC, _ROW), _sum_of_streams, threads)
    negating = _compile((DYNAMIC, _ROW), ops.negative, threads)

    def rate(model: Model, count: int, footprint: int, *leading: int) -> float:
        shape = (*leading, max(footprint // (4 * count * _ROW), 1), _ROW)
        return 4 * count * math.prod(shape[-2:]) / _fastest(model, shape, _MOVING_SECONDS)

    reading = {size: rate(summing, _STREAMS, size, _STREAMS) for size in _FOOTPRINTS}
    rates = {size: max(reading[size], rate(negating, 2, size)) for size in _FOOTPRINTS}
    gflops = 2 * rows * depth * columns / _fastest(product, (rows, depth), _PRODUCT_SECONDS)
    return Peak(gflops, reading[_FOOTPRINTS[-1]], rates)


def _sum_of_streams(table: ir.Value) -> ir.Value:
    parts = (ops.strided_slice(table, begin=[i], end=[i + 1]) for i in range(_STREAMS))
    return ops.sum(functools.reduce(ops.add, parts), axis=[2])


def _compile(shape: tuple[int, ...], body: Callable[[ir.Value], ir.Value], threads: int) -> Model:
    with building() as module:
        spec = TensorSpec(shape, np.dtype(np.float32))
        function = start_function(ENTRY, [("x", to_type(spec))])
        with ir.InsertionPoint(function.entry_block):
            result = body(function.arguments[0])
        finish_function(function, [("y", result)])
    return baton.compile(module, threads=threads, strict_math=True)


def _fastest(model: Model, shape: tuple[int, ...], seconds: float) -> int:
    """The nanoseconds of the model's one kernel."""
    inputs = {"x": np.ones(shape, np.float32)}
    times: list[int] = []
    time_runs(lambda: times.append(int(model._time_steps(inputs)[1].sum())), seconds=seconds)
    return max(min(times), 1)
