"""ONNX's node cases with their inputs' axes open: each is right, or is refused as unsupported."""

import numpy as np
import pytest
from onnx.backend.test.runner import Runner

from baton.errors import UnsupportedError
from baton.frontend.onnx import OnnxModel
from baton.ir.interpreter import interpret
from baton.runtime.random_keys import KEY
from support.node_cases import as_array, cases, expected
from support.open_models import import_open, with_open_axes

SHARDS = 64
NAMINGS = {
    "first input": lambda position, axis, extent: None if position else f"axis{axis}",
    "all inputs": lambda position, axis, extent: f"n{extent}",
}


@pytest.mark.sampled(every=SHARDS)
@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize("shard", range(SHARDS))
def test_open_axes(shard, naming):
    for case in cases()[shard::SHARDS]:
        # NumPy rounds half floats differently.
        if expected(case) != "passes" or "fp16" in case.name:
            continue
        inputs, wanted = ([np.asarray(as_array(x)) for x in part] for part in case.data_sets[0])
        names = [each.name for each in OnnxModel.load(case.model).inputs]
        if KEY.name in names:
            continue
        feeds = dict(zip(names, inputs, strict=True))
        try:
            module = import_open(with_open_axes(case.model, feeds, NAMINGS[naming]))
            found = list(interpret(module, feeds).values())
            Runner.assert_similar_outputs(wanted, found, case.rtol, case.atol)
        except UnsupportedError:
            continue
        except Exception as error:
            error.add_note(f"in {case.name}")
            raise
