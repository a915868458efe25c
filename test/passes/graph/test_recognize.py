"""Spelt-out functions and attention become one op with the same values, and near misses do not."""

import itertools
import math
from functools import partial, reduce

import numpy as np
import pytest

from baton.ir.dialect import dtype_of, ops, shape_of
from support.graphs import after, counts
from support.kernels import Program, assert_programs_compile_right, weight, with_values
from support.programs import random

nn = ops.nn
X = random(3, 5, 5)


def apply(op, flip, a, b):
    """A Python number takes the other operand's dtype."""
    b = ops.constant(b, dtype_of(a)) if isinstance(b, int | float) else b
    return op(b, a) if flip else op(a, b)


def gelu(x, flip=False, order=(0, 1, 2), form="none", half=0.5, cube=3.0):
    times, plus = partial(apply, ops.multiply, flip), partial(apply, ops.add, flip)
    if form == "none":
        odd = ops.erf(apply(ops.divide, False, x, math.sqrt(2)))
    else:
        cubic = times(apply(ops.power, False, x, cube), 0.044715)
        odd = ops.tanh(times(plus(x, cubic), math.sqrt(2 / math.pi)))
    factors = x, plus(odd, 1), ops.constant(half, dtype_of(x))
    return reduce(times, (factors[i] for i in order))


def norm(x, flip=False, axes=(2, 2), is_centred=True, gamma=(5,), keepdims=True):
    if is_centred:
        x = ops.subtract(x, ops.mean(x, axis=[axes[0]], keepdims=keepdims))
    square = ops.mean(ops.multiply(x, x), axis=[axes[1]], keepdims=keepdims)
    normal = ops.divide(x, ops.sqrt(apply(ops.add, flip, square, 0.01)))
    return apply(
        ops.add, flip, apply(ops.multiply, flip, normal, weight(*gamma)), weight(5, seed=2)
    )


def functions(body, x=X):
    return counts(after("relay-recognize-functions", body, x))


@pytest.mark.parametrize("form", ["none", "tanh"])
@pytest.mark.parametrize("flip", [False, True])
def test_gelu_in_any_order(form, flip):
    orders = list(itertools.permutations(range(3)))
    assert functions(lambda x: [gelu(x, flip, order, form) for order in orders]) == {"nn.gelu": 6}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("change", [{"half": 0.51}, {"form": "tanh", "cube": 3.02}])
def test_gelu_with_another_number_stays(change, dtype):
    assert "nn.gelu" not in functions(partial(gelu, **change), np.abs(X).astype(dtype))


@pytest.mark.parametrize("flip", [False, True])
def test_norms_take_their_vectors(flip):
    found = functions(partial(norm, flip=flip))
    assert found.keys() == {"constant", "reshape", "nn.layer_norm"}
    found = functions(partial(norm, flip=flip, is_centred=False))
    assert found.keys() == {"constant", "reshape", "nn.rms_norm", "add"}


def test_a_vector_along_another_axis_stays_outside():
    assert {"nn.layer_norm", "multiply", "add"} <= functions(partial(norm, gamma=(5, 1))).keys()


@pytest.mark.parametrize("change", [{"axes": (1, 2)}, {"keepdims": False}])
def test_other_means_make_no_layer_norm(change):
    assert "nn.layer_norm" not in functions(partial(norm, **change), random(5, 5, 5))


def softmax(x, axes=(2, 2), floor=None):
    peak = ops.max(x, axis=[axes[0]], keepdims=True)
    powers = ops.exp(
        ops.subtract(x, peak if floor is None else apply(ops.maximum, False, peak, floor))
    )
    total = ops.sum(powers, axis=[axes[1]], keepdims=True)
    if floor is None:
        return ops.divide(powers, total)
    return ops.multiply(powers, apply(ops.divide, True, total, 1))


@pytest.mark.parametrize("change", [{}, {"axes": (1, 1)}, {"floor": float(np.finfo("f").min)}])
def test_softmax(change):
    x = with_values(X, {(0, 0, 0): np.nan, (1, 1): -np.inf, (2, 2, 2): -np.inf})
    assert functions(partial(softmax, **change), x) == {"nn.softmax": 1}


