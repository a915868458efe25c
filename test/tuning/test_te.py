"""Tensor expressions and their schedules, compiled and run."""

import numpy as np
import pytest

import baton
from baton import BatonError, InputError, ModelError, UnsupportedError, autotvm, te
from baton.autotvm.task.space import InstantiationError
from baton.autotvm.task.task import program_of_template
from baton.runtime import Model
from baton.tools.tune.programs import compile_program
from support.programs import assert_close, random
from support.tuning import matmul, matmul_task, record


def run(schedule, tensors, *arrays):
    """The outputs, and the name of each phase."""
    plan = compile_program(program_of_template(tensors, schedule, "llvm")).plan()
    outputs = Model([plan], 3).run({f"x{i}": array for i, array in enumerate(arrays)})
    return list(outputs.values()), plan.manifest.steps[-1].schedule.split(", ")


def product(a, b):
    k = te.reduce_axis((0, a.shape[1]), "k")
    return te.compute((a.shape[0], b.shape[1]), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k))


SCHEDULES = [
    lambda stage, i, j, k: stage,
    lambda stage, i, j, k: stage.tile([4, 5]),
    lambda stage, i, j, k: stage.parallel({i: 2}).tile({j: 4, k: 1}).vectorize(),
    lambda stage, i, j, k: stage.reorder(k, i).tile({k: 2, i: 2, j: 4}).vectorize(),
    lambda stage, i, j, k: stage.parallel([4, 8]).tile([3, 4, 1]).vectorize(),
    lambda stage, i, j, k: stage.tile([1, 5, 3]).vectorize(),
    lambda stage, i, j, k: stage.tile([1, 1, 4]).vectorize(),
]


def test_schedules_keep_the_answer():
    a, b, s = te.placeholder((6, 8)), te.placeholder((8, 12)), te.create_schedule()
    turned = te.compute(b.shape, lambda k, j: b[k, j] * 2)
    s[turned].parallel([1]).vectorize()
    # Each has an operand of its own, or all would be one.
    scaled = [te.compute(a.shape, lambda i, k, n=n: a[i, k] + n) for n in range(len(SCHEDULES))]
    results = [product(each, turned) for each in scaled]
    for result, schedule in zip(results, SCHEDULES, strict=True):
        schedule(s[result], *result.op.loops)
    x, y = random(6, 8), random(8, 12, seed=1)
    found, phases = run(s, [a, b, *results], x, y)
    assert set(phases) == {"scheduled"} and len(phases) > 3
    for n, each in enumerate(found):
        assert_close(each, (x + n) @ (2 * y))


def test_a_padded_window_vectorises():
    data, filters = te.placeholder((10, 3)), te.placeholder((3, 3, 8))
    tap, c = te.reduce_axis((-1, 2)), te.reduce_axis((0, 3))
    padded = te.compute(
        (12, 3), lambda w, c: te.if_then_else(te.all(w >= 1, w < 11), data[w - 1, c], 0)
    )
    out = te.compute(
        (10, 8), lambda w, o: te.sum(padded[w + tap + 1, c] * filters[tap + 1, c, o], axis=[tap, c])
    )
    s, x, w = te.create_schedule(), random(10, 3), random(3, 3, 8, seed=1)
    s[out].tile([2, 0, 1, 1]).vectorize()
    wanted = sum(np.pad(x, [(1, 1), (0, 0)])[n : n + 10] @ w[n] for n in range(3))
    assert_close(run(s, [data, filters, out], x, w)[0][0], wanted)


