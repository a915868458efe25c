"""GroupQueryAttention gives what ONNX Runtime gives, wherever the op says what that is."""

import numpy as np
import pytest
from onnx import helper

import baton
from baton.errors import ModelError
from baton.ir.interpreter import interpret
from support.onnx_models import assert_all_close, op_names, run_interpreted, run_onnxruntime
from support.open_models import import_open, sized_by_values
from support.programs import random
from support.single_nodes import Fed, node_model

HEADS, SHARED, WIDTH = 4, 2, 16


def case(lengths=(7,), tokens=3, past=4, dtype="float32", is_total_fed=False, **others):
    """`lengths` count the new tokens too. The total is a mask's length, as in real models."""
    batch, total = len(lengths), others.pop("total", past + tokens)

    def new(heads, seed):
        return Fed(random(batch, tokens, heads * WIDTH, dtype=dtype, seed=seed), "batch tokens")

    def old(seed):
        return Fed(random(batch, SHARED, past, WIDTH, dtype=dtype, seed=seed), "batch - past")

    pairs = others.pop("pairs", WIDTH // 2)
    tables = [random(32, pairs, dtype=dtype, seed=i) for i in range(2)]
    operands = {
        "query": new(HEADS, 0),
        "key": new(SHARED, 1),
        "value": new(SHARED, 2),
        "past_key": old(3),
        "past_value": old(4),
        "last": Fed(np.int32(lengths) - 1, "batch"),
        "length": Fed(np.array(total, np.int32)),
        **dict(zip(("cos", "sin"), tables if others.get("do_rotary") else [None] * 2, strict=True)),
        **dict.fromkeys(("positions", "bias", "sinks", "key_scale", "value_scale")),
        **dict.fromkeys(("query_norm", "key_norm", "counts")),
    }
    if others.pop("is_packed", False):
        operands |= {"query": new(HEADS + 2 * SHARED, 0), "key": None, "value": None}
    operands |= {name: others.pop(name) for name in operands if name in others}
    attrs = {"outputs": 3, "num_heads": HEADS, "kv_num_heads": SHARED} | others
    model, inputs = node_model("com.microsoft.GroupQueryAttention", operands, **attrs)
    if not is_total_fed:
        [info] = (each for each in model.graph.input if each.name == "length")
        info.CopyFrom(Fed(mask := np.ones(total, np.int64), "total").info("mask"))
        model.graph.node.insert(0, helper.make_node("Size", ["mask"], ["size"]))
        model.graph.node.insert(1, helper.make_node("Cast", ["size"], ["length"], to=6))
        inputs = {name: x for name, x in inputs.items() if name != "length"} | {"mask": mask}
    return model, inputs


def specified(outputs, inputs, rows=None):
    """The outputs, with zeros for padding and for the rows of a cache that are not in use."""
    result, *caches = outputs
    lengths = inputs["last"] + 1
    counts, rows = inputs.get("counts", lengths), lengths if rows is None else np.array(rows)

    def first(x, kept):
        return np.where(
            np.arange(x.shape[-2])[:, None] < kept.reshape(-1, *[1] * (x.ndim - 1)), x, 0
        )

    return [first(result, counts), *(first(cache, rows) for cache in caches)]


def assert_means(model, inputs, wanted=None, rows=None, module=None):
    wanted = specified(wanted or run_onnxruntime(model, inputs), inputs, rows)
    opened = interpret(module or import_open(model), inputs).values()
    for found in run_interpreted(model, inputs), opened:
        assert_all_close(specified(found, inputs, rows), wanted)


STEPS = {
    "prompt": {"lengths": (5,), "tokens": 5, "past": 0},
    "padded prompt": {"lengths": (2, 5, 4), "tokens": 5, "past": 0},
    "next token": {"lengths": (3, 6, 5), "tokens": 1, "past": 5},
    "next chunk": {},
}
OPTIONS = [
    {},
    {"scale": 0.7},
    {"softcap": 1.5},
    {"local_window_size": 2},
    {"causal": 0},
    {"smooth_softmax": 1},
    {"sinks": random(HEADS)},
    {"do_rotary": 1},
    {"do_rotary": 1, "rotary_interleaved": 1},
    {"do_rotary": 1, "is_packed": True},
    {"do_rotary": 1, "dtype": "float16"},
    {"is_total_fed": True},
]


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("options", OPTIONS, ids="-".join)
def test_a_cache_that_grows(step, options):
    assert_means(*case(**STEPS[step], **options))


@pytest.mark.parametrize("step", STEPS)
def test_positions_and_bias(step):
    _, inputs = case(**STEPS[step])
    (batch, tokens, _), [total] = inputs["query"].shape, inputs["mask"].shape
    positions = Fed(random(batch, tokens, dtype="uint8").astype(np.int64), "batch tokens")
    assert_means(*case(**STEPS[step], do_rotary=1, positions=positions))
    bias = Fed(random(batch, 1, tokens, total), "batch - tokens total")
    assert_means(*case(**STEPS[step], bias=bias))
    bias = Fed(random(1, HEADS, tokens, total), "- - tokens total")
    assert_means(*case(**STEPS[step], bias=bias, softcap=1.5))


def test_no_past():
    assert_means(*case(**STEPS["padded prompt"], past_key=None, past_value=None))


def test_rotating_a_part_of_each_head(monkeypatch):
    monkeypatch.setitem(globals(), "WIDTH", 32)
    assert_means(*case(do_rotary=1, pairs=8))


def test_padded_chunks():
    counts = Fed(np.int32([3, 1, 0]), "batch")
    assert_means(*case((7, 3, 2), counts=counts, do_rotary=1, local_window_size=3))


def test_norms_of_queries_and_keys():
    """ONNX Runtime has them only on a GPU, so it gets the operands normalized."""
    weights = {"query_norm": random(WIDTH), "key_norm": random(WIDTH, seed=1)}
    model, inputs = case(do_rotary=1, qk_norm_epsilon=0.1, k_norm_epsilon=0.5, **weights)
    normalized = {}
    for name, epsilon in ("query", 0.1), ("key", 0.5):
        x = inputs[name].reshape(1, 3, -1, WIDTH)
        x = x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * weights[f"{name}_norm"]
        normalized[name] = x.reshape(1, 3, -1)
    assert_means(model, inputs, run_onnxruntime(case(do_rotary=1)[0], inputs | normalized))


@pytest.mark.parametrize("is_total_fed", [False, True])
@pytest.mark.parametrize("step", STEPS)
def test_a_buffer_of_fixed_size(step, is_total_fed):
    _, inputs = case(**STEPS[step])
    (batch, tokens, _), [total] = inputs["query"].shape, inputs["mask"].shape
    buffer = random(batch, SHARED, 9, WIDTH)
    buffer[:, :, total - tokens :] = np.nan
    options = dict.fromkeys(("past_key", "past_value"), Fed(buffer, "batch"))
    options |= {"bias": Fed(random(1, 1, tokens, total), "- - tokens total"), "total": total}
    assert_means(*case(**STEPS[step], **options, do_rotary=1, is_total_fed=is_total_fed))


@pytest.mark.parametrize("capacity", [3, 5])
@pytest.mark.parametrize(
    ("lengths", "tokens"), [((2,), 2), ((9, 9), 9), ((3, 6, 7, 8, 12), 1), ((13,), 7)]
)
def test_a_cache_that_holds_a_window(capacity, lengths, tokens):
    run = capacity - 3 + 1
    rows = [n - run * -(-max(n - capacity, 0) // run) for n in lengths]
    options = {"sliding_window_cache": 1, "local_window_size": 3, "total": max(lengths)}
    assert_means(*case(lengths, tokens, capacity, do_rotary=1, **options), rows=rows)


def test_a_growing_cache_is_appended_to_and_then_only_read():
    module = import_open(case(do_rotary=1)[0])
    assert not sized_by_values(module)
    names = op_names(module)
    assert (names.count("append"), names.count("nn.attention")) == (2, 1)


def test_generated_code_serves_every_step_and_then_a_buffer():
    options = {"do_rotary": 1, "is_packed": True, "local_window_size": 3}
    model, _ = case(**options)
    compiled = baton.compile(model)
    buffers = [{"lengths": (n,), "tokens": 1, "past": 9, "total": n} for n in (4, 5)]
    for step in *STEPS.values(), *buffers:
        _, inputs = case(**step, **options)
        found, wanted = compiled.run(inputs).values(), run_onnxruntime(model, inputs)
        assert_all_close(specified(found, inputs), specified(wanted, inputs))
    assert [plan.is_open for plan in compiled._plans] == [True, True]


def test_lengths_that_do_not_fit_the_cache_fail():
    compiled = baton.compile(case()[0])
    for length in 0, 8:
        with pytest.raises(baton.InputError, match="lengths must fit the cache"):
            compiled.run(case((length,))[1])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k_quant_type": "PER_TENSOR"}, baton.UnsupportedError, "k_quant_type"),
        ({"key_scale": random(1)}, baton.UnsupportedError, "k_scale"),
        ({"qk_output": 1, "outputs": 4}, baton.UnsupportedError, "qk_output"),
        ({"do_rotary": 1, "cos": None}, ModelError, "needs cos_cache"),
        ({"num_heads": 3}, ModelError, "into 3 heads"),
        ({"past_value": None}, ModelError, "both past_key and past_value"),
    ],
)
def test_what_is_refused_is_named(options, error, message):
    with pytest.raises(error, match=message):
        import_open(case(**options)[0])
