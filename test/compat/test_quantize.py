"""Relay's quantization flow, rule by rule."""

import contextlib

import numpy as np
import pytest

import baton
from baton import relay
from baton.errors import ModelError, OptionError
from baton.expr.operators import operator_name
from baton.expr.traversal import post_order
from baton.relay import quantize as qtz
from baton.relay.quantize.kl_divergence import kl_divergence_scale
from baton.relay.quantize.quantize import _bind_params
from support.expressions import function
from support.programs import assert_close, random

SIMULATED = relay.op.get("relay.op.annotation.simulated_quantize")
X, Y = (relay.var(name, shape=(1, 4, 6, 6)) for name in "xy")
DATA, WEIGHT = random(1, 4, 6, 6), random(4, 4, 1, 1) * 0.3
BIAS = relay.const(random(4, 1, 1))


def conv(x, weight=WEIGHT):
    return relay.nn.conv2d(x, weight if isinstance(weight, relay.Expr) else relay.const(weight))


def pool(x):
    return relay.nn.max_pool2d(x, pool_size=(2, 2))


def module(body):
    return baton.IRModule.from_expr(function(body))


def show(expr):
    """`I(x)`, `W(x)` and `A(x)` are simulated as each kind, and `[x]` is a closed chain."""
    if isinstance(expr, relay.Tuple):
        return ", ".join(map(show, expr.fields))
    if not isinstance(expr, relay.Call):
        return getattr(expr, "name_hint", "c")
    if expr.op == SIMULATED:
        return f"{' IWA'[expr.attrs.kind]}({show(expr.args[0])})"
    name = expr.op.name.rpartition(".")[2]
    if name == "stop_fusion" and operator_name(expr.args[0]) == "annotation.cast_hint":
        return f"[{show(expr.args[0].args[0])}]"
    return f"{name}({', '.join(map(show, expr.args))})"


def calls(main, name):
    return [node for node in post_order(main.body) if operator_name(node) == name]


def simulated(main):
    return calls(main, "annotation.simulated_quantize")


def scalars(call):
    return [arg.data.numpy().item() for arg in call.args[1:]]


def annotated(body, **config):
    with qtz.qconfig(**{"skip_conv_layers": []} | config):
        return qtz.annotate()(module(body))["main"]


def quantized(body, dataset=None, **config):
    with qtz.qconfig(**{"skip_conv_layers": []} | config):
        return qtz.quantize(module(body), dataset=dataset)


def run(program, *arrays, kind="debug"):
    mod = program if isinstance(program, baton.IRModule) else baton.IRModule.from_expr(program)
    return relay.create_executor(kind, mod).evaluate()(*arrays)


def test_qconfig_nests_and_ignores_unknown_keys():
    with qtz.qconfig(global_scale=4.0, store_lowbit_output=True):
        with qtz.qconfig(nbit_weight=4):
            assert (qtz.current_qconfig().global_scale, qtz.current_qconfig().nbit_weight) == (8, 4)
        assert qtz.current_qconfig().global_scale == 4
    default = qtz.current_qconfig()
    assert (default.skip_conv_layers, default.skip_dense_layer) == ([0], True)
    assert (default.calibrate_mode, default.weight_scale) == ("global_scale", "power2")
    with pytest.raises(OptionError, match="weight_scale must be one of power2, max"):
        qtz.qconfig(weight_scale="mean")


def test_passes_have_relays_names_and_a_pipeline_form():
    passes = qtz.partition(), qtz.annotate(), qtz.realize()
    names = ["QuantizePartition", "QuantizeAnnotate", "QuantizeRealize"]
    assert [(each.info.name, each.info.opt_level) for each in passes] == [(x, 1) for x in names]
    with qtz.qconfig(skip_conv_layers=[1, 2]):
        assert 'skip-conv-layers="1,2"' in qtz.annotate().pipeline()


