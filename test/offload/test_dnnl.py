"""oneDNN gives what each operator's NumPy meaning gives."""

import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from suite import exported

import baton
from baton import relay
from baton.contrib import graph_executor
from baton.offload.dnnl import api
from baton.relay import transform
from baton.relay.op.contrib import get_pattern_table
from baton.relay.op.contrib.dnnl import partition_for_dnnl
from support.expressions import assert_same_values, tensors
from support.onnx_models import assert_all_close, run_onnxruntime
from support.partitions import composites_in, module, operators_in, regions_of
from support.programs import assert_close, random

nn = relay.nn
image, last, small, line, volume = tensors(
    image=(2, 16, 9, 8),
    last=(2, 9, 8, 16),
    small=(1, 3, 7, 7),
    line=(2, 8, 9),
    volume=(1, 8, 4, 5, 4),
)
matrix, other, stack = tensors(matrix=(5, 16), other=(7, 16), stack=(3, 5, 16))
NHWC = {"data_layout": "NHWC", "kernel_layout": "HWIO"}


def weight(*shape, seed=0):
    return relay.const(random(*shape, seed=seed) / np.float32(4))


def conv(data, seed=0):
    return nn.bias_add(nn.conv2d(data, weight(16, 16, 3, 3, seed=seed), padding=1), weight(16))


def convolutions():
    yield nn.conv2d(small, weight(5, 3, 3, 2), strides=(2, 1), padding=(1, 0, 2, 1))
    yield nn.conv2d(image, weight(12, 16, 2, 2), dilation=2, padding=3)
    yield nn.conv2d(image, weight(16, 1, 3, 3), groups=16)
    yield nn.conv2d(image, weight(32, 1, 3, 3), groups=16)
    yield nn.conv2d(image, weight(6, 8, 1, 1), groups=2)
    yield nn.conv2d(image, image)
    yield nn.relu(nn.conv2d(last, weight(3, 3, 16, 8), **NHWC) + weight(8))
    yield nn.conv2d(last, weight(3, 3, 1, 16), groups=16, out_layout="NCHW", **NHWC)
    yield nn.conv1d(line, weight(8, 8, 3), strides=2)
    yield nn.conv3d(volume, weight(8, 8, 2, 3, 2), padding=1)
    # A vector along the wrong axis is no bias.
    yield nn.conv2d(image, weight(8, 16, 1, 1)) + weight(8)


def activations():
    for apply in nn.relu, nn.gelu, relay.tanh, relay.sigmoid, nn.leaky_relu:
        yield from (apply(conv(image)), apply(matrix))
    yield from (relay.clip(conv(image), 0, 1), relay.clip(matrix, -np.inf, 0.5))
    yield from (nn.gelu(matrix, approximate="tanh"), nn.softmax(conv(image), 1), nn.softmax(stack))


def sums():
    yield nn.relu(conv(image) + image)
    yield conv(image) + conv(image, 1)
    yield conv(image) + weight(2, 16, 9, 8)
    first = conv(image)
    yield conv(conv(first, 1) + first)  # the summand is also the data
    first = conv(image)
    yield conv(conv(conv(first, 1)) + first) * first  # it is needed afterwards
    first = conv(image)
    yield first + first
    yield nn.relu(nn.dense(stack, weight(16, 16)) + weight(16) + stack)


def products():
    yield from (nn.dense(matrix, other), nn.dense(conv(image), weight(3, 8)))
    yield nn.matmul(matrix, weight(5, 4), transpose_a=True)
    yield nn.matmul(stack, weight(16, 4)) + weight(1, 1, 4)
    yield nn.batch_matmul(stack, stack, transpose_a=True, transpose_b=False)
    yield nn.matmul(stack, other, transpose_b=True)
    yield from (nn.batch_matmul(stack, stack), nn.batch_matmul(stack, weight(1, 2, 16)))


def pools():
    window = {"pool_size": 3, "strides": 2, "padding": 1}
    yield nn.max_pool2d(conv(image), ceil_mode=True, **window)
    yield nn.avg_pool2d(image, ceil_mode=True, **window)
    yield nn.avg_pool2d(last, layout="NHWC", count_include_pad=True, **window)
    yield from (nn.max_pool1d(line, 2), nn.avg_pool3d(volume, 2), nn.global_max_pool2d(image))
    yield nn.global_avg_pool2d(last, layout="NHWC")
    yield relay.mean(conv(image), (2, 3), keepdims=True)


def norms_and_arithmetic():
    vectors = [weight(16, seed=seed) for seed in range(3)] + [relay.const(np.full(16, 2.0))]
    yield nn.relu(nn.batch_norm(conv(image), *vectors)[0])
    yield nn.batch_norm(last, *vectors, axis=-1, scale=False)[0]
    yield nn.batch_norm(matrix, *vectors, center=False).astuple()
    yield nn.relu(conv(image) * weight(16, 1, 1) + weight(1, 16, 1, 1))
    yield weight(5, 1) * matrix + weight(5, 1, seed=1)
    yield from (weight(9, 1) * conv(image), image - conv(image), matrix - relay.const(2.0))
    yield nn.bias_add(stack, weight(5))


