"""Each template on the emulator, against the NumPy meaning, and through ptxas."""

import re

import numpy as np
import pytest

import baton
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.ir.target import Target
from baton.passes.codegen.gpu.machine import processors_of
from support.gpu import EMULATED, assemble_model, emulate, ptx_of, schedules_of
from support.gpu_programs import HALF, PROGRAMS, TILE_PROGRAMS
from support.programs import assert_compiles_right, assert_same_outputs, random, trace

NETWORKS = [name for name in PROGRAMS if name.startswith(("resnet", "transformer"))]
ONE_LAUNCH = ("attention-float16", "softmax", "long-norm", "dense-float32")
SLOW = ("resnet-f32", "transformer-f32")
LARGEST = ("tile-fma-128x128-split", "tile-mma.f16-128x128", "attention-mma.f16-64x128")
ASSEMBLED = ("dense-float32", "grouped-float16", "tf32", "attention-float16", "long-norm", "loop")


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=pytest.mark.full) if x in SLOW else x for x in PROGRAMS]
)
def test_programs(name):
    program = PROGRAMS[name]
    module, inputs = program.trace()
    model = emulate(module, **program.options)
    expected = baton.compile(module).run(inputs) if name in NETWORKS else interpret(module, inputs)
    assert_same_outputs(model.run(inputs), expected, program.tolerance)
    launches = schedules_of(model)
    assert all(any(re.search(wanted, each) for each in launches) for wanted in program.launches)
    assert name not in ONE_LAUNCH or len(launches) == 1


@pytest.mark.parametrize(
    "name", [x if x in ASSEMBLED else pytest.param(x, marks=pytest.mark.full) for x in PROGRAMS]
)
def test_programs_assemble_without_spills(name):
    program = PROGRAMS[name]
    kernels = assemble_model(baton.compile(program.trace()[0], target="cuda", **program.options))
    assert kernels and not any(kernel.spilled_bytes for kernel in kernels)


@pytest.mark.parametrize(
    "name", [x if x in LARGEST else pytest.param(x, marks=pytest.mark.full) for x in TILE_PROGRAMS]
)
def test_every_tile(name):
    program = TILE_PROGRAMS[name]
    (module, inputs), model = program.trace(), program.compile(**EMULATED)
    assert_same_outputs(model.run(inputs), interpret(module, inputs), program.tolerance)
    tiled = {x for x in schedules_of(model) if x.startswith(("matmul", "attention", "sum of"))}
    assert tiled == set(program.launches)


@pytest.mark.full
@pytest.mark.parametrize("name", TILE_PROGRAMS)
def test_every_tile_assembles(name):
    assert assemble_model(TILE_PROGRAMS[name].compile(target="cuda"), ["sm_80"])


@pytest.mark.parametrize(("architecture", "queries"), [("sm_80", 64), ("sm_90", 32)])
def test_120_blocks_fill_an_a100_but_not_an_h100(architecture, queries):
    module, _ = trace(ops.nn.attention, *[random(1, 120, 64, 16, dtype=HALF)] * 3)
    model = baton.compile(module, target=f"cuda -arch={architecture}")
    assert schedules_of(model) == [f"attention mma.f16 {queries}"]


def test_the_count_of_multiprocessors_follows_the_target():
    counts = {"sm_75": 40, "sm_80": 108, "sm_90": 132, "sm_90a": 132, "sm_100": 132}
    assert {x: processors_of(Target.parse(f"cuda -arch={x}")) for x in counts} == counts


@pytest.mark.parametrize("zero_nans", [False, True])
def test_attention_to_rows_that_are_not_finite(zero_nans):
    mask = np.zeros((4, 68), np.float32)
    mask[0], mask[1, 66], mask[2, 3] = -np.inf, np.nan, np.inf
    arrays = random(1, 1, 4, 8), random(1, 1, 68, 8), random(1, 1, 68, 8, seed=1), mask
    module, inputs = trace(lambda *x: ops.nn.attention(*x, zero_nans=zero_nans), *arrays)
    assert_compiles_right(module, inputs, **EMULATED)


def test_half_products_use_tensor_cores_and_wide_loads():
    module, _ = trace(ops.nn.dense, random(64, 256, dtype=HALF), random(64, 256, dtype=HALF))
    (ptx,) = ptx_of(baton.compile(module, target="cuda -arch=sm_100"))
    assert ".target sm_90" in ptx
    assert "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" in ptx
    assert set(re.findall(r"(?:ld|st)\.global\S*?(\.v\d)?\.\w+\s", ptx)) == {".v4"}
    assert set(re.findall(r"\.shared \.align (\d+)", ptx)) == {"16"}


def test_llvm_leaves_an_mma_out_of_the_branch_that_uses_it():
    # It is not marked convergent, and would hang where only part of a warp stores a result.
    module, _ = trace(ops.nn.dense, random(5, 32, dtype=HALF), random(40, 32, dtype=HALF))
    (ptx,) = ptx_of(baton.compile(module, target="cuda"))
    assert ptx.rindex("mma.sync") < ptx.rindex("bar.sync") < ptx.index(" bra")


def test_an_older_gpu_gets_no_tensor_cores():
    model = baton.compile(PROGRAMS["dense-float16"].trace()[0], target="cuda -arch=sm_75")
    assert assemble_model(model, ["sm_75"]) and "mma" not in ptx_of(model)[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "cuda -arch=sm_60"}, "oldest architecture is sm_75"),
        ({"emulate": True}, "emulate needs a cuda target"),
        ({"tf32": True}, "tf32 needs a cuda target"),
        ({**EMULATED, "offload": "cudnn"}, "cannot offload"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(baton.OptionError, match=message):
        baton.compile(PROGRAMS["softmax"].trace()[0], **options)
