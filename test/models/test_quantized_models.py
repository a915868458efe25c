"""Real models in int8: made by `baton quantize`, by ONNX Runtime's tool, and from the hub."""

import numpy as np
import onnxruntime
import pytest
from quantized_models import by_baton, by_onnx_runtime, hub_minilm, images
from suite import exported

import baton
from baton.passes import run_pipeline
from baton.passes.quantize.affine.products import PRODUCTS
from baton.runtime import load
from support.graphs import nodes
from support.onnx_models import import_for, run_onnxruntime

pytestmark = pytest.mark.full


def sample(name):
    return dict(np.load(exported(name).with_suffix(".npz")))


def first(model, inputs):
    return next(iter(model.run(inputs).values()))


def test_resnet50_by_the_command(tmp_path):
    path, artifact = exported("resnet50"), by_baton("resnet50", tmp_path)
    assert artifact.stat().st_size <= path.stat().st_size / 3
    for image in (sample("resnet50")["pixel_values"], *images(4, seed=2)[:, None]):
        inputs = {"pixel_values": image}
        found, exact = first(load(artifact), inputs), run_onnxruntime(path, inputs)[0]
        assert np.corrcoef(found, exact)[0, 1] >= 0.97


def test_minilm_by_the_command(tmp_path):
    model, whole = load(by_baton("minilm", tmp_path)), sample("minilm")
    for length in (6, 20, 128):
        inputs = {name: x * (np.arange(128) < length) for name, x in whole.items()}
        outputs = first(model, inputs), run_onnxruntime(exported("minilm"), inputs)[0]
        a, b = (each[inputs["attention_mask"] > 0].mean(0) for each in outputs)
        assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) >= 0.99


def assert_as_close_as_onnxruntime(exact_path, path, input_sets, integer_products):
    run_pipeline(module := import_for(path, input_sets[0]), "relay-fold-dequantize")
    assert sum(node.spec.dtype == "int32" for node in nodes(module, *PRODUCTS)) == integer_products
    model, session = baton.compile(path), onnxruntime.InferenceSession(path)
    errors = np.zeros(3)
    for inputs in input_sets:
        # Its fused kernels may saturate, and its plain ones do not.
        theirs = session.run(None, inputs)[0], run_onnxruntime(path, inputs)[0]
        exact = run_onnxruntime(exact_path, inputs)[0]
        errors += [np.linalg.norm(each - exact) for each in (first(model, inputs), *theirs)]
    # One different rounding changes many after it, so equal engines differ by a few percent.
    assert errors[0] <= 1.05 * errors[1:].min(), errors


def test_a_resnet_from_onnxruntimes_tool():
    inputs = [{"pixel_values": image} for image in images(8, seed=2)[:, None]]
    assert_as_close_as_onnxruntime(exported("resnet18"), by_onnx_runtime("resnet18"), inputs, 21)


def test_the_hubs_int8_minilm():
    whole = sample("minilm")
    inputs = [{k: x * (np.arange(128) < n) for k, x in whole.items()} for n in (9, 20, 40, 128)]
    assert_as_close_as_onnxruntime(*hub_minilm(), inputs, 36)