def offloaded(mod, merges=True):
    passes = [transform.MergeComposite(get_pattern_table("dnnl")), transform.AnnotateTarget("dnnl")]
    passes += [transform.MergeCompilerRegions()] * merges
    return baton.transform.Sequential([*passes, transform.PartitionGraph()])(mod)


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("merges", [True, False], ids=["merged", "apart"])
@pytest.mark.parametrize(
    "family", [convolutions, activations, sums, products, pools, norms_and_arithmetic]
)
def test_operators(family, merges):
    mod = module(relay.Tuple(family()))
    partitioned = offloaded(mod, merges)
    assert not operators_in(partitioned["main"])
    assert_same_values(mod, partitioned, "graph")


def odd_channels():
    """Their last block would have padding."""
    for between in nn.relu, relay.tanh, lambda x: nn.max_pool2d(relay.clip(x, 1, 2), 2):
        for data, channels in (image, 16), (small, 3):
            first = nn.conv2d(data, weight(12, channels, 1, 1))
            yield nn.conv2d(between(first), weight(9, 12, 1, 1))


@pytest.mark.parametrize("family", [activations, sums, pools, norms_and_arithmetic, odd_channels])
def test_special_values(family):
    mod = module(relay.Tuple(family()))
    reference = relay.create_executor("debug", mod).evaluate()
    model = baton.compile(offloaded(mod))
    # The last inputs are finite, which shows that nothing is left over from the others.
    for value, step in [*itertools.product((np.nan, np.inf, -np.inf), (1, 157)), (0, 157)]:
        inputs = {name: random(*info.shape) for name, info in model.inputs.items()}
        for array in inputs.values():
            array.flat[::step] = value
        with np.errstate(all="ignore"):
            expected = [y for x in reference(**inputs) for y in (x if isinstance(x, list) else [x])]
        for found, wanted in zip(model.run(inputs).values(), expected, strict=True):
            assert_close(found, wanted.numpy())


def test_gelu_keeps_the_largest_floats():
    model = baton.compile(offloaded(module(nn.gelu(matrix))))
    [(name, info)] = model.inputs.items()
    values = np.resize(np.float32([np.inf, 3.4e38, 2e38, 1.7e38, np.nan, 0]), info.shape)
    [found] = model.run({name: values}).values()
    np.testing.assert_array_equal(found, values)


def test_relu_gives_positive_zero_and_pools_keep_the_lowest_float():
    lowest = np.finfo(np.float32).min
    (x,) = tensors(x=(1, 1, 1, 6))
    copy = nn.conv2d(x, relay.const(np.ones((1, 1, 1, 1), np.float32)))
    mod = module(relay.Tuple([nn.relu(copy), nn.max_pool2d(x, (1, 2), strides=(1, 2))]))
    data = np.float32([-np.inf, lowest, -np.inf, -np.inf, -1e-30, 3e38]).reshape(1, 1, 1, 6)
    relu, pooled = baton.compile(offloaded(mod)).run({"x": data}).values()
    assert relu.tobytes() == np.float32([0, 0, 0, 0, 0, 3e38]).tobytes()
    np.testing.assert_array_equal(pooled.ravel(), np.float32([lowest, -np.inf, 3e38]))


def test_what_it_cannot_run_stays_with_baton():
    cases = [
        nn.relu(matrix.astype("float64")),
        nn.max_pool2d(image, 2, padding=2),
        nn.avg_pool2d(image, 2, strides=2, ceil_mode=True, count_include_pad=True),
        relay.mean(image, 1),
        weight(16) - matrix,
        nn.leaky_relu(matrix, 0.0),
        nn.dense(relay.var("long", shape=(1, 8193)), weight(2, 8193)),
        nn.global_avg_pool2d(relay.var("wide", shape=(1, 1, 128, 128))),
        nn.conv2d(relay.var("deep", shape=(1, 4096, 2, 2)), weight(1, 4096, 2, 2)),
        nn.relu(relay.argwhere(matrix).astype("float32")),
        nn.relu(relay.var("empty", shape=(0, 2))),
    ]
    assert not regions_of(offloaded(module(relay.Tuple(cases))))


def test_partitioning_fuses_chains_and_computes_nothing_twice():
    first = conv(image)
    body = nn.relu(first + conv(relay.clip(conv(first, 1), 0, 6), 2))
    (found,) = regions_of(partition_for_dnnl(module(relay.tanh(relay.exp(body))))).values()
    names = ["dnnl.conv2d_bias", "dnnl.conv2d_bias_clip", "dnnl.conv2d_bias_sum_relu"]
    assert sorted(composites_in(found)) == names