def test_prerequisites_run_at_the_callers_level():
    weight = relay.var("w", shape=WEIGHT.shape)
    mod = module(relay.nn.bias_add(conv(X, weight), relay.const(random(4))))
    assert show(qtz.prerequisite_optimize(mod, {"w": WEIGHT})["main"].body) == (
        "bias_add(conv2d(x, c), c)"
    )
    with baton.transform.PassContext(opt_level=3):
        assert show(qtz.prerequisite_optimize(mod)["main"].body) == "add(conv2d(x, w), c)"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (pool(relay.nn.relu(conv(X) + BIAS)), "[max_pool2d(relu(add(conv2d(x, c), c)))]"),
        (conv(relay.clip(conv(X), 0, 6)), "[conv2d([clip(conv2d(x, c))], c)]"),
        (conv(X) + Y, "add([conv2d(x, c)], y)"),
        (Y + conv(X), "add(y, [conv2d(x, c)])"),
        (conv(X) + conv(Y), "[add([conv2d(x, c)], [conv2d(y, c)])]"),
        (conv(X) * BIAS, "[multiply([conv2d(x, c)], c)]"),
        (relay.nn.global_avg_pool2d(conv(X)), "global_avg_pool2d([conv2d(x, c)])"),
        (relay.nn.relu(X + BIAS), "relu(add(x, c))"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_partition(body, expected):
    assert show(qtz.partition()(module(body))["main"].body) == expected


CX, CY = "conv2d(I(x), W(c))", "conv2d(I(y), W(c))"
SHARED = relay.nn.relu(conv(X))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (conv(conv(X)), f"conv2d(I({CX}), W(c))"),
        (conv(pool(conv(X))), f"conv2d(max_pool2d(I({CX})), W(c))"),
        (X + Y, "add(x, y)"),
        (conv(X) + BIAS, f"add({CX}, W(c))"),
        (conv(X) + Y, f"add({CX}, I(y))"),
        (BIAS + conv(X), f"add(I(c), {CX})"),
        (conv(X) + conv(Y), f"add({CX}, I({CY}))"),
        (conv(X) * BIAS, f"multiply(I({CX}), W(c))"),
        (Y * conv(X), f"multiply(I(y), I({CX}))"),
        (pool(relay.transpose(conv(X), (0, 1, 3, 2))), f"max_pool2d(I(transpose({CX})))"),
        (pool(relay.exp(conv(X))), f"max_pool2d(exp({CX}))"),
        (relay.annotation.cast_hint(conv(X), "int8"), f"cast_hint(I({CX}))"),
        (relay.Tuple([SHARED, -SHARED]), f"I(relu({CX})), negative(I(relu({CX})))"),
        (relay.concatenate([conv(X), Y], 1), f"concatenate({CX}, A(y))"),
        (conv(relay.nn.global_avg_pool2d(conv(X))), f"conv2d(global_avg_pool2d({CX}), c)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_annotate(body, expected):
    assert show(annotated(body).body) == expected


def test_annotate_shares_nodes_and_appends_their_parameters():
    main = annotated(relay.Tuple([conv(X), conv(X, -WEIGHT)]))
    assert [x.name_hint for x in main.params] == ["x", *["dom_scale", "clip_min", "clip_max"] * 3]
    assert SIMULATED.name == "relay.op.annotation.simulated_quantize"
    assert dict(simulated(main)[0].attrs) == {"kind": 1, "sign": True, "rounding": "round"}
    with pytest.raises(ModelError, match="multiply of two quantized values"):
        annotated(conv(X) * conv(Y))


def test_skipped_layers():
    assert show(annotated(conv(conv(X)), skip_conv_layers=[1]).body) == f"conv2d({CX}, c)"
    assert show(annotated(conv(X) + BIAS, debug_enabled_ops=["nn.conv2d"]).body) == f"add({CX}, c)"
    dense = relay.nn.dense(X, relay.const(random(3, 6)))
    assert show(annotated(dense).body) == "dense(x, c)"
    assert show(annotated(dense, skip_dense_layer=False).body) == "dense(I(x), W(c))"


@pytest.mark.parametrize("context", [contextlib.nullcontext, qtz.quantize_context])
def test_each_call_of_annotate_counts_layers_afresh(context):
    step = qtz.annotate()
    with context():
        found = [show(each(module(conv(X)))["main"].body) for each in (step, step, qtz.annotate())]
    assert found == ["conv2d(x, c)"] * 3


@pytest.mark.parametrize(
    ("weight", "method", "threshold"),
    [(0.3, "power2", 0.5), (-0.375, "max", 0.375), (0, "power2", 1)],
)
def test_calibrate(weight, method, threshold):
    main = annotated(conv(X, np.full_like(WEIGHT, weight)))
    with qtz.qconfig(weight_scale=method, global_scale=4.0, nbit_input=6):
        mod = baton.transform.module_pass(qtz.calibrate(), opt_level=1)(
            baton.IRModule.from_expr(main)
        )
    assert len(mod["main"].params) == 1
    found = list(map(scalars, simulated(mod["main"])))
    assert found == [[4 / 32, -31, 31], [threshold / 128, -127, 127]]


def test_calibration_errors():
    with pytest.raises(ModelError, match="a weight must be a constant"):
        quantized(conv(X, relay.var("w", shape=WEIGHT.shape)))
    with pytest.raises(OptionError, match="needs a dataset"):
        quantized(conv(X), calibrate_mode="percentile")
    with pytest.raises(OptionError, match="1 scales are needed, but there are 2"):
        qtz.calibrate(annotated(conv(X)), scales=[1, 2])
    with pytest.raises(ModelError, match="run calibrate"):
        qtz.realize()(baton.IRModule.from_expr(annotated(conv(X))))


@pytest.mark.parametrize(("mode", "chunk"), [("percentile", 1), ("kl_divergence", -1)])
def test_calibration_from_data(mode, chunk):
    batches = [random(1, 4, 6, 6, seed=seed) for seed in range(3)]
    dataset = ({"x": baton.nd.array(x)} for x in batches)
    config = {"calibrate_mode": mode, "calibrate_chunk_by": chunk, "do_simulation": True}
    first, last = simulated(quantized(conv(X), dataset, **config)["main"])
    find = kl_divergence_scale if mode == "kl_divergence" else lambda x: np.abs(x).max()
    assert scalars(first)[0] == pytest.approx(find(np.array(batches)) / 128)
    results = np.array([run(function(conv(X)), x).numpy() for x in batches])
    assert scalars(last)[0] == pytest.approx(find(results) / 128, rel=1e-2)


def test_kl_ignores_an_outlier_but_keeps_a_uniform_range():
    assert 3 < kl_divergence_scale(np.append(random(100_000), 40)) < 6
    assert kl_divergence_scale(np.linspace(-2, 2, 100_001)) == pytest.approx(2, rel=0.01)


def test_the_2019_form():
    weight = relay.var("w", shape=WEIGHT.shape)
    graph = _bind_params(function(conv(relay.nn.relu(conv(X, weight)), weight)), {"w": WEIGHT})
    with qtz.qconfig(skip_conv_layers=[]):
        mod = qtz.annotate()(baton.IRModule.from_expr(graph))
        seen = [each.numpy() for each in run(qtz.collect_stats(mod["main"]), DATA)]
        assert_close(seen[0], DATA)
        assert_close(seen[1], run(function(relay.nn.relu(conv(X))), DATA).numpy())
        scales = [np.abs(each).max() for each in seen]
        mod["main"] = qtz.calibrate(mod["main"], weight_scales="max", scales=scales)
        mod = relay.transform.FoldConstant()(qtz.realize()(mod))
    assert len(calls(mod["main"], "fixed_point_multiply")) == 1
    assert_close(run(mod, DATA).numpy(), run(graph, DATA).numpy(), 0.03)


PRODUCT = "conv2d(cast(clip(round(multiply(x, c)))), c)"


@pytest.mark.parametrize(
    ("threshold", "config", "expected"),
    [
        (8, {}, f"clip(right_shift(add({PRODUCT}, c), c))"),
        (8, {"round_for_shift": False}, f"clip(right_shift({PRODUCT}, c))"),
        (1 / 128, {}, f"clip({PRODUCT})"),
        (1 / 512, {}, f"clip(left_shift({PRODUCT}, c))"),
        (3, {}, f"cast(clip(fixed_point_multiply(cast({PRODUCT}))))"),
    ],
)
def test_requantizing(threshold, config, expected):
    main = annotated(pool(conv(X, np.sign(WEIGHT))))
    mod = baton.IRModule.from_expr(qtz.calibrate(main, scales=[1, threshold]))
    with qtz.qconfig(**config):
        real = relay.transform.FoldConstant()(qtz.realize()(mod))
    assert show(real["main"].body) == f"multiply(cast(max_pool2d(cast({expected}))), c)"
    assert calls(real["main"], "nn.max_pool2d")[0].checked_type.dtype == "int8"
    step = threshold / 128
    np.testing.assert_allclose(run(real, DATA).numpy(), run(mod, DATA).numpy(), atol=1.001 * step)


@pytest.mark.parametrize(("rounding", "wanted"), [("UPWARD", [2, -1]), ("TONEAREST", [2, -2])])
def test_rounding_of_ties(rounding, wanted):
    def simulate(x, scale):
        bounds = (relay.const(float(each)) for each in (scale, -127, 127))
        return relay.annotation.simulated_quantize(x, *bounds, kind=qtz.QAnnotateKind.INPUT)

    with qtz.qconfig(rounding=rounding):
        mod = qtz.realize()(module(simulate(simulate(relay.var("x", shape=(2,)), 3), 4)))
    assert (run(mod, np.float32([6, -6])).numpy() / 4).tolist() == wanted


def network():
    first = relay.clip(conv(X) + BIAS, 0, 1.5)
    joined = relay.concatenate([relay.nn.relu(conv(first) * BIAS + first), X], 1)
    pooled = relay.nn.avg_pool2d(conv(joined, random(4, 8, 1, 1) * 0.3), pool_size=(2, 2))
    return relay.nn.dense(relay.nn.batch_flatten(pooled), relay.const(random(5, 100)))


@pytest.mark.parametrize("scale", ["power2", "max"])
def test_a_network_runs_in_integers(scale):
    config = {"skip_dense_layer": False, "weight_scale": scale, "global_scale": 4.0}
    mod, exact = quantized(network(), **config), run(function(network()), DATA).numpy()
    for product in (*calls(mod["main"], "nn.conv2d"), *calls(mod["main"], "nn.dense")):
        assert [x.checked_type.dtype for x in (*product.args, product)] == ["int8", "int8", "int32"]
    assert_close(run(mod, DATA).numpy(), exact, 0.1)
    assert_close(run(quantized(network(), do_simulation=True, **config), DATA).numpy(), exact, 0.1)


def test_a_quantized_network_compiles():
    mod = quantized(network())
    assert_close(run(mod, DATA, kind="graph").numpy(), run(mod, DATA).numpy())


def test_partition_conversions():
    body = relay.nn.relu(conv(X))
    mod = quantized(body, partition_conversions="fully_integral")
    core = mod["quantized_main"]
    assert [x.checked_type.dtype for x in (*core.params, *core.body.fields)] == ["int8", "int8"]
    assert show(mod["quantize_inputs"].body) == "cast(clip(round(multiply(x, c))))"
    assert_close(run(mod, DATA).numpy(), run(quantized(body), DATA).numpy(), 0)
    assert "dequantize_outputs" in quantized(relay.exp(body), partition_conversions="enabled")
    with pytest.raises(ModelError, match="exp is still in floats") as raised:
        quantized(relay.exp(body), partition_conversions="fully_integral")
    assert isinstance(raised.value, AssertionError)


def test_a_batched_product_is_quantized_though_dense_layers_are_skipped():
    a, b = (relay.var(name, shape=(2, 3, 8)) for name in "ab")
    weight, product = relay.const(random(2, 3, 8)), relay.nn.batch_matmul
    assert show(annotated(product(a, b)).body) == "batch_matmul(I(a), I(b))"
    assert show(annotated(product(a, weight)).body) == "batch_matmul(I(a), W(c))"
    body = product(product(weight, a), product(a, b), transpose_b=False)
    assert show(annotated(body).body) == (
        "batch_matmul(I(batch_matmul(W(c), I(a))), I(batch_matmul(I(a), I(b))))"
    )

    config = {"dtype_weight": "int16", "nbit_weight": 12}
    mod, arrays = quantized(body, **config), (random(2, 3, 8, seed=1), random(2, 3, 8, seed=2))
    products = calls(relay.transform.InferType()(mod)["main"], "nn.batch_matmul")
    dtypes = [[each.checked_type.dtype for each in (*call.args, call)] for call in products]
    assert dtypes == [["int16", "int8", "int32"], *[["int8", "int8", "int32"]] * 2]
    simulation = quantized(body, do_simulation=True, **config)
    assert_close(run(mod, *arrays, kind="graph").numpy(), run(simulation, *arrays).numpy())


def test_a_product_that_could_overflow_int32_stays_in_floats():
    depth = 140_000
    x, weight = relay.var("x", shape=(1, depth)), relay.const(np.ones((2, depth), np.float32))
    mod = quantized(relay.nn.dense(x, weight), skip_dense_layer=False)
    found = run(mod, np.full((1, depth), 8, np.float32)).numpy()
    np.testing.assert_allclose(found, depth * 8 * (127 / 128) ** 2, rtol=1e-4)
