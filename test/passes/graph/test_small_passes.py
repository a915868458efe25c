"""relay-fold-constant, relay-cse, relay-legalize and the two canonicalizations."""

import numpy as np
import pytest

from baton.errors import ModelError
from baton.ir.dialect import build_if, constant_value, ops
from baton.passes import run_pipeline
from baton.passes.host.callbacks import callback_name
from support.graphs import after, counts, formula, nodes
from support.programs import random, trace

DATA = random(4, 6)
FOLD = "relay-fold-constant"


def test_folding_through_tuples():
    def body(x):
        parts = ops.split(ops.exp(ops.constant(DATA)), indices_or_sections=2)
        first, second = (ops.tuple_get_item(parts, index=index) for index in (0, 1))
        joined = ops.concatenate(ops.tuple(ops.negative(second), first), axis=0)
        return ops.add(ops.tuple_get_item(ops.tuple(x, joined), index=0), joined), parts

    assert formula(after(FOLD, body, DATA)) == (
        "add(x0, const[4, 6]), tuple(const[2, 6], const[2, 6])"
    )


def test_a_shared_step_that_is_also_needed_as_it_is():
    def body(x):
        shared = ops.exp(ops.constant(DATA))
        return ops.tanh(shared), ops.add(x, shared), ops.negative(shared)

    assert counts(after(FOLD, body, DATA)) == {"constant": 3, "add": 1}


def test_a_branch_whose_value_comes_from_outside():
    def body(x):
        outer = ops.exp(ops.constant(DATA))
        chosen = build_if(
            ops.less(ops.ndarray_size(x), ops.constant(9, "int32")), lambda: x, lambda: outer
        )
        return ops.tanh(chosen), ops.negative(chosen), ops.abs(chosen)

    assert counts(after(FOLD, body, DATA)) == {"constant": 3}


def test_a_splat_stays_a_splat():
    def body():
        huge = ops.full(ops.constant(2, "float32"), shape=[2**20, 2**20])
        return ops.transpose(ops.multiply(huge, ops.negative(huge)))

    module, _ = trace(body)
    run_pipeline(module, FOLD)
    (constant,) = nodes(module)
    data = constant_value(constant.result)
    assert (data.strides, data[5, 7]) == ((0, 0), -4)


def test_the_sums_of_narrow_weights_are_folded_although_the_weights_stay_narrow():
    def body():
        wide = ops.cast(ops.constant(np.arange(120, dtype="int8").reshape(6, 20)), dtype="int32")
        return ops.sum(wide, axis=[1])

    assert formula(after(FOLD + "{max-growth=0}", body)) == "const[6]"


def test_max_growth():
    def body():
        return ops.tile(ops.exp(ops.constant(DATA)), reps=[100])

    assert formula(after(FOLD, body)) == "const[4, 600]"
    assert formula(after(FOLD + "{max-growth=999}", body)) == "tile(const[4, 6], reps=[100])"


def test_an_op_that_would_fail_is_left_for_run_time():
    module, _ = trace(lambda: ops.take(ops.constant(DATA), ops.constant([9]), axis=0, mode="error"))
    run_pipeline(module, FOLD)
    assert counts(module)["take"] == 1


@pytest.mark.parametrize(
    ("first", "second", "merges"),
    [
        (lambda x: ops.add(x, ops.constant(1, "float32")), None, True),
        (lambda x: ops.concatenate(ops.tuple(x, ops.exp(x)), axis=0), None, True),
        (lambda x: ops.tuple_get_item(ops.split(x, indices_or_sections=2), index=1), None, True),
        (lambda x: ops.nn.softmax(x), lambda x: ops.nn.softmax(x, axis=-1), True),
        (lambda x: ops.nn.softmax(x), lambda x: ops.nn.softmax(x, axis=1), False),
        (lambda x: ops.add(x, ops.constant(DATA)), None, False),
        (lambda x: ops.zeros(shape=[2], dtype="float32"), None, False),
        (lambda x: ops.nn.dropout(x), None, False),
        (
            lambda x: ops.divide(x, ops.constant(0.0, "float32")),
            lambda x: ops.divide(x, ops.constant(-0.0, "float32")),
            False,
        ),
    ],
)
def test_what_cse_merges(first, second, merges):
    module = after("relay-cse", lambda x: ops.tuple(first(x), (second or first)(x)), DATA)
    left, right = nodes(module)[-1].operands
    assert (left == right) == merges


def test_fskip():
    def body(x):
        return ops.exp(x), ops.exp(x), ops.tanh(x), ops.tanh(x)

    def fskip(node):
        return node.name == "exp"

    name = callback_name(fskip)
    assert counts(after(f"relay-cse{{fskip={name}}}", body, DATA)) == {"exp": 2, "tanh": 1}


def test_legalize():
    def hook(node):
        if node.name != "subtract":
            ops.copy(node.operands[0])
            return None
        return ops.add(node.operands[0], ops.negative(node.operands[1]))

    name = callback_name(hook)
    module = after(f"relay-legalize{{hook={name}}}", lambda x: ops.subtract(x, ops.exp(x)), DATA)
    assert counts(module) == {"add": 1, "negative": 1, "exp": 1}


@pytest.mark.parametrize("hook", [lambda node: ops.transpose(*node.operands), lambda node: 3])
def test_legalize_checks_what_the_hook_gives(hook):
    name = callback_name(hook)
    with pytest.raises(ModelError, match=r"relay\.exp"):
        after(f"relay-legalize{{hook={name}}}", ops.exp, DATA)


@pytest.mark.parametrize(("axis", "bias"), [(0, "expand_dims(x1, axis=1)"), (-1, "x1")])
def test_canonicalize_ops(axis, bias):
    arrays = DATA, random(DATA.shape[axis])
    module = after("relay-canonicalize-ops", lambda x, b: ops.nn.bias_add(x, b, axis=axis), *arrays)
    assert formula(module) == f"add(x0, {bias})"


@pytest.mark.parametrize(("dtype", "casts"), [("int32", 3), ("uint16", 1), ("int8", 1)])
def test_canonicalize_cast(dtype, casts):
    def body(x):
        y = ops.cast(x, dtype=dtype)
        return ops.transpose(y), ops.abs(y), ops.add(y, y)

    module = after("relay-canonicalize-cast", body, np.arange(6, dtype="int16"))
    assert counts(module)["cast"] == casts