def test_without_a_schedule_our_templates_run_it():
    a, ids, k = te.placeholder((8, 8)), te.placeholder((4,), "int32"), te.reduce_axis((2, 8))
    x, picks = random(8, 8), np.int32([7, 0, -5, 99])
    cases = {
        te.compute(8, lambda i: te.max(a[i, k], axis=k)): x[:, 2:].max(1),
        te.compute(8, lambda i: te.min(-a[i, k], k)): (-x[:, 2:]).min(1),
        te.compute(8, lambda i: te.exp(a[i, i]) / 2 + i): np.exp(x.diagonal()) / 2 + np.arange(8),
        te.compute(8, lambda i: te.sqrt(te.abs(a[0, i]))): np.sqrt(np.abs(x[0])),
        te.compute(8, lambda i: te.max(a[(i - 3) % 8, i // 2], 0)): np.maximum(
            x[np.arange(8) - 3, np.arange(8) // 2], 0
        ),
        te.compute(4, lambda i: a[ids[i], 0]): x[picks.clip(0, 7), 0],
        te.compute(4, lambda i: te.if_then_else(te.any(ids[i] == 0, i > 2), 1.5, ids[i])): np.array(
            [7, 1.5, -5, 1.5]
        ),
        product(a, a): x @ x,
    }
    found, phases = run(te.create_schedule(), [a, ids, *cases], x, picks)
    assert "matmul" in phases[-1]
    for each, wanted in zip(found, cases.values(), strict=True):
        assert_close(each, wanted.astype(np.float32))


A, K = te.placeholder((4, 4), name="A"), te.reduce_axis((0, 4), "k")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda i, j: A[i, j], "must take 1 indices"),
        (lambda i: A[i], "takes 2 indices"),
        (lambda i: A[i, 0.5], "must be an integer"),
        (lambda i: A[i, K], "no loop over it"),
        (lambda i: te.sum(A[i, i], axis=i), "is a reduce_axis"),
        (lambda i: te.sum(A[i, K], axis=K) + 1, "must be the whole"),
        (lambda i: 1 if A[i, i] > 0 else 0, "no truth value"),
        (lambda i: A[i, i + 1], "reads past axis 1 of 'A'"),
        (lambda i: te.placeholder((4,), name="B")[i], "'B' is not one of the inputs"),
        (lambda i: A[i, i] % 2, "no % for elements"),
    ],
)
def test_wrong_expressions(body, message):
    with pytest.raises(BatonError, match=message):
        program_of_template([A, te.compute((4,), body)], None, "llvm")


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (lambda stage, k: stage.parallel({k: 2}), "cannot be parallel"),
        (lambda stage, k: stage.tile([2]).parallel([1]), "must come before"),
        (lambda stage, k: stage.vectorize().tile([2]), "nothing can follow"),
        (lambda stage, k: stage.tile({K: 2}), "not an axis"),
        (lambda stage, k: stage.tile([-1]), "is -1"),
        (lambda stage, k: stage.reorder(k, k), "twice"),
    ],
)
def test_wrong_schedules(schedule, message):
    result = product(A, A)
    with pytest.raises(ModelError, match=message):
        schedule(te.create_schedule()[result], *result.op.reduce_axis)


def test_what_cannot_be_vectorised():
    large, s = te.placeholder((64, 64)), te.create_schedule()
    with pytest.raises(InstantiationError, match="262144 points"):
        te.create_schedule()[product(large, large)].vectorize()
    tap = te.reduce_axis((0, 2))
    window = te.compute((3, 4), lambda i, j: te.sum(A[i + tap, j], axis=tap))
    s[window].vectorize()
    with pytest.raises(BatonError, match="the schedule failed"):
        run(s, [A, window], random(4, 4))


@pytest.mark.parametrize(
    "schedule",
    [
        lambda stage, i, j: stage.split(i, factor=2),
        lambda stage, i, j: stage.tile(i, j, 2, 2),
        lambda stage, i, j: stage.parallel(i),
        lambda stage, i, j: stage.vectorize(j),
    ],
)
def test_the_primitives_of_tvm_point_to_ours(schedule):
    result = product(A, A)
    with pytest.raises(UnsupportedError, match=r"tile\(sizes\)"):
        schedule(te.create_schedule()[result], *result.op.axis)


def test_a_tuned_template_is_built_and_called():
    best = record(matmul_task(), 3 + 6 * 4, 1.0)
    with autotvm.apply_history_best([best]), baton.target.Target("llvm"):
        s, tensors = matmul(32, 8, 32)
        function = baton.build(s, tensors)
    assert "tile_sizes [8, 16, 1]" in str(s)
    a, b, c = random(32, 8), random(8, 32, seed=1), baton.nd.empty((32, 32))
    function(baton.nd.array(a), b, c)
    assert_close(c.numpy(), a @ b)
    for wrong, message in [((a, b), "takes 3 arrays"), ((a, b, a), "'C' must be an array")]:
        with pytest.raises(InputError, match=message):
            function(*wrong)
