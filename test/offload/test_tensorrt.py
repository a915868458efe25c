"""Partitioning for TensorRT, which needs no TensorRT."""

import pytest

import baton
from baton import relay
from baton.relay.op.contrib import tensorrt
from baton.target import Target
from support.expressions import assert_same_values, tensors
from support.partitions import composites_in, module, operators_in, region, regions_of
from support.programs import random

x, y, row, scalar = tensors(x=(2, 3), y=(2, 3), row=(1, 3), scalar=())
EXPLICIT_BATCH = Target("tensorrt -use_implicit_batch=False")
ONLY_ARITHMETIC = Target({"kind": "tensorrt", "remove_no_mac_subgraphs": True})


def test_an_implicit_batch_needs_one_leading_extent():
    def pair(*parts):
        return relay.var("pair", relay.TupleType([each.type_annotation for each in parts]))

    unknown = relay.var("unknown", shape=(relay.Any(), 3))
    for params in [x, y], [x, unknown], [pair(x, y), x], []:
        assert tensorrt.is_valid_subgraph(params, x)
    for params in [x, row], [scalar], [pair(x, row)], [pair(scalar)]:
        assert not tensorrt.is_valid_subgraph(params, x)
        with EXPLICIT_BATCH:
            assert tensorrt.is_valid_subgraph(params, x)


def test_regions_without_multiply_accumulates_go_only_on_request():
    assert tensorrt.is_valid_subgraph([x], relay.exp(x))
    with ONLY_ARITHMETIC:
        assert not tensorrt.is_valid_subgraph([x], relay.exp(x))
        for body in relay.nn.dense(x, x), relay.mean(x, 1):
            assert tensorrt.is_valid_subgraph([x], relay.exp(body))


def test_pruning_inlines_only_the_invalid_regions_of_tensorrt():
    valid = region("tensorrt", relay.add, x, y)
    body = region("other", relay.multiply, region("tensorrt", relay.subtract, valid, row), scalar)
    mod = relay.transform.PartitionGraph()(module(body))
    pruned = tensorrt.prune_tensorrt_subgraphs(mod)
    assert operators_in(pruned["main"]) == {"subtract": 1} and len(regions_of(pruned)) == 2
    assert_same_values(mod, pruned)


def test_partitioning_binds_converts_merges_and_prunes():
    image, weight = tensors(image=(1, 6, 6, 4), weight=(3, 3, 4, 8))
    layouts = {"data_layout": "NHWC", "kernel_layout": "HWIO"}
    features = relay.nn.relu(relay.nn.dropout(relay.nn.conv2d(image, weight, **layouts)))
    mod, params = module(relay.exp(relay.sign(features))), {"weight": random(3, 3, 4, 8)}

    result = tensorrt.partition_for_tensorrt(mod, params)
    found = [sorted(composites_in(each)) for each in regions_of(result).values()]
    assert found == [["tensorrt.nn.conv2d", "tensorrt.nn.relu"], ["tensorrt.exp"]]
    bound = relay.build_module.bind_params_by_name(mod["main"], params)
    assert_same_values(module(bound), result)
    assert len(regions_of(tensorrt.partition_for_tensorrt(mod, params, ONLY_ARITHMETIC))) == 1
    with pytest.raises(baton.BatonError, match="does not build its engines"):
        relay.build(result, "llvm")


def test_an_implicit_batch_cannot_be_reduced():
    mod = module(relay.sum(x, 0))
    assert not regions_of(tensorrt.partition_for_tensorrt(mod))
    assert regions_of(tensorrt.partition_for_tensorrt(mod, target=EXPLICIT_BATCH))
