"""Tensor expressions and their schedules, compiled and run."""

import re

import numpy as np
import pytest

import baton
from baton import BatonError, InputError, ModelError, UnsupportedError, autotvm, te
from baton.autotvm.task.space import InstantiationError
from baton.autotvm.task.task import program_of_template
from baton.ir.module import parse_module
from baton.runtime import Model
from baton.te.building import to_module
from baton.tools.tune.programs import compile_program
from support.kernels import fenced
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


X, PICKS = random(6, 8), np.int32([5, 0, -4, 99, 1, 2])
PADDED = np.pad(X, 1)


def awkward_reads(x, ids):
    """Choices, and reads that are not at the loops' own indices, with what each must give."""
    k = te.reduce_axis((0, 3))

    def padded(i, j):
        return te.if_then_else(te.all(i >= 1, i < 7, j >= 1, j < 9), x[i - 1, j - 1], 0)

    return [
        (lambda i, j: te.if_then_else(x[i, j] > 0, x[i, j], 2), np.where(X > 0, X, 2)),
        (padded, PADDED),
        (lambda i, j: te.if_then_else(j < 8, x[i, j], -x[i, j - 8]), np.hstack([X, -X])),
        (
            lambda i, j: te.sum(padded(i + 1, j + k), axis=k),
            sum(PADDED[1:-1, n : n + 8] for n in range(3)),
        ),
        (lambda i, j: te.max(x[i, j + k], axis=k), np.maximum(X[:, :6], X[:, 1:7]).clip(X[:, 2:])),
        (lambda i, j: te.max(x[i, k] - 9, axis=k), X[:, :3].max(1, keepdims=True).repeat(3, 1) - 9),
        (lambda i, j: te.sum(2.0, axis=k), np.full((3, 3), 6, np.float32)),
        (lambda i, j: te.sum(k.astype("float32"), axis=k), np.full((3, 3), 3, np.float32)),
        (lambda i, j: x[ids[i], j], X[PICKS.clip(0, 5)]),
        (lambda i, j: x[i, j + 1], X[:, 1:]),
        (lambda i, j: x[i, 7 - j], X[:, ::-1]),
        (lambda i, j: x[i, j // 2], X.repeat(2, 1)),
        (lambda i, j: x[i, i] + x[j, 0], X.diagonal()[:, None] + X[:, 0]),
    ]


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "schedule",
    [
        lambda stage: stage.tile([2, 3]),
        lambda stage: stage.tile([1, 0, 1][: len(stage.op.loops)]).vectorize(),
        lambda stage: stage.tile([4, 5, 2][: len(stage.op.loops)]).vectorize(),
        lambda stage: stage.vectorize(),
        lambda stage: stage.tile([1, 1]).vectorize(),
    ],
    ids=["scalar", "rows", "masked", "whole", "points"],
)
def test_awkward_reads_are_right_and_in_range(schedule):
    x, ids, s = te.placeholder(X.shape), te.placeholder(PICKS.shape, "int32"), te.create_schedule()
    cases = {te.compute(wanted.shape, body): wanted for body, wanted in awkward_reads(x, ids)}
    for result in cases:
        schedule(s[result])
    model = Model([compile_program(program_of_template([x, ids, *cases], s, "llvm")).plan()], 1)
    for is_at_end in (False, True):
        found = model.run({"x0": fenced(X, is_at_end), "x1": fenced(PICKS, is_at_end)})
        for each, wanted in zip(found.values(), cases.values(), strict=True):
            assert_close(each, wanted)


def test_a_last_axis_of_one_element_vectorises():
    x, s = te.placeholder((6, 8, 1)), te.create_schedule()
    result = te.compute(x.shape, lambda i, j, c: x[i, j, c] * 2)
    s[result].tile([3, 2]).vectorize()
    assert_close(run(s, [x, result], X[..., None])[0][0], 2 * X[..., None])


def test_unsigned_tensors_keep_their_dtype():
    x = te.placeholder((4,), "uint8")
    result, found = te.compute((4,), lambda i: te.max(x[i], 100)), np.zeros(4, np.uint8)
    baton.build(scheduled(result), [x, result])(np.uint8([0, 101, 128, 255]), found)
    assert found.tolist() == [100, 101, 128, 255]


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
    column = te.placeholder((4, 1))
    total = te.compute((1,), lambda i: te.sum(column[K, i], axis=K))
    s[total].tile({K: 3}).vectorize()
    with pytest.raises(BatonError, match=r"loop d1 needs a mask.*a size that divides"):
        run(s, [column, total], random(4, 1))


def _window(i, j):
    tap = te.reduce_axis((0, 2))
    return te.sum(A[i + tap, j], axis=tap)


@pytest.mark.parametrize(
    ("shape", "body", "cause"),
    [
        ((4, 4), lambda i, j: te.if_then_else(i < j, A[i, j], 0), "its body has scf.if"),
        ((4, 4), lambda i, j: A[i, 3 - j], "tensor.extract, which needs vectorize_nd_extract"),
        ((3, 4), _window, r"operand 0 is read at .*\(d0 \+ d2, d1\)"),
        ((4,), lambda i: A[i, 0], "more indices than loops"),
        ((4, 3), lambda i, j: A[i, 0] * 2, "sizes are not fixed, so it needs vector_sizes"),
    ],
)
def test_a_transform_that_fails_to_vectorise_names_the_cause(shape, body, cause):
    """The op is added behind the stage's back, so the compute is not lowered to suit it."""
    result, s = te.compute(shape, body), te.create_schedule()
    stage = s[result].tile([3])
    stage.lines.append(f"transform.structured.vectorize {stage.handle} : !transform.any_op")
    with pytest.raises(BatonError, match=f"cannot vectorise the stage that gives .*{cause}"):
        run(s, [A, result], random(4, 4))


def test_a_reduction_that_upstream_does_not_know_is_named():
    module = to_module([A, result := product(A, A)], scheduled(result), "llvm")
    text = re.sub(r"arith.addf (%\w+), (%\w+)", r"arith.subf \1, \2", str(module))
    with pytest.raises(BatonError, match="its reduction is not one plain sum"):
        baton.compile(parse_module(text))


def scheduled(result):
    s = te.create_schedule()
    s[result].vectorize()
    return s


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


@pytest.mark.parametrize("tile", [None, 8, 5])
def test_vectors_of_bools(tile):
    x, flags = te.placeholder((19,)), te.placeholder((19,), dtype="bool")
    chosen = te.compute((19,), lambda i: te.if_then_else(flags[i], x[i], -1.0))
    large = te.compute((19,), lambda i: x[i] > 4.0)
    schedule = te.create_schedule([chosen.op, large.op])
    for stage in (schedule[chosen], schedule[large]):
        (stage.tile([tile]) if tile else stage).vectorize()
    numbers = np.arange(19, dtype="float32")
    found, _ = run(schedule, [x, flags, chosen, large], numbers, numbers % 3 == 0)
    assert found[0].tolist() == np.where(numbers % 3 == 0, numbers, -1).tolist()
    assert found[1].view("uint8").tolist() == [0] * 5 + [1] * 14


@pytest.mark.parametrize(
    "term",
    [
        lambda x: x * 0 + 1,
        lambda x: te.if_then_else(x > 0, 1, 1),
        lambda x: (x == x).astype("int32"),
        lambda x: x - x + 1,
    ],
)
def test_a_vectorised_sum_of_a_term_that_folds(term):
    x, k = te.placeholder((2, 6), dtype="int32"), te.reduce_axis((0, 6))
    total = te.compute((2,), lambda i: te.sum(term(x[i, k]), axis=k))
    schedule = te.create_schedule(total.op)
    schedule[total].tile([1, 2]).vectorize()
    assert run(schedule, [x, total], np.ones((2, 6), "int32"))[0][0].tolist() == [6, 6]
