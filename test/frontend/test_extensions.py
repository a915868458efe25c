"""The ops that ONNX Runtime adds to ONNX give what ONNX Runtime gives."""

import numpy as np
import pytest
from onnx import helper

import baton
from support.onnx_models import (
    assert_all_close,
    assert_like_onnxruntime,
    one_node,
    run_interpreted,
    run_onnxruntime,
)
from support.programs import random
from support.single_nodes import Fed, node_model

X, SKIP = random(2, 5, 8), random(2, 5, 8, seed=1)
GAMMA, BETA, BIAS = (random(8, seed=seed) for seed in (2, 3, 4))
QKV = [random(8, 24, seed=5) / 3, random(24, seed=6)]
MASK = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32)
IDS = np.arange(10, dtype=np.int32).reshape(2, 5) % 7
WORDS, POSITIONS, SEGMENTS = random(7, 8, seed=7), random(6, 8, seed=8), random(2, 8, seed=9)


def model_of(op, inputs, constants=(), wanted=(0,), **attrs):
    model, feeds = one_node(op, inputs, constants, opset=13, outputs=max(wanted) + 1, **attrs)
    node = model.graph.node[0]
    if op not in ("LayerNormalization", "SimplifiedLayerNormalization"):
        node.domain = "com.microsoft"
        model.opset_import.append(helper.make_opsetid(node.domain, 1))
    for position in reversed(range(max(wanted))):
        if position not in wanted:
            node.output[position] = ""
            del model.graph.output[position]
    return model, feeds


def case(op, *args, **kwargs):
    return pytest.param(*model_of(op, *args, **kwargs), id=op)


def attention(*rest, **attrs):
    return case("Attention", [X], [*QKV, *rest], num_heads=2, **attrs)


CASES = [
    case("Gelu", [X]),
    case("BiasGelu", [X], [BIAS]),
    case("FastGelu", [X]),
    case("FastGelu", [X], [BIAS]),
    case("QuickGelu", [X]),
    case("QuickGelu", [X], alpha=1.0),
    case("FusedMatMul", [X, SKIP], transB=1, alpha=0.25),
    case("FusedMatMul", [X, random(5, 2, 3)], transA=1, transBatchB=1),
    case(
        "FusedMatMul",
        [random(8, 2, 5), random(3, 2, 8)],
        transA=1,
        transB=1,
        transBatchA=1,
        transBatchB=1,
    ),
    case("LayerNormalization", [X], [GAMMA, BETA], epsilon=0.1),
    case("SimplifiedLayerNormalization", [X], [GAMMA], epsilon=0.1),
    case("SkipLayerNormalization", [X, SKIP[0]], [GAMMA]),
    case("SkipLayerNormalization", [X, SKIP], [GAMMA, BETA, BIAS], (0, 3), epsilon=0.1),
    case("SkipSimplifiedLayerNormalization", [X, SKIP], [GAMMA, BIAS], (0, 3), epsilon=0.1),
    case("EmbedLayerNormalization", [IDS], [None, WORDS, POSITIONS, None, GAMMA, BETA], (0, 1)),
    case(
        "EmbedLayerNormalization",
        [IDS, 1 - MASK],
        [WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, IDS[:1, ::-1]],
        (0, 1, 2),
    ),
    attention(),
    attention(MASK),
    attention(MASK[:1, :1] * 0),
    attention(MASK, unidirectional=1, scale=0.3),
    attention(MASK * 0, mask_filter_value=-2.0),
    attention(np.array([3, 5], np.int32)),
    attention(np.array([4, 5, 1, 2], np.int32)),
    attention(np.tril(np.ones((2, 5, 5), np.int32))),
    attention(MASK, None, random(2, 2, 5, 5)),
    attention(qkv_hidden_sizes=[6, 6, 12]),
]


@pytest.mark.parametrize(("model", "inputs"), CASES)
def test_meaning(model, inputs):
    assert_all_close(run_interpreted(model, inputs), run_onnxruntime(model, inputs))


def test_attention_compiles_with_a_mask_that_is_an_input():
    model, inputs = model_of("Attention", [X, *QKV, MASK], num_heads=2)
    assert_like_onnxruntime(model, inputs, inputs | {"x3": MASK[::-1, ::-1].copy()})


@pytest.mark.parametrize(
    "masks", [[MASK, MASK[:, :1] * 0, MASK[:1, :1] * 0], [np.int32([3, 5]), np.int32([4, 5, 1, 2])]]
)
def test_one_open_plan_of_attention_takes_each_form_of_mask(masks):
    operands = {"x": Fed(X, "batch tokens"), "weights": QKV[0], "bias": QKV[1]}
    operands["mask"] = Fed(masks[0], "batch tokens" if masks[0].ndim == 2 else "batch")
    model, inputs = node_model("com.microsoft.Attention", operands, num_heads=2)
    compiled = baton.compile(model)
    for request in (inputs | {"mask": mask} for mask in masks):
        assert_all_close(compiled.run(request).values(), run_onnxruntime(model, request))
    assert [plan.is_open for plan in compiled._plans] == [True]
    with pytest.raises(baton.InputError, match="whose mask must"):
        compiled.run(inputs | {"mask": masks[1].repeat(3, -1)})


def test_what_is_left_out_is_named():
    cached, _ = model_of("Attention", [X], [*QKV, None, random(2, 2, 2, 1, 4)], num_heads=2)
    with pytest.raises(baton.UnsupportedError, match="Attention: a key-value cache"):
        baton.compile(cached)
    with_mean, _ = model_of("SkipLayerNormalization", [X, SKIP], [GAMMA], (0, 1))
    with pytest.raises(baton.UnsupportedError, match="Normalization: its output 1"):
        baton.compile(with_mean)
