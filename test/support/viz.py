"""Reads the page of `baton viz`, and makes a model whose nodes are hard to follow through it."""

import json
import re

import onnx

from support.onnx_models import parse
from support.programs import random

PREFIX = "/a.model.with.long.names/encoder/layers.0/block/"


def data_of(page):
    return json.loads(re.search('type="application/json">(.*?)</script>', page.read_text())[1])


def attention_model(folder):
    """Passes merge its products, transform its filter, and remove the nodes `there` and `back`."""
    proto = parse(
        """m (float[1, 8, 6, 6] x) => (float[1, 36, 8] mix) <int64[3] shape = {1, 8, 36}> {
            conv = Conv<pads = [1, 1, 1, 1]>(x, filter)
            flat = Reshape(conv, shape)
            tokens = Transpose<perm = [0, 2, 1]>(flat)
            tanh = Tanh(tokens)  again = Tanh(tokens)  sum = Add(tanh, again)
            there = Transpose<perm = [0, 2, 1]>(sum)  back = Transpose<perm = [0, 2, 1]>(there)
            query = MatMul(back, wq)  key = MatMul(back, wk)  value = MatMul(back, wv)
            query_bias = Add(query, bq)  key_bias = Add(key, bk)  value_bias = Add(value, bv)
            turned = Transpose<perm = [0, 2, 1]>(key_bias)
            scores = MatMul(query_bias, turned)
            weights = Softmax(scores)
            mix = MatMul(weights, value_bias) }"""
    )
    shapes = {"filter": (8, 8, 3, 3)}
    for letter in "qkv":
        shapes |= {f"w{letter}": (8, 8), f"b{letter}": (8,)}
    for scale, (name, shape) in enumerate(shapes.items(), 1):
        proto.graph.initializer.append(onnx.numpy_helper.from_array(random(*shape) / scale, name))
    for node in proto.graph.node:
        node.name = PREFIX + node.output[0]
    onnx.save(proto, path := folder / "attention.onnx")
    return path
