"""Baton's passes among MLIR's own bindings, with none of Baton's helpers round them."""

import numpy as np
import pytest
from mlir import ir
from mlir.passmanager import PassManager

from baton.errors import OptionError
from baton.ir.dialect import ops
from baton.ir.module import building, new_context
from baton.passes import collect_statistics, run_pipeline
from support.small_models import output_of, start_python

PROGRAM = """
!image = tensor<1x8x6x6xf32>
!kernel = tensor<8x8x1x1xf32>
!pair = tuple<!image, !image>
func.func @main(%x: !image) -> !image {
  %one = relay.constant dense<1.0> : !kernel
  %w = relay.add %one, %one : (!kernel, !kernel) -> !kernel
  %0 = relay.nn.dropout %x : (!image) -> !pair
  %1 = relay.tuple_get_item %0 {index = 0} : (!pair) -> !image
  %2 = relay.nn.conv2d %1, %w : (!image, !kernel) -> !image
  %3 = relay.nn.conv2d %1, %w : (!image, !kernel) -> !image
  %4 = relay.multiply %2, %3 : (!image, !image) -> !image
  return %4 : !image
}"""
CORE = "relay-fold-constant,relay-simplify-inference,relay-cse,relay-alter-layout,relay-fuse"
SCRIPT = """
import sys
import baton.passes
from mlir import ir, passmanager
with ir.Context():
    module = ir.Module.parse(sys.argv[1])
    passmanager.PassManager.parse(sys.argv[2]).run(module.operation)
    print(module)
"""


def test_the_core_passes_in_a_new_process():
    text = output_of(start_python(SCRIPT, PROGRAM, f"builtin.module({CORE})"))
    assert "relay.add" not in text and "dense<2.0" in text
    assert "dropout" not in text
    assert text.count("relay.nn.conv2d") == 1
    assert "relay.layout_transform" in text and "relay.fused" in text


def test_many_pipelines_in_one_context():
    texts = set()
    with ir.Context():
        for _ in range(4):
            module = ir.Module.parse(PROGRAM)
            # The user's handles outlive the passes, and then their module.
            handles = list(module.body.operations[0].entry_block)
            pipeline = f"builtin.module(func.func({CORE}),relay-to-linalg,relay-outline-kernels)"
            PassManager.parse(pipeline).run(module.operation)
            texts.add(str(module))
    assert handles and len(texts) == 1 and "call @kernel_" in texts.pop()


def test_handles_that_outlive_their_module_harm_no_others():
    context = new_context()

    def constants():
        with building(context) as module:
            return module, [ops.constant(np.float32(i)).owner for i in range(200)]

    stale = constants()[1]
    _module, fresh = constants()
    with pytest.raises(RuntimeError, match="invalidated"):
        print(stale[0].name)
    del stale
    assert {op.name for op in fresh} == {"relay.constant"}


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("relay-fuse{max-depth=deep}", "max-depth must be an integer, not 'deep'"),
        ("relay-optimize{opt-level=7}", "from 0 to 3, not 7"),
        ("relay-to-llvm{target=tpu}", "unknown target 'tpu'"),
        ("relay-fusion", "relay-fusion"),
    ],
)
def test_a_wrong_pipeline(pipeline, message):
    with pytest.raises(OptionError, match=message):
        run_pipeline(ir.Module.parse(PROGRAM, new_context()), pipeline)


def test_statistics_add_up_while_they_are_collected():
    with new_context():
        manager = PassManager.parse(f"builtin.module({CORE})")
        modules = [ir.Module.parse(PROGRAM) for _ in range(3)]
        with collect_statistics() as totals:
            manager.run(modules[0].operation)
            manager.run(modules[1].operation)
        manager.run(modules[2].operation)
    assert list(totals) == CORE.split(",")
    assert totals["relay-cse"] == {"merged": 2}
