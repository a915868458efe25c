"""The matcher on values of the dialect, as Baton's own passes use it."""

import subprocess
import sys

from baton.ir.dialect import Pattern, constant_value, ops
from baton.ir.patterns import is_constant, is_op, is_tuple_get_item, match, wildcard
from support.programs import random, trace


def on_values(check):
    def body(x, y):
        check(x, y)
        return x

    trace(body, random(2, 4), random(2, 4))


def test_bindings_alternatives_and_predicates():
    def check(x, y):
        data, half = wildcard(), is_constant().where(lambda value: constant_value(value) == 0.5)
        gate, other = is_op("sigmoid")(data), is_op("tanh")(data)
        pattern = data * (other | gate) * half
        sigmoid = ops.sigmoid(x)
        scaled = ops.multiply(ops.constant(0.5, "float32"), ops.multiply(sigmoid, x))
        found = match(pattern, scaled)
        assert found[data] == x and found[gate] == sigmoid and other not in found
        assert not match(pattern, ops.multiply(ops.multiply(sigmoid, y), found[half]))
        assert not match(
            pattern, ops.multiply(ops.multiply(sigmoid, x), ops.constant(2, "float32"))
        )
        assert match(gate, sigmoid) and not match(gate.used_once(), sigmoid)

    on_values(check)


def test_attributes_types_and_items():
    def check(x, _):
        item = ops.tuple_get_item(ops.split(x, indices_or_sections=2, axis=1), index=1)
        split = is_op("split")(None)
        assert match(is_tuple_get_item(split.has_attr({"axis": 1}), 1).has_shape((2, 2)), item)
        assert not match(is_tuple_get_item(split.has_attr({"axis": 0})), item)
        assert not match(is_tuple_get_item(split, 0), item)
        assert match(wildcard().has_dtype("float32"), x) and not match(split.has_dtype("int8"), x)

    on_values(check)


def test_a_dominator_needs_every_use_of_its_parent():
    def check(x, y):
        path = wildcard().has_attr({"TOpPattern": Pattern.ELEMWISE})(None)
        pattern = is_op("add")(None).dominates(is_op("nn.dense")(None), path)
        top = ops.nn.dense(x, y)
        bottom = ops.add(ops.exp(top), ops.tanh(top))
        assert match(pattern, bottom)
        ops.multiply(bottom, top)
        assert not match(pattern, bottom)

    on_values(check)


def test_it_loads_no_code_for_expressions():
    script = "import sys, baton.ir.patterns; sys.exit('baton.expr' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
