"""Reads a kernel's function into stages and statements."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.errors import UnsupportedError
from baton.ir.dialect import DYNAMIC, dtype_of, shape_of, users
from baton.ir.dialect.types import element_dtype
from baton.ir.index import Idx, Size, Symbol, bounds
from baton.ir.native import native
from baton.passes.codegen.emit.control import LANES
from baton.passes.codegen.emit.numbers import INT64
from baton.passes.codegen.kernels import statements
from baton.passes.codegen.kernels.kernel_sizes import KernelSizes
from baton.passes.codegen.kernels.shapes import INDEX_ARITHMETIC, defining_op, is_index, is_tensor
from baton.passes.codegen.kernels.stages import (
    Array,
    Generic,
    Kernel,
    Pad,
    Procedure,
    Reshape,
    indices_of,
    loop_symbols,
)
from baton.passes.codegen.kernels.statements import Body, Position, Register
from baton.passes.linalg.kernels import UPSTREAM_ADVICE

_SIGNED_LESS = 2


def read_kernel(function: func.FuncOp, constants: Sequence[bool]) -> Kernel:
    """The function as a `Kernel`. `constants` says which arguments are constant at every call."""
    return _Reader().read(function, constants)


def _literal(value: ir.Value) -> float:
    if not (op := defining_op(value, "arith.constant")):
        raise _refusal("a fill or a padding must be with a constant")
    return op.attributes["value"].value


def _check_form(op: ir.OpView, maps: Sequence[ir.AffineMap]) -> None:
    """Rejects forms of linalg.generic that other passes may make and no template handles."""
    loops = [ir.AffineDimExpr.get(loop) for loop in range(len(maps[-1].results))]
    arguments = list(op.regions[0].blocks[0].arguments)
    read = [value for value, argument in zip(op.inputs, arguments, strict=False) if users(argument)]
    if any(list(map_.results) != loops for map_ in maps):
        raise _refusal("linalg.generic's first loops must be its outputs' axes, in order")
    if len(loops) < maps[-1].n_dims:
        if not all(defining_op(output, "linalg.fill") for output in op.outputs):
            raise _refusal("a reduction's outputs must come from linalg.fill")
    elif len(maps) > 1 or any(map(users, arguments[len(op.inputs) :])):
        raise _refusal("only a reduction may read its outputs, or have several")
    if not all(map(is_tensor, op.inputs)):
        raise _refusal("linalg.generic's inputs must be tensors")
    if any(defining_op(operand, "tensor.empty", "linalg.fill") for operand in read):
        raise _refusal("tensor.empty and linalg.fill can only be outputs")


def _refusal(reason: str) -> UnsupportedError:
    return UnsupportedError(f"{reason}; {UPSTREAM_ADVICE}")


class _Reader:
    def __init__(self) -> None:
        self.kernel = Kernel()
        self.arrays: dict[ir.Value, Array] = {}
        self.indices: dict[ir.Value, Idx] = {}
        self.registers: dict[ir.Value, Register] = {}
        self.numbers = itertools.count()
        self.loops: Position = ()

    def read(self, function: func.FuncOp, constants: Sequence[bool]) -> Kernel:
        sizes = KernelSizes(function)
        self.kernel.sizes, self.kernel.is_strided = sizes.sizes, sizes.are_strided
        self.kernel.is_measured = sizes.are_measured and bool(sizes.sizes)
        for position, argument in enumerate(function.arguments):
            if position < len(sizes.sizes):
                parameter = sizes.sizes[position]
            else:
                parameter = self._parameter(argument, constants[position], sizes.formulas(position))
            self.kernel.parameters.append(parameter)
        self.kernel.results = self._read_stages(function.entry_block)
        return self.kernel

    def _parameter(self, value: ir.Value, is_constant: bool, formulas: Position | None) -> Any:
        if is_tensor(value):
            passed = {axis: Size("?") for axis, n in enumerate(shape_of(value)) if n == DYNAMIC}
            own = tuple(
                passed[a].index if a in passed else n for a, n in enumerate(shape_of(value))
            )
            array = Array(formulas or own, dtype_of(value), is_constant=is_constant)
            self.arrays[value], self.kernel.passed_extents[array] = array, list(passed.values())
            return array
        if is_index(value) and formulas:
            self.indices[value] = formulas[0]
            return Symbol(-math.inf, math.inf)
        if is_index(value):
            self.indices[value] = (symbol := Symbol(-math.inf, math.inf)).index
            return symbol
        return self._define(value), element_dtype(value.type)

    def _read_stages(self, block: ir.Block) -> list[Array]:
        *body, terminator = native.ops_of(block)
        for op in body:
            if op.name == "baton.kernel":
                outputs = self._read_stages(op.regions[0].blocks[0])
            elif stage := self._read_stage(op):
                self.kernel.stages.append(stage)
                outputs = stage.outputs
            else:
                continue
            self.arrays.update(zip(op.results, outputs, strict=True))
        return [self.arrays[operand] for operand in terminator.operands]

    def _read_stage(self, op: ir.Operation) -> Generic | Pad | Procedure | Reshape | None:
        match op.name:
            case "linalg.generic":
                return self._read_generic(op.opview)
            case "baton.procedure":
                return self._read_procedure(op)
            case "tensor.reshape":
                shape: Position = shape_of(op.result)
                if DYNAMIC in shape:
                    shape = tuple(map(self._index, op.operands[1].owner.operands))
                return Reshape(self.arrays[op.operands[0]], shape)
            case "tensor.pad":
                source = self.arrays[op.operands[0]]
                lows, highs = op.opview.static_low, op.opview.static_high
                shape = tuple(map(sum, zip(source.shape, lows, highs, strict=True)))
                value = _literal(native.ops_of(op.regions[0].blocks[0])[-1].operands[0])
                return Pad(source, shape, list(lows), value)
            case "tensor.empty":
                self.arrays[op.result] = Array(self._allocated_shape(op), dtype_of(op.result))
            case "linalg.fill":
                self.arrays[op.result] = self.arrays[op.operands[1]]
            case "arith.constant" | "tensor.from_elements":
                pass
            case _:
                raise _refusal(f"{op.name} cannot be part of a kernel")
        return None

    def _allocated_shape(self, op: ir.Operation) -> Position:
        given = iter(op.operands)
        return tuple(self._index(next(given)) if n < 0 else n for n in op.result.type.shape)

    def _read_generic(self, op: ir.OpView) -> Generic:
        maps = [attribute.value for attribute in op.indexing_maps]
        _check_form(op, maps[len(op.inputs) :])
        arrays = [self.arrays[operand] for operand in op.operands]
        shape, count = arrays[-1].shape, len(op.inputs)
        extents = {
            ir.AffineDimExpr(expression).position: extent
            for map_, array in zip(maps, arrays, strict=True)
            for expression, extent in zip(map_.results, array.shape, strict=True)
            if ir.AffineDimExpr.isinstance(expression)
        }
        inner = tuple(extents[loop] for loop in range(len(shape), maps[0].n_dims))
        starts = [_literal(output.owner.operands[0]) for output in op.outputs] if inner else []
        stage = Generic(shape, [array.dtype for array in arrays[count:]], inner, starts)
        stage.marks = {a.name: a.attr for a in op.attributes if a.name.startswith("baton.")}
        self.loops = indices_of([*stage.symbols, *stage.inner])

        block = op.regions[0].blocks[0]
        arguments = list(block.arguments)
        body = Body(tuple(map(self._define, arguments[count:])) if inner else ())
        for argument, array, map_ in zip(arguments[:count], arrays, maps, strict=False):
            if native.is_used(argument):
                index = tuple(map(self._affine, map_.results))
                body.statements.append(statements.Load(self._define(argument), array, index))
        stage.set_body(self._read_statements(block, body))
        return stage

    def _affine(self, expression: ir.AffineExpr) -> Idx:
        if ir.AffineDimExpr.isinstance(expression):
            return self.loops[ir.AffineDimExpr(expression).position]
        if ir.AffineConstantExpr.isinstance(expression):
            return ir.AffineConstantExpr(expression).value
        kinds = {
            ir.AffineAddExpr: operator.add,
            ir.AffineMulExpr: operator.mul,
            ir.AffineFloorDivExpr: operator.floordiv,
            ir.AffineModExpr: operator.mod,
        }
        for kind, combine in kinds.items():
            if kind.isinstance(expression):
                binary = kind(expression)
                return combine(self._affine(binary.lhs), self._affine(binary.rhs))
        raise UnsupportedError(f"the index {expression} cannot be part of a kernel")

    def _read_procedure(self, op: ir.Operation) -> Procedure:
        stage, body = Procedure(), Body()
        for inner in native.ops_of(op.regions[0].blocks[0]):
            if inner.name == "memref.alloc":
                dtype = element_dtype(inner.result.type.element_type)
                stage.outputs.append(Array(self._allocated_shape(inner), dtype, stage))
                self.arrays[inner.result] = stage.outputs[-1]
            elif inner.name == "memref.subview":
                if any(inner.opview.static_offsets):
                    raise UnsupportedError("a procedure can copy only to the start of an output")
                self.arrays[inner.result] = self.arrays[inner.operands[0]]
            elif inner.name == "bufferization.materialize_in_destination":
                source, buffer = (self.arrays[operand] for operand in inner.operands)
                stage.copies[buffer] = source
            elif inner.name == "scf.parallel":
                block = inner.regions[0].blocks[0]
                stage.jobs = self._index(inner.operands[1])
                stage.symbols = loop_symbols([stage.jobs])
                self.indices[block.arguments[0]] = stage.symbols[0].index
                self._read_statements(block, body)
            elif inner.name not in ("bufferization.to_tensor", "baton.yield"):
                self._read_statement(inner, body)
        stage.set_body(body)
        return stage

    def _define(self, value: ir.Value) -> Register:
        self.registers[value] = next(self.numbers)
        return self.registers[value]

    def _index(self, value: ir.Value) -> Idx:
        return self.indices[value] if value in self.indices else int(_literal(value))

    def _register(self, value: ir.Value, body: Body) -> Register:
        """The register that holds `value`. Each use of a constant gets a statement of its own,
        since the constant may be defined outside the stage."""
        if value in self.registers:
            return self.registers[value]
        result = next(self.numbers)
        if is_index(value):
            body.statements.append(statements.FromIndex(result, self._index(value)))
        else:
            body.statements.append(
                statements.Constant(result, _literal(value), element_dtype(value.type))
            )
        return result

    def _read_statements(self, block: ir.Block, body: Body) -> Body:
        *ops, terminator = native.ops_of(block)
        for op in ops:
            self._read_statement(op, body)
        body.results = tuple(self._register(value, body) for value in terminator.operands)
        return body

    def _read_region(self, region: ir.Region, skip: int = 0) -> Body:
        if not len(region.blocks):
            return Body()
        block = region.blocks[0]
        return self._read_statements(
            block, Body(tuple(map(self._define, list(block.arguments)[skip:])))
        )

    def _read_statement(self, op: ir.Operation, body: Body) -> None:
        operands = list(op.operands)
        if op.name == "arith.constant":
            return
        if op.name == "linalg.index":
            self.indices[op.result] = self.loops[op.attributes["dim"].value]
        elif op.name in INDEX_ARITHMETIC and is_index(op.result):
            self.indices[op.result] = INDEX_ARITHMETIC[op.name](*map(self._index, operands))
        elif statement := self._make_statement(op, operands, body):
            body.statements.append(statement)

    def _make_statement(
        self, op: ir.Operation, operands: list[ir.Value], body: Body
    ) -> statements.Statement | None:
        def registers(values: Sequence[ir.Value]) -> tuple[Register, ...]:
            return tuple(self._register(value, body) for value in values)

        def results() -> tuple[Register, ...]:
            return tuple(map(self._define, op.results))

        match op.name:
            case "tensor.extract" | "memref.load":
                index = tuple(map(self._index, operands[1:]))
                return statements.Load(self._define(op.result), self.arrays[operands[0]], index)
            case "memref.store":
                index = tuple(map(self._index, operands[2:]))
                return statements.Store(
                    self._register(operands[0], body), self.arrays[operands[1]], index
                )
            case "cf.assert":
                return statements.Check(
                    self._register(operands[0], body), op.attributes["msg"].value
                )
            case "scf.if":
                dtypes = tuple(element_dtype(result.type) for result in op.results)
                then, otherwise = map(self._read_region, op.regions)
                return statements.If(
                    results(), dtypes, self._register(operands[0], body), then, otherwise
                )
            case "scf.for":
                start, stop, stride = map(self._index, operands[:3])
                if stride != 1:
                    raise UnsupportedError("a loop in a kernel must have the step 1")
                symbol = Symbol(bounds(start)[0], bounds(stop)[1] - 1)
                self.indices[op.regions[0].blocks[0].arguments[0]] = symbol.index
                inner = self._read_region(op.regions[0], skip=1)
                across = op.attributes[LANES].value if LANES in op.attributes else None
                return statements.For(
                    results(), symbol, start, stop, registers(operands[3:]), inner, across
                )
            case "scf.while":
                test, inner = map(self._read_region, op.regions)
                return statements.While(results(), registers(operands), test, inner)
            case "arith.cmpi" if (
                is_index(operands[0]) and op.attributes["predicate"].value == _SIGNED_LESS
            ):
                return statements.Less(*results(), *map(self._index, operands))
            case "arith.index_cast" if is_index(operands[0]):
                return statements.FromIndex(self._define(op.result), self._index(operands[0]))
            case "arith.index_cast":
                return self._to_index(op.result, *registers(operands))
        if not op.name.startswith(("arith.", "math.")) or len(op.results) != 1:
            raise _refusal(f"{op.name} cannot be part of a kernel")
        attributes = (
            {"predicate": op.attributes["predicate"]} if "predicate" in op.attributes else {}
        )
        result = next(self.numbers)
        dtypes = _dtype(op.result), _dtype(operands[0])
        body.statements.append(
            statements.Apply(result, op.name, registers(operands), attributes, *dtypes)
        )
        if is_index(op.result):
            return self._to_index(op.result, result)
        self.registers[op.result] = result
        return None

    def _to_index(self, value: ir.Value, source: Register) -> statements.Statement:
        symbol = Symbol(-math.inf, math.inf)
        self.indices[value] = symbol.index
        return statements.ToIndex(symbol, source)


def _dtype(value: ir.Value) -> np.dtype:
    return INT64 if is_index(value) else element_dtype(value.type)
