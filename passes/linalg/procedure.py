"""Stages that no `linalg.generic` can express, such as sorts, scans and scatters.

A procedure fills buffers by running the same sequential code for each of many independent jobs.
Jobs may run at the same time, so no two may write one element.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from mlir import ir
from mlir.dialects import memref
from numpy.typing import DTypeLike

from baton.ir.dialect.types import accumulator_dtype
from baton.passes.codegen.emit import Idx, Number, Operand, bounds, delinearize, number
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.scope import create, inside, number_type, perform, with_regions
from baton.passes.linalg.tensor import Extents, IRTensor, Position, dynamic_extents, tensor_type

PROCEDURE = "baton.procedure"


@dataclass(frozen=True)
class Buffer:
    """A tensor that is being written. Half floats are read as float32."""

    value: ir.Value
    shape: Extents
    dtype: np.dtype

    def __getitem__(self, index: Idx | Position) -> Number:
        value = create("memref.load", number_type(self.dtype), self.value, *_positions(index))
        return Number(value, self.dtype).astype(accumulator_dtype(self.dtype))

    def __setitem__(self, index: Idx | Position, element: Operand) -> None:
        perform("memref.store", number(element, self.dtype).value, self.value, *_positions(index))


def _positions(index: Idx | Position) -> list[ir.Value]:
    return [index_value(along) for along in (index if isinstance(index, tuple) else (index,))]


def procedure(
    outputs: Sequence[IRTensor | tuple[Sequence[Idx], DTypeLike]],
    jobs: Sequence[Idx],
    body: Callable[..., None],
) -> list[IRTensor]:
    """Adds a procedure that runs `body(job, *buffers)` for each index `job` within `jobs`.

    An output that is given as a tensor starts as a copy of it. One that is given as a shape and a
    dtype starts undefined. For working memory, add an output and ignore its result.
    """
    specs = [
        (each.shape, each.dtype)
        if isinstance(each, IRTensor)
        else (tuple(each[0]), np.dtype(each[1]))
        for each in outputs
    ]
    types = [tensor_type(shape, dtype) for shape, dtype in specs]
    op, (block,) = with_regions(PROCEDURE, types, [], [])
    with inside(block):
        buffers = [_allocate(shape, dtype) for shape, dtype in specs]
        for start, buffer in zip(outputs, buffers, strict=True):
            if isinstance(start, IRTensor):
                _copy(start, buffer)
        _for_each_job(jobs, lambda job: body(job, *buffers))
        unit = ir.UnitAttr.get()
        results = [
            create("bufferization.to_tensor", type_, buffer.value, restrict=unit, writable=unit)
            for type_, buffer in zip(types, buffers, strict=True)
        ]
        perform("baton.yield", *results)
    return [IRTensor(result, *spec) for result, spec in zip(op.results, specs, strict=True)]


def _allocate(shape: Extents, dtype: np.dtype) -> Buffer:
    like = tensor_type(shape, dtype)
    type_ = ir.MemRefType.get(like.shape, like.element_type)
    return Buffer(memref.AllocOp(type_, dynamic_extents(shape), []).result, shape, dtype)


def _copy(tensor: IRTensor, buffer: Buffer) -> None:
    unit = ir.UnitAttr.get()
    name = "bufferization.materialize_in_destination"
    perform(name, tensor.value, buffer.value, writable=unit)


def _for_each_job(jobs: Sequence[Idx], body: Callable[[Position], None]) -> None:
    count: Idx = 1
    for extent in jobs:
        count *= extent
    limits = [index_value(limit) for limit in (0, count, 1)]
    op, (block,) = with_regions("scf.parallel", [], limits, [ir.IndexType.get()])
    op.attributes["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get([1, 1, 1, 0])
    with inside(block):
        body(delinearize(as_index(block.arguments[0], 0, bounds(count)[1] - 1), jobs))
        perform("scf.reduce")
