"""A decoder's cache in a state: its values, its operations, and what a step may write."""

import copy
import ctypes
import mmap
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import baton
from baton.errors import ArtifactError, InputError
from baton.runtime import Model, load
from baton.support.isolation import isolated
from support.cached_decoders import HEADS, WIDTH, decoder, reference_steps, step_inputs
from support.programs import assert_close, random

COUNTS = 5, 1, 1, 3, 1


@pytest.fixture(scope="module")
def model():
    return baton.compile(decoder(), stateful=True, threads=2)


@pytest.fixture(scope="module")
def steps():
    return list(reference_steps(decoder(), COUNTS))


@pytest.fixture
def state(model, steps):
    """After the first two steps."""
    state = model.new_state()
    assert_steps(model, state, steps[:2])
    return state


def assert_steps(model, state, steps):
    for inputs, _, wanted in steps:
        found = model.run(inputs, state=state)
        assert list(found) == ["logits"]
        assert_close(found["logits"], wanted["logits"])
        assert state.length == inputs["mask"].shape[1]


def assert_same_tensors(found, wanted):
    assert found.keys() == wanted.keys()
    for name, array in wanted.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


def test_the_cache_is_neither_an_input_nor_an_output(model):
    assert list(model.inputs) == ["ids", "mask"]
    assert model.outputs["logits"].shape == ("batch", "seq", 37) and len(model.outputs) == 1
    assert [x.shape for x in model.state_inputs.values()] == [("batch", HEADS, "past", WIDTH)] * 4


def test_steps_give_onnx_runtimes_logits_and_cache(model, state, steps):
    assert_steps(model, state, steps[2:])
    for name, array in state.tensors().items():
        assert_close(array, steps[-1][2][name.removeprefix("past_")])


def test_a_state_can_start_from_tensors(model, steps):
    assert_steps(model, model.new_state(steps[2][1]), steps[2:])
    with pytest.raises(InputError, match="the state has no tensor 'ids'"):
        model.new_state(steps[0][0])
    with pytest.raises(InputError, match=r"must have the shape \[batch, 2, past, 16\]"):
        model.new_state({"past_sk0": random(2, 3, 1, WIDTH)})


def test_truncating_goes_back(model, state, steps):
    model.run(step_inputs(6, 4), state)
    for length, following in (6, 2), (5, 1), (0, 0):
        state.truncate(length)
        assert_steps(model, state, steps[following:])
    for length in (-1, 12):
        with pytest.raises(InputError, match=f"cannot cut a state of length 11 to {length}"):
            state.truncate(length)


def test_the_batch_is_that_of_the_first_run_until_a_reset(model, state):
    with pytest.raises(InputError, match=r"needs .*axis 0 of the state's 'past_s..'\) is 2"):
        model.run(step_inputs(6, 1, batch=3), state)
    state.reset()
    assert (state.length, state.tensors()) == (0, {})
    assert_steps(model, state, reference_steps(decoder(), (2, 1), batch=3))


@pytest.mark.parametrize("duplicate", [lambda state: state.copy(), copy.copy, copy.deepcopy])
def test_a_copy_is_independent(model, state, steps, duplicate):
    twin = duplicate(state)
    state.truncate(2)
    model.run(step_inputs(2, 9), state)
    assert_steps(model, twin, steps[2:])


def test_a_failed_run_changes_nothing(model, state, steps):
    before, inputs = state.tensors(), steps[2][0]
    faults = {
        "out of range": inputs | {"ids": inputs["ids"] + 99},
        "needs": inputs | {"mask": inputs["mask"][:, 2:]},
        "no input 'past_sk0'": inputs | {"past_sk0": before["past_sk0"]},
        "no value is given": {"ids": inputs["ids"]},
    }
    for message, wrong in faults.items():
        with pytest.raises(InputError, match=message):
            model.run(wrong, state)
        assert_same_tensors(state.tensors(), before)
    assert_steps(model, state, steps[2:])
    with pytest.raises(InputError, match="out of range"):
        model.run(
            step_inputs(0, 1, batch=1) | {"ids": np.array([[99]])}, state := model.new_state()
        )
    assert_steps(model, state, steps)


def test_a_step_writes_nothing_that_grows_with_the_past(model):
    """The past is read-only, and the memory between the kernels has no room for a copy of it."""
    length, (plan,) = 4096, model._plans
    past = {name: random(1, HEADS, length, WIDTH) for name in model.state_inputs}
    state, inputs = model.new_state(past), step_inputs(length, 1, batch=1)

    def step():
        addresses = [array.ctypes.data for array in state._tensors.values()]
        for address, array in zip(addresses, state._tensors.values(), strict=True):
            assert not ctypes.CDLL(None).mprotect(
                ctypes.c_void_p(address), array.nbytes, mmap.PROT_READ
            )
        model.run(inputs, state)
        model.run(step_inputs(length + 1, 1, batch=1), state)
        return addresses == [array.ctypes.data for array in state._tensors.values()]

    assert isolated(step)
    room = model._runner(plan).measure(model._prepare(inputs, state._tensors)[1]).room
    # One query's scores take a float for each head and position, which is 1/16 of this.
    assert room.arena + room.thread < past["past_sk0"].nbytes / 2


def test_a_state_that_outgrows_its_room_moves(model, steps, monkeypatch):
    monkeypatch.setattr(sys.modules["baton.runtime.state"], "_FEWEST_ROWS", 1)
    state = model.new_state()
    assert_steps(model, state, steps)
    assert len(state._tensors["past_sk0"].base) == 2 * sum(COUNTS)


def test_a_tensor_that_fills_a_huge_page_gets_room_for_any_usual_length(model):
    past = {name: np.zeros((1, HEADS, 8192, WIDTH), "float32") for name in model.state_inputs}
    assert len(model.new_state(past)._tensors["past_sk0"].base) == 131072


def test_many_states_share_a_model_across_threads(model, steps):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: assert_steps(model, model.new_state(), steps), range(12)))


def test_a_state_serves_one_thread_at_a_time_and_survives_fork(model, state, steps):
    entered, may_go = threading.Event(), threading.Event()
    inputs = steps[2][0]

    class Slow:
        def __array__(self, *_, **__):
            entered.set()
            may_go.wait()
            return inputs["ids"]

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(model.run, inputs | {"ids": Slow()}, state)
        entered.wait()
        try:
            for use in (lambda: model.run(inputs, state), state.reset, state.copy):
                with pytest.raises(InputError, match="in use by another thread"):
                    use()
            isolated(lambda: assert_steps(model, state, steps[2:]))
        finally:
            may_go.set()
        running.result()
    assert_steps(model, state, steps[3:])


def test_a_run_needs_a_state_of_its_own_model(model, state, steps):
    with pytest.raises(InputError, match=r"needs `state=model.new_state\(\)`"):
        model.run(steps[0][0])
    with pytest.raises(InputError, match="belongs to another model"):
        Model(model._plans).run(steps[2][0], state)


def test_an_artifact_has_a_version_that_older_runtimes_refuse(model, steps, tmp_path):
    model.save(path := tmp_path / "decoder.baton")
    assert struct.unpack_from("<I", path.read_bytes(), 8) == (3,)
    assert_steps(loaded := load(path), loaded.new_state(), steps)
    (plan,) = loaded._plans
    plan.manifest = replace(plan.manifest, state=(replace(plan.carried[0], axis=4),))
    loaded.save(path)
    with pytest.raises(ArtifactError, match="does not fit its plan"):
        load(path)
