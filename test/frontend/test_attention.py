"""ONNX's Attention and ONNX Runtime's MultiHeadAttention give what ONNX Runtime gives."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import baton
from support.onnx_models import assert_all_close, assert_like_onnxruntime, op_names, run_onnxruntime
from support.open_models import import_open
from support.programs import random
from support.single_nodes import Fed, assert_imports_mean, node_model

BATCH, TOKENS, PAST, TOTAL, WIDTH = 2, 3, 4, 7, 8
FLAGS = np.array([[1, 1, 0, 1, 1, 1, 0], [1, 0, 1, 1, 1, 1, 1]], np.int32)
BIAS = Fed(random(BATCH, 4, TOKENS, TOTAL), "batch - tokens total")


def flat(heads, seed, tokens=TOKENS, dtype="float32"):
    axes = "batch tokens" if tokens == TOKENS else "batch total"
    return Fed(random(BATCH, tokens, heads * WIDTH, seed=seed, dtype=dtype), axes)


def by_head(heads, seed, tokens=TOKENS, dtype="float32"):
    name = {TOKENS: "tokens", PAST: "past", TOTAL: "total"}[tokens]
    return Fed(random(BATCH, heads, tokens, WIDTH, seed=seed, dtype=dtype), f"batch - {name}")


def with_overrides(op, operands, others):
    operands |= {name: others.pop(name) for name in operands if name in others}
    return node_model(op, operands, **{"outputs": 3} | others)


def standard(shared=2, dtype="float32", **others):
    operands = {
        "query": by_head(4, 0, dtype=dtype),
        "key": by_head(shared, 1, dtype=dtype),
        "value": by_head(shared, 2, dtype=dtype),
        "mask": None,
        "past_key": by_head(shared, 3, PAST, dtype),
        "past_value": by_head(shared, 4, PAST, dtype),
        "lengths": None,
    }
    return with_overrides("Attention", operands, others)


NO_PAST = {"past_key": None, "past_value": None, "outputs": 1}
FLAT = {"query": flat(4, 0), "key": flat(2, 1), "value": flat(2, 2)}
WHOLE_CACHE = NO_PAST | {"key": by_head(2, 1, TOTAL), "value": by_head(2, 2, TOTAL), "opset": 24}
SEEN = np.broadcast_to(FLAGS[:, None, None] > 0, (BATCH, 1, TOKENS, TOTAL)).copy()
STANDARD = [
    *({"shared": shared} for shared in (1, 2, 4)),
    {"is_causal": 1},
    {"is_causal": 1, "dtype": "float16"},
    {"is_causal": 1, **NO_PAST},
    {name: Fed(by_head(2, 1).array, "batch heads tokens") for name in ("key", "value")} | NO_PAST,
    {"scale": 0.7},
    {"softcap": 1.5, "is_causal": 1},
    {"softmax_precision": 11},
    {"q_num_heads": 4, "kv_num_heads": 2, **FLAT},
    {"mask": BIAS, "is_causal": 1},
    {"mask": Fed(SEEN, "batch - tokens total")},
    {"mask": Fed(SEEN[0, 0], "tokens total"), "is_causal": 1},
    *({"mask": BIAS, "softcap": 2.0, "outputs": 4, "qk_matmul_output_mode": i} for i in range(4)),
    {"lengths": Fed(np.array([5, 7]), "batch"), "is_causal": 1, **WHOLE_CACHE},
]


@pytest.mark.parametrize("options", STANDARD, ids="-".join)
def test_standard(options):
    assert_imports_mean(*standard(**options))


@pytest.mark.parametrize(
    "options",
    [
        {"opset": 25, "left_window_size": 2, "is_causal": 1},
        {"opset": 25, "left_window_size": 0, "right_window_size": 1},
        {"mask": Fed(SEEN & (np.arange(TOKENS) > 0)[:, None], "batch - tokens total")},
        {"mask": Fed(SEEN[..., :5], "batch - tokens")},
        {"lengths": Fed(np.array([1, 7]), "batch"), "is_causal": 1, **WHOLE_CACHE},
    ],
    ids="-".join,
)
def test_windows_short_masks_and_blind_queries_against_the_reference(options):
    model, inputs = standard(**options)
    assert_imports_mean(model, inputs, ReferenceEvaluator(model).run(None, inputs))


def test_masks_that_are_short_or_broadcast_take_the_general_plan():
    model, inputs = standard(mask=Fed(SEEN, "batch - tokens total"))
    compiled = baton.compile(model)
    for mask in SEEN, SEEN[..., :5], SEEN[:1, :, :1]:
        wanted = ReferenceEvaluator(model).run(None, inputs | {"mask": mask})
        assert_all_close(compiled.run(inputs | {"mask": mask}).values(), wanted)
    assert [plan.is_open for plan in compiled._plans] == [True, True]


def multi_head(dtype="float32", **others):
    operands = {
        **{name: flat(4, i, dtype=dtype) for i, name in enumerate(("query", "key", "value"))},
        **dict.fromkeys(("bias", "mask", "attention_bias")),
        "past_key": by_head(4, 3, PAST, dtype),
        "past_value": by_head(4, 4, PAST, dtype),
        **dict.fromkeys(("past_sequence_length", "cache_indirection")),
    }
    return with_overrides("com.microsoft.MultiHeadAttention", operands, others | {"num_heads": 4})


CROSS = NO_PAST | {"key": flat(4, 1, TOTAL), "value": flat(4, 2, TOTAL)}
CACHED_CROSS = NO_PAST | {"key": by_head(4, 1, TOTAL), "value": by_head(4, 2, TOTAL)}
MULTI_HEAD = [
    {},
    {"dtype": "float16"},
    {"scale": 0.7},
    {"unidirectional": 1},
    {"unidirectional": 1, **NO_PAST},
    {"unidirectional": 1, **CROSS},
    {"bias": random(96)},
    {"attention_bias": BIAS},
    {"attention_bias": random(1, 1, TOKENS, TOTAL), "unidirectional": 1},
    {"mask": Fed(FLAGS, "batch total")},
    {"mask": Fed(FLAGS, "batch total"), "unidirectional": 1, "mask_filter_value": -1.0},
    {"mask": Fed(SEEN[:, 0].astype(np.int32), "batch tokens total")},
    {"mask": Fed(np.int32([5, 7]), "batch"), **CROSS},
    {"mask": Fed(np.int32([5, 7, 0, 3, 6, 0, 7, 14]), "lengths"), **CROSS},
    {**CROSS, "outputs": 3, "bias": random(96)},
    {**CROSS, "value": flat(2, 2, TOTAL), "bias": random(80)},
    CACHED_CROSS,
    {**CACHED_CROSS, "unidirectional": 1},
    {**CACHED_CROSS, "bias": random(96)},
]


@pytest.mark.parametrize("options", MULTI_HEAD, ids="-".join)
def test_multi_head(options):
    assert_imports_mean(*multi_head(**options))


def test_scores_as_an_output():
    model, inputs = multi_head(mask=Fed(FLAGS, "batch total"), attention_bias=BIAS, outputs=4)
    model.graph.output[3].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    assert_imports_mean(model, inputs)


def test_packed_operands_mean_the_same_as_separate_ones():
    """ONNX Runtime takes them only on a GPU."""
    model, inputs = multi_head(**NO_PAST)
    wanted = run_onnxruntime(model, inputs)
    packed = np.stack([x.reshape(BATCH, TOKENS, 4, WIDTH) for x in inputs.values()], 3)
    all_three, last_two = (Fed(x, "batch tokens") for x in (packed, packed[:, :, :, 1:]))
    assert_imports_mean(*multi_head(query=all_three, key=None, value=None, **NO_PAST), wanted)
    assert_imports_mean(*multi_head(key=last_two, value=None, **NO_PAST), wanted)


@pytest.mark.parametrize("make", [standard, multi_head])
def test_generated_code(make):
    mask = Fed(SEEN, "batch - tokens total") if make is standard else Fed(FLAGS, "batch total")
    model, inputs = make(mask=mask, **{"is_causal" if make is standard else "unidirectional": 1})
    assert "nn.attention" in op_names(import_open(model))
    assert_like_onnxruntime(model, inputs)


@pytest.mark.parametrize("name", ["past_sequence_length", "cache_indirection"])
def test_what_is_refused_is_named(name):
    with pytest.raises(baton.UnsupportedError, match=f"the input {name}"):
        import_open(multi_head(**{name: np.int32([4])})[0])
