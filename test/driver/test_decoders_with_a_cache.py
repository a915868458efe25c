"""Which tensors a state carries, decoders with two branches, the last position, and C."""

import subprocess
from ctypes import byref, c_int64, c_void_p

import numpy as np
import pytest

import baton
from baton.errors import InputError, OptionError, UnsupportedError
from baton.frontend.onnx import OnnxModel
from baton.ir.dialect import DYNAMIC, TensorSpec, ops
from baton.runtime import load
from baton.support.toolchain import find_tool
from support.c_libraries import STRICT, CError, CLibrary
from support.cached_decoders import (
    VOCABULARY,
    decoder,
    merged_decoder,
    reference_steps,
    step_inputs,
)
from support.onnx_models import parse
from support.programs import assert_close, random, trace_specs

COUNTS = 3, 1, 2, 1

HOLDING = """g (float[n, 2] old, float[m, 2] new, float[k] held) => (all, same, total) {
      given = Identity(old)
      joined = Concat<axis = 0>(given, new, new)
      all = Identity(joined)
      same = Identity(held)
      a = ReduceSum<keepdims = 0>(joined)
      b = ReduceSum<keepdims = 0>(held)
      total = Add(a, b)
    }"""


def test_a_tensor_that_is_passed_through_is_held():
    model, held = baton.compile(parse(HOLDING), stateful=True), np.float32([100, 200])
    assert (list(model.inputs), list(model.outputs)) == (["new"], ["total"])
    inputs = {"new": np.ones((1, 2), np.float32)}
    with pytest.raises(InputError, match="reads 'held', which the state does not have yet"):
        model.run(inputs, model.new_state())
    state = model.new_state({"held": held})
    stored = state._tensors["held"]
    assert [model.run(inputs, state)["total"] for _ in range(3)] == [304, 308, 312]
    assert state.length == 6 and state._tensors["held"] is stored


def _open(*shape, dtype="float32"):
    return TensorSpec(shape, np.dtype(dtype))


@pytest.mark.parametrize("options", [{"opt_level": 0}, {}, {"mixed_precision": True}], ids=str)
def test_rows_with_starts_and_two_readers(options):
    def body(past, rows, starts):
        present = ops.append(past, rows, starts, axis=1)
        return present, ops.sum(present, axis=[1]), ops.max(present, axis=[1])

    cache, starts = _open(DYNAMIC, DYNAMIC, 8), _open(DYNAMIC, 1, 1, dtype="int32")
    model = baton.compile(trace_specs(body, cache, cache, starts), stateful=True, **options)
    state, wanted = model.new_state(), np.zeros((2, 5, 8), np.float32)
    for count, at in (3, [0, 0]), (2, [3, 1]):
        rows = random(2, count, 8, seed=count).astype(np.float16).astype(np.float32)
        total, largest = model.run({"x1": rows, "x2": np.int32(at)[:, None, None]}, state).values()
        for entry, start in enumerate(at):
            wanted[entry, start : start + count] = rows[entry]
    np.testing.assert_array_equal(state.tensors()["x0"], wanted)
    assert_close(total, wanted.sum(1))
    assert_close(largest, wanted.max(1))
    if options != {"opt_level": 0}:
        # One kernel turns the rows, and one appends them.
        assert sum(step.result.count("?") == 2 for step in model._plans[0].manifest.steps) == 2


def test_rows_that_are_replaced_must_have_no_other_reader():
    def body(past, rows, starts):
        return ops.append(past, rows, starts), ops.sum(past)

    module = trace_specs(body, _open(DYNAMIC), _open(DYNAMIC), _open(dtype="int64"))
    with pytest.raises(UnsupportedError, match="reads rows that it replaces"):
        baton.compile(module, stateful=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g (float[n] x) => (y) { y = Neg(x) }", "has no cache"),
        ("g (float[n] x) => (y) { z = Neg(x) y = Concat<axis = 0>(z, x) }", "has no cache"),
        ("g (float[2] x, float[n] z) => (y) { y = Concat<axis = 0>(x, z) }", "axis 0 is fixed"),
        ("g (float[2] x) => (y) { y = Concat<axis = 0>(x, x) }", "all are fixed"),
    ],
)
def test_a_model_with_nothing_to_carry(text, message):
    with pytest.raises(UnsupportedError, match=message):
        baton.compile(parse(text), stateful=True)


@pytest.mark.parametrize("options", [{"target": "cuda", "emulate": True}, {"offload": "dnnl"}])
def test_a_state_needs_open_axes(options):
    with pytest.raises(OptionError, match="stateful needs one plan for all lengths"):
        baton.compile(decoder(), stateful=True, **options)


def test_the_last_position_without_a_state():
    model = baton.compile(decoder(), last_position=True)
    for inputs, past, wanted in reference_steps(decoder(), COUNTS):
        found = model.run(inputs | past)
        assert_close(found["logits"], wanted["logits"][:, -1:])
        assert_close(found["sk1"], wanted["sk1"])
    assert model.run(step_inputs(6, 0) | past)["logits"].shape == (2, 0, VOCABULARY)
    (last,) = (x for x in model._plans[0].manifest.steps if "logits" in x.nodes)
    assert last.operations <= 2 * 32 * VOCABULARY
    with pytest.raises(InputError, match="the model has no state"):
        model.new_state()