@pytest.mark.parametrize("change", [{"axes": (1, 2)}, {"floor": 0.0}])
def test_other_peaks_make_no_softmax(change):
    assert "nn.softmax" not in functions(partial(softmax, **change))


@pytest.mark.parametrize(
    ("op", "flip", "number", "is_mean"),
    [
        (ops.divide, False, 15, True),
        (ops.multiply, True, 1 / 15, True),
        (ops.divide, True, 15, False),
        (ops.divide, False, 14, False),
    ],
)
def test_a_sum_over_its_count_is_a_mean(op, flip, number, is_mean):
    found = functions(lambda x: apply(op, flip, ops.sum(x, axis=[0, 2]), number))
    assert ("mean" in found) == is_mean


def attention(q, k, v, *, edit=lambda scores: scores, guard=False, axis=-1):
    """As exporters write it: batches are flat in the products, and have heads between them."""

    def flat(x):
        return ops.reshape(x, newshape=(-1, *shape_of(x)[-2:]))

    products = nn.batch_matmul(flat(q), flat(k))
    scores = ops.reshape(products, newshape=(*shape_of(q)[:-1], shape_of(k)[-2]))
    weights = nn.softmax(edit(scores), axis=axis)
    if guard:
        weights = ops.where(ops.isnan(weights), ops.constant(0, dtype_of(q)), weights)
    return nn.batch_matmul(flat(weights), flat(v), transpose_b=False)


def heads(*batch, dtype="float32"):
    shapes = (9, 4), (11, 4), (11, 6)
    return [random(*batch, *shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes)]


def scaled(scores):
    return apply(ops.divide, False, scores, 3)


def added(mask, flip=False):
    return lambda scores: apply(ops.add, flip, scaled(scores), ops.constant(mask))


def chosen(mask, fill, flip=False):
    def edit(scores):
        choices = [scaled(scores), ops.constant(fill, dtype_of(scores))]
        return ops.where(ops.constant(mask), *choices[:: -1 if flip else 1])

    return edit


def case(inputs, **options):
    return Program(
        "matmul" if inputs[0].dtype == "float64" else "attention",
        partial(attention, **options),
        *inputs,
    )


SPECIAL = with_values(random(9, 11), {0: -np.inf, (1, 3): -np.inf, (2, 0): np.nan, (3, 4): np.inf})
CAUSAL = np.tri(9, 11, -1, dtype=bool)  # Its first row masks every key.
ATTENTIONS = {
    "plain": case(heads(2, 3)),
    "added": case(heads(2, 3), edit=added(SPECIAL)),
    "guarded": case(heads(2, 3), edit=added(SPECIAL, flip=True), guard=True),
    "chosen": case(heads(3), edit=chosen(CAUSAL, -np.inf), guard=True),
    "finite fill": case(heads(2, 3), edit=chosen(CAUSAL, float(np.finfo("f4").min), flip=True)),
    "groups of heads": case(heads(2, 3, 2), edit=added(random(3, 1, 1, 11))),
    "float16": case(heads(2, dtype="float16"), edit=added(SPECIAL.astype("f2")), guard=True),
    "float64": case(heads(2, dtype="float64"), edit=chosen(CAUSAL, -0.1)),
}
NEAR_MISSES = {
    "softmax over queries": case(heads(2), axis=1),
    "scale after the mask": case(heads(2), edit=lambda s: scaled(added(SPECIAL)(s))),
    "scores used twice": case(heads(2), edit=lambda s: ops.add(s, ops.tanh(s))),
    "scale for each key": case(heads(2), edit=lambda s: ops.multiply(s, weight(11))),
    "two fills": case(
        heads(2),
        edit=lambda s: ops.where(
            ops.constant(np.eye(9, 11, dtype=bool)),
            ops.constant(1, "float32"),
            chosen(CAUSAL, -9)(s),
        ),
    ),
}


@pytest.mark.parametrize("name", [*ATTENTIONS, *NEAR_MISSES])
def test_attention(name):
    program = (ATTENTIONS | NEAR_MISSES)[name]
    found = counts(after("relay-recognize-attention", program.body, *program.inputs))
    assert (found["nn.attention"], found["nn.softmax"]) == (
        (1, 0) if name in ATTENTIONS else (0, 1)
    )


def test_attention_compiles_right():
    assert_programs_compile_right(ATTENTIONS)
