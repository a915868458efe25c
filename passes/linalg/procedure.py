"""Stages that no `linalg.generic` can express, such as sorts, scans and scatters.

A procedure fills buffers by running the same sequential code for each of many independent jobs.
Jobs may run at the same time, so no two may write one element.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from mlir import ir
from mlir.dialects import memref
from numpy.typing import DTypeLike

from baton.ir.dialect.types import accumulator_dtype
from baton.ir.index import greatest, least, typical
from baton.passes.codegen.emit import Idx, Number, Operand, bounds, delinearize, loop, number
from baton.passes.codegen.emit.addressing import as_index, index_value
from baton.passes.codegen.emit.scope import create, inside, number_type, perform, with_regions
from baton.passes.linalg.axes import replaced
from baton.passes.linalg.tensor import Extents, IRTensor, Position, dynamic_extents, tensor_type

PROCEDURE = "baton.procedure"

# Scratch memory is kept within this, so long as there are runs of jobs for every thread.
_SCRATCH_BYTES = 1 << 20
_FEWEST_RUNS = 64


@dataclass(frozen=True)
class Buffer:
    """A tensor that is being written. Half floats are read as float32."""

    value: ir.Value
    shape: Extents
    dtype: np.dtype
    place: Callable[[Position], Position] = tuple
    """For a view, where its elements lie in the whole."""

    def __getitem__(self, index: Idx | Position) -> Number:
        value = create("memref.load", number_type(self.dtype), self.value, *self._positions(index))
        return Number(value, self.dtype).astype(accumulator_dtype(self.dtype))

    def __setitem__(self, index: Idx | Position, element: Operand) -> None:
        stored = number(element, self.dtype).value
        perform("memref.store", stored, self.value, *self._positions(index))

    def part(self, first: Idx) -> "Buffer":
        """A view of what lies at `first` on the first axis."""
        return Buffer(self.value, self.shape[1:], self.dtype, lambda i: self.place((first, *i)))

    def row(self, through: Position, axis: int) -> "Buffer":
        """A view of the elements along `axis` that pass through a position."""

        def place(i: Position) -> Position:
            return self.place(replaced(through, [axis], i))

        return Buffer(self.value, (self.shape[axis],), self.dtype, place)

    def _positions(self, index: Idx | Position) -> list[ir.Value]:
        return list(map(index_value, self.place(index if isinstance(index, tuple) else (index,))))


@dataclass(frozen=True)
class Extended:
    """An output that starts with a copy of `prefix`, and has `length` rows in all."""

    prefix: IRTensor
    length: Idx


type Blank = tuple[Sequence[Idx], DTypeLike]
type Output = IRTensor | Extended | Blank


def _spec(output: Output) -> tuple[Extents, np.dtype]:
    if isinstance(output, IRTensor):
        return output.shape, output.dtype
    if isinstance(output, Extended):
        return (output.length, *output.prefix.shape[1:]), output.prefix.dtype
    return tuple(output[0]), np.dtype(output[1])


def procedure(
    outputs: Sequence[Output],
    jobs: Sequence[Idx],
    body: Callable[..., None],
) -> list[IRTensor]:
    """Adds a procedure that runs `body(job, *buffers)` for each index `job` within `jobs`.

    An output that is given as a tensor starts as a copy of it. One that is given as a shape and a
    dtype starts undefined.
    """
    specs = list(map(_spec, outputs))
    types = [tensor_type(shape, dtype) for shape, dtype in specs]
    op, (block,) = with_regions(PROCEDURE, types, [], [])
    with inside(block):
        buffers = [_allocate(shape, dtype) for shape, dtype in specs]
        for start, buffer in zip(outputs, buffers, strict=True):
            if isinstance(start, IRTensor):
                _copy(start, buffer.value)
            elif isinstance(start, Extended):
                _copy(start.prefix, _first_rows(buffer, start.prefix.shape))
        _for_each_job(jobs, lambda job: body(job, *buffers))
        unit = ir.UnitAttr.get()
        results = [
            create("bufferization.to_tensor", type_, buffer.value, restrict=unit, writable=unit)
            for type_, buffer in zip(types, buffers, strict=True)
        ]
        perform("baton.yield", *results)
    return [IRTensor(result, *spec) for result, spec in zip(op.results, specs, strict=True)]


def procedure_with_scratch(
    outputs: Sequence[Output],
    scratch: Sequence[Blank],
    jobs: Sequence[Idx],
    body: Callable[..., None],
) -> list[IRTensor]:
    """As `procedure`, but `body` also gets these buffers to work in, after the outputs.

    Runs of jobs take turns with one set of them, so that many jobs need little memory.
    """
    count = math.prod(jobs)
    size = sum(typical(math.prod(shape)) * np.dtype(dtype).itemsize for shape, dtype in scratch)
    runs = least(count, max(_SCRATCH_BYTES // max(size, 1), _FEWEST_RUNS))

    def run_jobs(run: Position, *buffers: Buffer) -> None:
        own = [each.part(*run) for each in buffers[len(outputs) :]]
        first, stop = (i * count // greatest(runs, 1) for i in (run[0], run[0] + 1))
        with loop(1 if runs == count else stop - first) as step:
            job = run[0] if runs == count else as_index(index_value(first + step), 0)
            body(delinearize(job, jobs), *buffers[: len(outputs)], *own)

    shared = [((runs, *shape), dtype) for shape, dtype in scratch]
    return procedure([*outputs, *shared], [runs], run_jobs)[: len(outputs)]


def _allocate(shape: Extents, dtype: np.dtype) -> Buffer:
    like = tensor_type(shape, dtype)
    type_ = ir.MemRefType.get(like.shape, like.element_type)
    return Buffer(memref.AllocOp(type_, dynamic_extents(shape), []).result, shape, dtype)


def _first_rows(buffer: Buffer, shape: Extents) -> ir.Value:
    like, unknown = tensor_type(shape, buffer.dtype), ir.ShapedType.get_dynamic_stride_or_offset()
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    layout = ir.StridedLayoutAttr.get(0, [n if isinstance(n, int) else unknown for n in strides])
    type_ = ir.MemRefType.get(like.shape, like.element_type, layout)
    fixed = [0] * len(shape), like.shape, [1] * len(shape)
    return memref.SubViewOp(type_, buffer.value, [], dynamic_extents(shape), [], *fixed).result


def _copy(tensor: IRTensor, buffer: ir.Value) -> None:
    unit = ir.UnitAttr.get()
    name = "bufferization.materialize_in_destination"
    perform(name, tensor.value, buffer, writable=unit)


def _for_each_job(jobs: Sequence[Idx], body: Callable[[Position], None]) -> None:
    count = math.prod(jobs)
    limits = [index_value(limit) for limit in (0, count, 1)]
    op, (block,) = with_regions("scf.parallel", [], limits, [ir.IndexType.get()])
    op.attributes["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get([1, 1, 1, 0])
    with inside(block):
        body(delinearize(as_index(block.arguments[0], 0, bounds(count)[1] - 1), jobs))
        perform("scf.reduce")
