"""Finds the tasks of Baton's own templates for one call of an operator."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from baton.driver.options import Options
from baton.ir.dialect import Node, TensorSpec, ops
from baton.ir.dialect.types import from_type
from baton.ir.module import ENTRY, building, finish_function, start_function
from baton.ir.target import Target
from baton.passes import format_pass, pipelines, run_pipeline
from baton.tools.tune.tasks import Collector, KernelTask


def tasks_of_call(
    node: Node, constants: Sequence[bool], target: Target, *, alters_layout: bool
) -> Sequence[KernelTask]:
    """Those of the call compiled alone. A workload does not depend on what is fused to it."""
    specs = tuple(from_type(operand.type) for operand in node.operands)
    if not all(isinstance(spec, TensorSpec) for spec in specs):
        return []
    attributes = tuple((each.name, str(each.attr)) for each in node.op.attributes)
    call = node.op.name, attributes, str(node.result.type)
    operands = tuple(zip((str(x.type) for x in node.operands), constants, strict=True))
    return _tasks_of_call(call, operands, target, alters_layout)


@functools.lru_cache(maxsize=1024)
def _tasks_of_call(
    call: tuple[str, tuple[tuple[str, str], ...], str],
    operands: tuple[tuple[str, bool], ...],
    target: Target,
    alters_layout: bool,
) -> Sequence[KernelTask]:
    name, attributes, result_type = call
    with building() as module:
        types = [ir.Type.parse(text) for text, _ in operands]
        function = start_function(ENTRY, [(f"x{i}", type_) for i, type_ in enumerate(types)])
        with ir.InsertionPoint(function.entry_block):
            values = [
                _varied_constant(from_type(argument.type)) if is_constant else argument
                for argument, (_, is_constant) in zip(function.arguments, operands, strict=True)
            ]
            parsed = {key: ir.Attribute.parse(text) for key, text in attributes}
            op = ir.Operation.create(name, [ir.Type.parse(result_type)], values, parsed)
        finish_function(function, [("y", op.result)])

    layout = [format_pass("relay-alter-layout", target=target), "relay-fold-constant"]
    collector = Collector(Options(target))
    generating = pipelines.passes(Options(target, on_kernel=collector), "linalg", "loops")
    run_pipeline(module, ",".join([*layout * alters_layout, *generating]))
    # A template's own task comes before the choice of that template.
    return list(reversed(collector.tasks.values()))


def _varied_constant(spec: Any) -> ir.Value:
    """One like trained weights. Others would be folded, or kept from Winograd's methods."""
    values = np.random.default_rng(0).random(spec.shape, np.float32) * 3
    return ops.constant(values.astype(spec.dtype))