def test_a_merged_decoder_has_an_open_plan_for_each_branch(tmp_path):
    model = baton.compile(merged_decoder())
    model.save(tmp_path / "merged.baton")
    for each in (model, load(tmp_path / "merged.baton")):
        for inputs, past, wanted in reference_steps(merged_decoder(), COUNTS):
            for name, found in each.run(inputs | past).items():
                assert_close(found, wanted[name])
        assert [plan.is_open for plan in each._plans] == [True, True]


def test_branches_stay_in_one_plan_if_one_of_them_cannot_run(tmp_path):
    text = """g (float[n, 2] x, float[3] w, bool flag) => (y, z) {
          y, z = If(flag) <then_branch = a () => (p, q) { p = Add(x, w) q = Abs(x) },
                           else_branch = b () => (p, q) { p = Neg(x) q = Abs(x) }>
        }"""
    baton.compile(parse(text)).save(tmp_path / "model.baton")
    inputs = {"x": random(5, 2), "w": random(3), "flag": np.array(False)}
    assert_close(load(tmp_path / "model.baton").run(inputs)["y"], -inputs["x"])


@pytest.mark.full
def test_a_merged_decoder_with_a_state():
    model = baton.compile(merged_decoder(), stateful=True, last_position=True)
    assert list(model.inputs) == ["ids", "mask", "encoded", "cached"]
    steps, state = list(reference_steps(merged_decoder(), COUNTS)), model.new_state()
    with pytest.raises(InputError, match="which the state does not have yet"):
        model.run(steps[1][0], state)
    # The first step starts again, whatever the state holds.
    for inputs, _, wanted in [*steps, *steps]:
        assert_close(model.run(inputs, state)["logits"], wanted["logits"][:, -1:])
    assert_close(state.tensors()["past_xk1"], steps[0][2]["xk1"])
    state.truncate(3)
    assert_close(model.run(steps[1][0], state)["logits"], steps[1][2]["logits"])


def _new_state(library, source=None):
    state = c_void_p()
    library.call("state_copy" if source else "state_create", byref(state), source)
    return state


@pytest.mark.full
@pytest.mark.parametrize("make", [decoder, merged_decoder])
def test_a_c_library_with_a_state(tmp_path, make):
    steps = list(reference_steps(make(), (*COUNTS, 70, 1)))  # The long step outgrows its room.
    header = baton.compile_library(make(), tmp_path / "libdecoder.so", stateful=True)

    def assert_steps(state, steps):
        for inputs, _, wanted in steps:
            assert_close(library(*inputs.values(), state=state)["logits"], wanted["logits"])
            assert library._function("state_length")(state) == inputs["mask"].shape[1]

    with CLibrary(header) as library:
        assert library.counts == [len(steps[0][0]), 1] and not library.output(1)
        assert library.input(1).contents.name == b"mask"
        assert_steps(state := _new_state(library), steps[:2])
        twin, (ids, *others) = _new_state(library, state), steps[2][0].values()
        with pytest.raises(CError, match="out of range"):
            library(ids + 99, *others, state=state)
        with pytest.raises(CError, match="must be run with a state"):
            library(ids, *others)
        assert_steps(state, steps[2:])
        with pytest.raises(CError, match="can be cut only to"):
            library.call("state_truncate", state, c_int64(79))
        library.call("state_truncate", state, c_int64(3))
        assert_steps(state, steps[1:])
        library.call("state_reset", state)
        assert_steps(state, reference_steps(make(), (2, 1), batch=3))
        library._function("state_destroy")(state)
        assert_steps(twin, steps[2:])
        library._function("state_destroy")(twin)


def test_a_c_library_holds_a_tensor(tmp_path):
    header = baton.compile_library(parse(HOLDING), tmp_path / "libholding.so", stateful=True)
    for compiler, language in ("gcc", "c"), ("g++", "c++"):
        subprocess.run(
            [find_tool(compiler), *STRICT, "-fsyntax-only", "-x", language, header], check=True
        )
    held, new = np.float32([100, 200]), np.ones((1, 2), np.float32)
    with CLibrary(header) as library:
        state, tensor = _new_state(library), library.tensor(held)
        with pytest.raises(CError, match="reads 'held', which the state does not have yet"):
            library(new, state=state)
        tensor.name = b"old"
        with pytest.raises(CError, match="no tensor of this name that does not grow"):
            library.call("state_hold", state, byref(tensor))
        tensor.name = b"held"
        library.call("state_hold", state, byref(tensor))
        assert [library(new, state=state)["total"] for _ in range(2)] == [304, 308]
        # This outgrows the room that the state has reserved.
        assert library(np.zeros((1 << 16, 2), np.float32), state=state)["total"] == 308
        assert library(new, state=state)["total"] == 312
        library._function("state_destroy")(state)


@pytest.mark.full
def test_a_merged_decoder_runs_with_both_branches_in_one_module():
    onnx_model = merged_decoder()
    model = baton.compile(OnnxModel.load(onnx_model).to_open_module({}, {}))
    for inputs, past, wanted in reference_steps(onnx_model, [3, 1]):
        assert_close(model.run(inputs | past)["logits"], wanted["logits"], 1e-4)
