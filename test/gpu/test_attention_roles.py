"""The attention template finds its stages by their roles, whatever the order of their operands."""

import pytest

from baton.ir.dialect import ops
from baton.passes import run_pipeline
from baton.passes.codegen.gpu.attention import gather_attention
from baton.passes.codegen.kernels.attention import Attention
from baton.passes.codegen.kernels.outline import kernel_functions
from baton.passes.codegen.kernels.reader import read_kernel
from support.programs import random, trace

SHAPES = (1, 2, 5, 8), (1, 2, 7, 8), (1, 2, 7, 4)


@pytest.fixture
def kernel():
    module, _ = trace(ops.nn.attention, *(random(*shape) for shape in SHAPES))
    run_pipeline(module, "relay-to-linalg{target=cuda},relay-outline-kernels")
    (function,) = kernel_functions(module.operation).values()
    with module.context:
        yield read_kernel(function, [False] * 3)


@pytest.mark.parametrize("is_reversed", [False, True])
def test_the_order_of_operands_does_not_matter(kernel, is_reversed):
    for stage in kernel.stages if is_reversed else ():
        stage.reads.reverse()
    gather_attention(kernel)
    found = kernel.stages[-1]
    assert tuple(x.read.array.shape for x in (found.query, found.key, found.value)) == SHAPES


def test_stages_without_roles_run_as_they_are(kernel):
    for stage in kernel.stages:
        stage.marks.pop("baton.role", None)
    gather_attention(kernel)
    assert not any(isinstance(stage, Attention) for stage in kernel.stages)
