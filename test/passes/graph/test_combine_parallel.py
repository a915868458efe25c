import pytest

from baton.ir.dialect import ops, shape_of
from support.graphs import after, counts, formula, nodes
from support.programs import random

BATCH = "relay-combine-parallel-dense"
WIDER = "relay-combine-parallel-dense{to-batch=false}"
CONV = "relay-combine-parallel-conv2d"
MATRIX = random(2, 5)


def const(*shape, seed=0):
    return ops.constant(random(*shape, seed=seed))


def layers(step, widths=(4, 4, 4)):
    """Each branch is whole before the next one's weights exist, so those must move up."""
    return lambda x: [step(ops.nn.dense(x, const(n, 5, seed=i)), i) for i, n in enumerate(widths)]


def test_form_of_a_batch():
    module = after(BATCH, layers(lambda y, i: ops.add(y, const(4, seed=i))), MATRIX)
    weights = ", ".join(["const[4, 5]"] * 3)
    biases = ", ".join(["expand_dims(const[4], axis=0)"] * 3)
    assert formula(module).startswith(
        "squeeze(tuple_get_item(split(add(nn.batch_matmul(stack(tuple(x0, x0, x0), axis=0), "
        f"stack(tuple({weights}), axis=0)), stack(tuple({biases}), axis=0)), "
        "indices_or_sections=3), index=0), axis=[0])"
    )
    assert counts(module)["split"] == 1


def test_form_of_a_wider_layer():
    module = after(WIDER, layers(lambda y, i: ops.multiply(y, const(1, seed=i)), (1, 2, 3)), MATRIX)
    assert formula(module).endswith(
        "strided_slice(multiply(nn.dense(x0, concatenate(tuple(const[1, 5], const[2, 5], "
        "const[3, 5]), axis=0), units=6), concatenate(tuple(const[1], repeat(const[1], repeats=2, "
        "axis=0), repeat(const[1], repeats=3, axis=0)), axis=0)), begin=[0, 3], end=[-1, 3], "
        "strides=[1, 1], slice_mode=size)"
    )


@pytest.mark.parametrize(
    ("step", "in_batch", "in_wider"),
    [
        (lambda y, i: ops.tanh(ops.subtract(const(2, 4, seed=i), y)), True, True),
        (lambda y, i: ops.tanh(ops.multiply(y, const(seed=i))), True, True),
        (lambda y, i: ops.tanh(ops.nn.bias_add(y, const(4, seed=i))), True, True),
        (lambda y, i: ops.tanh(ops.add(y, const(3, 1, 4, seed=i))), False, True),
        (lambda y, i: ops.tanh(ops.nn.bias_add(y, const(2, seed=i), axis=0)), False, False),
        (lambda y, i: ops.tanh(ops.clip(y, a_min=0, a_max=i)), False, False),
        (lambda y, i: ops.tanh(ops.subtract(*[y, const(4)][:: 1 if i else -1])), False, False),
        (lambda y, i: ops.tanh(ops.add(y, ops.exp(y))), False, False),
        (lambda y, i: ops.tanh(ops.expand_dims(y, axis=0)), False, True),
    ],
)
def test_which_steps_merge(step, in_batch, in_wider):
    for pipeline, merges in [(BATCH, in_batch), (WIDER, in_wider)]:
        found = counts(after(pipeline, layers(step), MATRIX))
        assert found["nn.dense"] + found["nn.batch_matmul"] == 1
        assert found["tanh"] == (1 if merges else 3)


def test_a_bias_or_a_scale_of_some_products_goes_before_the_slices():
    def body(x):
        q, k, v = (ops.nn.matmul(x, const(5, 4, seed=i)) for i in range(3))
        return ops.multiply(ops.add(q, const(4)), const()), k, ops.add(const(1, 4), v)

    module = after("relay-combine-parallel-matmul", body, MATRIX)
    merged = nodes(module, "nn.matmul", "add", "multiply")
    assert [shape_of(each.result) for each in merged] == [(2, 12)] * 3


def test_too_few_compatible_branches():
    body = layers(lambda y, i: y, (4, 3, 4))
    assert counts(after(BATCH, body, MATRIX))["nn.dense"] == 3
    assert counts(after(BATCH + "{min-num-branches=2}", body, MATRIX))["nn.dense"] == 1


def test_data_of_a_higher_rank():
    body, data = layers(lambda y, i: y), random(3, 2, 5)
    assert [counts(after(each, body, data))["nn.dense"] for each in (BATCH, WIDER)] == [3, 1]


def test_branches_that_depend_on_each_other():
    def body(x):
        first = ops.nn.dense(x, const(5, 5))
        second = ops.nn.dense(x, const(5, 5, seed=1))
        late = ops.nn.dense(x, ops.exp(ops.add(second, const(5, 5))))
        return ops.add(first, const(5, 5)), late

    def chained(x):
        first = ops.add(ops.nn.dense(x, const(5, 5)), x)
        return ops.add(ops.nn.dense(x, const(5, 5, seed=1)), ops.tanh(first))

    pipeline = "relay-combine-parallel-dense{to-batch=false min-num-branches=2}"
    assert counts(after(pipeline, body, random(5, 5)))["nn.dense"] == 2
    assert counts(after(pipeline, chained, random(5, 5)))["add"] == 2


@pytest.mark.parametrize(("layout", "kernel"), [("NCHW", "OIHW"), ("NHWC", "HWIO")])
def test_convolutions(layout, kernel):
    def branch(x, channels, size):
        extents = {"O": channels, "I": 4, "H": size, "W": size}
        weight = const(*(extents[axis] for axis in kernel))
        y = ops.nn.conv2d(x, weight, data_layout=layout, kernel_layout=kernel)
        return ops.nn.relu(ops.add(y, const(*(channels if a == "C" else 1 for a in layout[1:]))))

    def body(x):
        return [branch(x, *sizes) for sizes in [(2, 1), (3, 1), (2, 3), (5, 1)]]

    module = after(CONV, body, random(1, 4, 4, 4))
    assert [each.attrs.channels for each in nodes(module, "nn.conv2d")] == [10, None]
    assert counts(module)["nn.relu"] == 2
    before = [0] * layout.index("C")
    starts = [each.attrs.begin for each in nodes(module, "strided_slice")]
    assert starts == [(*before, 0), (*before, 2), (*before, 5)]


@pytest.mark.parametrize("transpose_b", [True, False])
def test_batch_matmuls(transpose_b):
    def branch(x, n):
        second = const(2, n, 5) if transpose_b else const(2, 5, n)
        return ops.add(ops.nn.batch_matmul(x, second, transpose_b=transpose_b), const(n))

    pipeline = "relay-combine-parallel-batch-matmul"
    module = after(pipeline, lambda x: [branch(x, n) for n in (1, 2, 3)], random(2, 4, 5))
    assert [shape_of(each.result) for each in nodes(module, "add")] == [(2, 4, 6)]
