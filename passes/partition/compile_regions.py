"""Hands each region to its back end, and leaves a call of a function without a body.

That function takes flat tensors, and then the back end's constants, which are weights like any
others. It is one step of the plan.

A code generator, `relay.ext.NAME`, wins over a back end `NAME`.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from mlir import ir
from mlir.dialects import func

from baton.ir.dialect import Node, TensorSpec, ops
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.types import to_type
from baton.ir.layout import Layout
from baton.ir.module import functions
from baton.ir.native import native
from baton.offload import Backend, CompiledRegion, Operation, Region, Tensor, find_backend
from baton.offload.registry import GENERATED, blaming
from baton.passes.codegen.kernels.outline import require_module
from baton.passes.codegen.kernels.records import REGION_INFO, set_record
from baton.passes.graph.matching import CONVOLUTIONS, with_type
from baton.passes.graph.scopes import inline_block
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.passes.partition.code_generators import Generators, has_generator
from baton.passes.partition.read_region import read_region, read_signature

COMPILER = "relay.Compiler"
_SYMBOL = "relay.global_symbol"


@register_pass("relay-compile-regions", dialects=["func"])
def compile_regions(rewriter: Rewriter) -> None:
    """Have each `Compiler` function compiled by the back end that it names."""
    generators = Generators()
    for function in functions(rewriter.root):
        if COMPILER in function.attributes:
            _replace_body(rewriter, function.operation, function.name.value, generators)
            function.attributes["sym_visibility"] = ir.StringAttr.get("private")
    # Relay's Inline pass, and older code, leave a region as an inline function.
    for op in native.find_ops(rewriter.root, PREFIX + "fused", []):
        if COMPILER in op.attributes and rewriter.is_live(op):
            _replace_body(rewriter, op.operation, "region", generators)
            inline_block(rewriter, Node(op), op.regions[0].blocks[0], *op.operands)


def _replace_body(
    rewriter: Rewriter, holder: ir.Operation, name: str, generators: Generators
) -> None:
    require_module(rewriter)
    block = holder.regions[0].blocks[0]
    *body, terminator = (op.operation for op in block)
    compiler = holder.attributes[COMPILER].value
    del holder.attributes[COMPILER]
    name = holder.attributes[_SYMBOL].value if _SYMBOL in holder.attributes else name
    is_generated = has_generator(compiler)
    region, results = (read_signature if is_generated else read_region)(name, block)
    if region.outputs:
        backend = find_backend(GENERATED if is_generated else compiler)
        with blaming(compiler, f"compile {name}"):
            if is_generated:
                compiled = generators.compile(compiler, region, holder)
            else:
                compiled = backend.compile(region)
    with rewriter.at(terminator, *body):
        inputs = [leaf for argument in block.arguments for leaf in _leaves(argument)]
        values = dict(zip(region.inputs, inputs, strict=True))
        if region.outputs:
            outputs = _call(rewriter, compiler, backend, region, compiled, inputs)
            values.update(zip(region.outputs, outputs, strict=True))
        old = list(terminator.operands)
        new = [with_type(_rebuilt(r, values), x.type) for r, x in zip(results, old, strict=True)]
    native.set_operands(terminator, new)
    for op in reversed(body):
        if rewriter.is_live(op):
            rewriter.erase(op)


def _leaves(value: ir.Value) -> Iterator[ir.Value]:
    if not isinstance(value.type, ir.TupleType):
        yield value
        return
    for index in range(value.type.num_types):
        yield from _leaves(ops.tuple_get_item(value, index=index))


def _rebuilt(result: Any, values: dict[Tensor, ir.Value]) -> ir.Value:
    if isinstance(result, tuple):
        return ops.tuple(*(_rebuilt(field, values) for field in result))
    return values[result] if result in values else ops.constant(result.data)


def _call(
    rewriter: Rewriter,
    name: str,
    backend: Backend,
    region: Region,
    compiled: CompiledRegion,
    inputs: list[ir.Value],
) -> list[ir.Value]:
    with blaming(name, f"compile {region.name}"):
        constants = [np.asarray(each) for each in compiled.constants]
        tensors: list[Any] = [*region.inputs, *constants, *region.outputs]
        record = {
            "name": region.name,
            "backend": GENERATED if has_generator(name) else name,
            "device": backend.device,
            "description": compiled.description,
            "addresses": len(tensors) + 1,
            "working_bytes": int(compiled.workspace_bytes),
            # For the profiler.
            "schedule": f"offloaded to {name}",
            "operations": sum(map(_arithmetic, region.operators)),
            "bytes": sum(math.prod(each.shape) * each.dtype.itemsize for each in tensors),
        }
        operands = [*inputs, *map(ops.constant, constants)]
    types = [to_type(TensorSpec(each.shape, each.dtype)) for each in region.outputs]
    signature = [each.type for each in operands], types
    # Inline functions may share a name, so the position tells them apart.
    module = rewriter.root.regions[0].blocks[0]
    symbol = f"{region.name}.{len(module.operations)}"
    declared = func.FuncOp(symbol, signature, visibility="private", ip=ir.InsertionPoint(module))
    with blaming(name, f"compile {region.name}"):
        set_record(declared, REGION_INFO, record)
    return list(func.CallOp(declared, operands).results)


def _arithmetic(op: Operation) -> int:
    """An estimate for the profiler, which is exact for products and plain convolutions."""
    count = math.prod(op.results[0].shape) if op.results else 0
    if op.name in CONVOLUTIONS:
        extents = Layout.parse(op.attrs["kernel_layout"]).extents(op.operands[1].shape)
        return 2 * count * math.prod(n for axis, n in extents.items() if axis != "O")
    if op.name in ("nn.dense", "nn.matmul", "nn.batch_matmul"):
        return 2 * count * op.operands[0].shape[-2 if op.attrs.get("transpose_a") else -1]
    return count