def primitives_of_second_run(path, threads=2):
    """What oneDNN says when a new process loads the model, and the kinds that it then runs."""
    script = f"""
import numpy, baton.runtime
model = baton.runtime.load({str(path)!r}, threads={threads})
inputs = {{name: numpy.ones(info.shape, info.dtype) for name, info in model.inputs.items()}}
model.run(inputs), print("again", flush=True), model.run(inputs)
"""
    environment = os.environ | {"ONEDNN_VERBOSE": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    first, second = printed.split("again")
    return first, [line.split(",cpu,")[1].split(",")[0] for line in second.strip().splitlines()]


def test_weights_are_reordered_once_and_data_only_at_the_edges(tmp_path):
    first = nn.relu(conv(image))
    mod = module(nn.max_pool2d(nn.relu(conv(nn.relu(conv(first, 1)), 2) + first), 2))
    baton.compile(mod, offload="dnnl").save(tmp_path / "block.baton")
    header, kinds = primitives_of_second_run(tmp_path / "block.baton", threads=3)
    assert kinds == ["reorder", *["convolution"] * 3, "pooling", "reorder"]
    assert "nthr:3" in header


def test_concurrent_runs():
    mod = module(conv(relay.exp(-nn.relu(conv(conv(image)) + image))))
    inputs = [{"image": random(2, 16, 9, 8, seed=seed)} for seed in range(24)]
    reference = relay.create_executor("debug", mod).evaluate()
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(baton.compile(mod, offload="dnnl", threads=2).run, inputs)
        for given, result in zip(inputs, results, strict=True):
            assert_close(*result.values(), reference(**given).numpy())


FORKING = """
import ctypes, os, signal, sys, numpy, baton.runtime
from baton.offload.dnnl import api
ctypes.CDLL(sys.argv[2])
assert not hasattr(api.library(), "kmp_get_blocktime")
model = baton.runtime.load(sys.argv[1], threads=2)
inputs = {name: numpy.ones(info.shape, info.dtype) for name, info in model.inputs.items()}
(expected,) = model.run(inputs).values()
for generation in range(2):
    child = os.fork()
    signal.alarm(60)
    assert numpy.array_equal(*model.run(inputs).values(), expected)
    if child:
        assert os.waitpid(child, 0)[1] == 0
        break
"""


def test_a_forked_child_runs_under_gnus_openmp(tmp_path):
    baton.compile(module(conv(image)), offload="dnnl").save(path := tmp_path / "model.baton")
    # The environment's libgomp.so.1 is a link to LLVM's. Once GNU's is loaded, oneDNN binds to it.
    gnu = Path(sys.base_prefix, "lib/libgomp.so.1.0.0")
    subprocess.run([sys.executable, "-c", FORKING, path, gnu], check=True)


def test_a_missing_library_says_what_to_install(monkeypatch, tmp_path):
    assert baton.get_global_func("relay.ext.dnnl")
    monkeypatch.setattr(api, "LIBRARY", "libdnnl-absent.so")
    api.library.cache_clear()
    assert baton.get_global_func("relay.ext.dnnl", allow_missing=True) is None
    baton.compile(module(conv(image)), offload="dnnl").save(tmp_path / "model.baton")
    with pytest.raises(baton.BatonError, match="conda install -c conda-forge onednn"):
        baton.runtime.load(tmp_path / "model.baton")


def classic_recipe(mod, params):
    mod["main"] = relay.build_module.bind_params_by_name(mod["main"], params)
    folding = [transform.SimplifyInference(), transform.FoldConstant(), transform.FoldScaleAxis()]
    with baton.transform.PassContext(opt_level=3, disabled_pass=["AlterOpLayout"]):
        return offloaded(baton.transform.Sequential(folding)(mod), merges=False)


def run_built(mod, path, inputs):
    with baton.transform.PassContext(opt_level=3):
        relay.build(mod, "llvm").export_library(path)
    executor = graph_executor.GraphModule(baton.runtime.load_module(path)["default"](baton.cpu()))
    executor.run(**inputs)
    return executor.get_output(0).numpy()


def test_the_classic_recipe(tmp_path):
    mod, params = relay.testing.mobilenet.get_workload(image_shape=(3, 32, 32))
    data = random(1, 3, 32, 32)
    expected = relay.create_executor("debug", mod, params=params).evaluate()(data).numpy()
    partitioned = classic_recipe(mod, params)
    # 27 convolutions with their norms and ReLUs, a pool, a dense layer and a softmax.
    assert len(regions_of(partitioned)) == 30
    assert_close(run_built(partitioned, tmp_path / "model.so", {"data": data}), expected, 1e-4)


@pytest.mark.full
@pytest.mark.parametrize(("name", "count"), [("resnet18", 20), ("mobilenetv2", 52)])
def test_real_models(name, count, tmp_path):
    path, artifact = exported(name), tmp_path / "model.baton"
    inputs = dict(np.load(path.with_suffix(".npz")))
    expected = run_onnxruntime(path, inputs)

    baton.compile(path, offload="dnnl").save(artifact)
    assert_all_close(baton.runtime.load(artifact).run(inputs).values(), expected, tolerance=1e-4)
    assert primitives_of_second_run(artifact)[1].count("convolution") == count

    partitioned = classic_recipe(*relay.frontend.from_onnx(path))
    assert_close(run_built(partitioned, artifact, inputs), next(iter(expected)), 1e-4)
    assert primitives_of_second_run(artifact)[1].count("convolution") == count
