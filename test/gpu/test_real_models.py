"""The benchmark models compile to PTX that assembles, and the smallest runs on the emulator."""

import numpy as np
import pytest
from suite import SETS, exported

import baton
from support.gpu import assemble_model, emulate
from support.programs import assert_same_outputs

pytestmark = pytest.mark.full

PRECISIONS = pytest.mark.parametrize("mixed_precision", [False, True], ids=["f32", "f16"])


def load(name):
    path = exported(name)
    inputs = dict(np.load(path.with_suffix(".npz")))
    return path, inputs, {key: x.shape for key, x in inputs.items()}


@PRECISIONS
@pytest.mark.parametrize("name", SETS["main"])
def test_no_kernel_spills(name, mixed_precision):
    path, _, shapes = load(name)
    model = baton.compile(path, target="cuda", shapes=shapes, mixed_precision=mixed_precision)
    kernels = assemble_model(model)
    assert kernels
    assert [k for k in kernels if k.spilled_bytes or k.stack_bytes] == []


@PRECISIONS
def test_on_the_emulator(mixed_precision):
    path, inputs, shapes = load("mobilenetv2")
    found = emulate(path, shapes=shapes, mixed_precision=mixed_precision).run(inputs)
    expected = baton.compile(path, shapes=shapes).run(inputs)
    assert_same_outputs(found, expected, 2e-2 if mixed_precision else 1e-4)
