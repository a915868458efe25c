"""One plan of a real model with open axes serves a dozen shapes, as well as a fixed plan would."""

from collections import Counter

import numpy as np
import onnxruntime
import pytest
from quantized_models import hub_minilm, images
from suite import SETS, exported

import baton
from baton.frontend.onnx import OnnxModel
from baton.passes import run_pipeline
from baton.runtime import load
from support.graphs import groups
from support.onnx_models import assert_all_close

pytestmark = pytest.mark.full

# Primes, and the neighbours of vector widths.
LENGTHS = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 67]
BATCHES = [1, 2, 1, 3, 1, 1, 2, 1, 5, 1, 1, 2]
SIDES = [
    *((32, 32), (33, 47), (31, 129), (63, 65), (64, 97), (67, 61)),
    *((71, 32), (127, 113), (37, 41), (129, 95), (224, 224), (53, 255)),
]

_LARGE_OPS = (
    *("nn.conv2d", "nn.dense", "nn.matmul", "nn.batch_matmul", "nn.attention"),
    *("nn.softmax", "nn.layer_norm", "nn.max_pool2d", "nn.global_avg_pool2d"),
)


def requests(path):
    declared, draws = (
        {x.name: x.shape for x in OnnxModel.load(path).inputs},
        np.random.default_rng(0),
    )
    for i, (batch, length, sides) in enumerate(zip(BATCHES, LENGTHS, SIDES, strict=True)):
        if "pixel_values" in declared and declared["pixel_values"][2] == 224:
            yield {"pixel_values": images(LENGTHS[i] if i < 9 else i - 5, i)}
        elif "pixel_values" in declared:
            yield {"pixel_values": images(batch, i, 256)[..., : sides[0], : sides[1]]}
        else:
            mask = np.arange(length) < draws.integers(1, length + 1, (batch, 1))
            request = {
                "input_ids": draws.integers(1000, 30000, mask.shape),
                "attention_mask": mask.astype(np.int64),
                "token_type_ids": np.zeros(mask.shape, np.int64),
                "encoder_hidden_states": draws.standard_normal((batch, sides[1], 384), "float32"),
            }
            yield {name: request[name] for name in declared}


def large_groups(module):
    """What a fixed build folds to constants, such as a causal mask, has groups only when open."""
    run_pipeline(module, "relay-compile{stop-after=fuse}")
    found = (tuple(x for x in group.split() if x in _LARGE_OPS) for group in groups(module))
    return Counter(filter(None, found))


def stored_with_one_plan(path, folder):
    """An artifact, since that cannot turn to the compiler for a shape that its plan refuses."""
    model = baton.compile(path)
    model.save(folder / "model.baton")
    (plan,) = model._plans
    assert plan.is_open
    assert "scalar" not in {step.schedule for step in plan.manifest.steps}
    return load(folder / "model.baton")


def assert_serves_any_shape(path, folder):
    model, peer = stored_with_one_plan(path, folder), onnxruntime.InferenceSession(path)
    for request in requests(path):
        assert_all_close(model.run(request).values(), peer.run(None, request), tolerance=1e-4)

    source = OnnxModel.load(path)
    usual = {"pixel_values": (1, 3, 224, 224), "encoder_hidden_states": (1, 128, 384)}
    shapes = {each.name: usual.get(each.name, (1, 128)) for each in source.inputs}
    found, wanted = map(large_groups, (source.to_open_module({}, {}), source.to_module(shapes)))
    # DETR's first queries are constants for a fixed batch, so their layer is folded away.
    assert found >= wanted if path.stem == "detr" else found == wanted


@pytest.mark.parametrize("name", [*SETS["main"], *SETS["cross-attention"], "segformer-b0"])
def test_export(name, tmp_path):
    assert_serves_any_shape(exported(name, open_axes=True), tmp_path)


@pytest.mark.parametrize("name", SETS["main"])
def test_older_exporter(name, tmp_path):
    assert_serves_any_shape(exported(name, 17, open_axes=True), tmp_path)


def test_the_hubs_minilm(tmp_path):
    assert_serves_any_shape(hub_minilm()[0], tmp_path)


def test_the_hubs_int8_minilm_is_as_close_as_onnxruntimes(tmp_path):
    exact, path = hub_minilm()
    model, errors = stored_with_one_plan(path, tmp_path), np.zeros(2)
    truth, peer = map(onnxruntime.InferenceSession, (exact, path))
    for request in requests(path):
        found = model.run(request)["last_hidden_state"], peer.run(None, request)[0]
        errors += [np.linalg.norm(each - truth.run(None, request)[0]) for each in found]
    assert errors[0] <= 1.05 * errors[1], errors
