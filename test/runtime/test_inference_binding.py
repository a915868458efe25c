"""ONNX Runtime's other ways to run a session: with `OrtValue`, `IOBinding` and `run_async`."""

import os
import queue
import sys
import threading

import ml_dtypes
import numpy as np
import onnxruntime
import pytest

import baton.runtime
from baton.errors import InputError, UnsupportedError
from baton.runtime import InferenceSession, OrtValue
from support.onnx_models import assert_all_close, parse
from support.programs import random

MODEL = parse("""g (float[n, 4] x, float[4] bias) => (float[n, 4] y, int64[n] best)
    <float[4] bias = {1, 2, 3, 4}> { y = Add(x, bias) best = ArgMax<axis = 1, keepdims = 0>(x) }""")
BIAS = np.float32([1, 2, 3, 4])


@pytest.fixture(scope="module")
def sessions():
    # ONNX Runtime runs nothing asynchronously with a single thread.
    (options := onnxruntime.SessionOptions()).intra_op_num_threads = 2
    engines = baton.runtime, onnxruntime
    return {ort: ort.InferenceSession(MODEL.SerializeToString(), options) for ort in engines}


@pytest.fixture
def session(sessions):
    return sessions[baton.runtime]


def assert_same_on_both(script, sessions):
    assert_all_close(*(script(ort, session) for ort, session in sessions.items()))


@pytest.mark.parametrize("dtype", "bool int8 uint16 int32 int64 float16 float32 float64".split())  # noqa: SIM905
def test_a_value_describes_itself(dtype):
    def facts(ort):
        value = ort.OrtValue.ortvalue_from_numpy(array := np.ones((2, 3), dtype))
        made = ort.OrtValue.ortvalue_from_shape_and_type([5], value.element_type())
        return (
            (value.shape(), value.data_type(), value.element_type(), value.device_name()),
            (value.is_tensor(), value.is_sparse_tensor(), value.is_tensor_sequence()),
            (value.has_value(), value.tensor_size_in_bytes(), made.shape(), made.data_type()),
            (value.data_ptr() == array.ctypes.data, value.numpy().tolist()),
        )

    assert facts(baton.runtime) == facts(onnxruntime)


def test_a_value_shares_memory_by_dlpack_and_with_another_type():
    value = OrtValue.from_dlpack(array := np.zeros(3, np.float32))
    value.update_inplace(BIAS[:3])
    assert array.tolist() == np.from_dlpack(value).tolist() == [1, 2, 3]
    array.flags.writeable = False
    with pytest.raises(InputError, match="read-only"):
        OrtValue.from_dlpack(array).update_inplace(BIAS[:3])
    bits = BIAS.astype(ml_dtypes.bfloat16).view(np.uint16)
    value = OrtValue.ortvalue_from_numpy_with_onnx_type(bits, 16)
    assert (value.data_type(), value.numpy().tolist()) == ("tensor(bfloat16)", BIAS.tolist())


def test_values_and_none_in_a_feed(sessions):
    def script(ort, session):
        x = ort.OrtValue.ortvalue_from_numpy(random(3, 4))
        theirs = onnxruntime.OrtValue.ortvalue_from_numpy(-BIAS)
        return [
            *session.run(None, {"x": x, "bias": None, "not an input": None}),
            *session.run(["y"], {"x": x, "bias": theirs}),
            *(each.numpy() for each in session.run_with_ort_values(["best", "y"], {"x": x})),
        ]

    assert_same_on_both(script, sessions)
    with pytest.raises(InputError, match="no value is given for the input 'x'"):
        sessions[baton.runtime].run(None, {"x": None})


def test_a_binding_whose_outputs_the_session_makes(sessions):
    def script(ort, session):
        binding, results = session.io_binding(), []
        for x in random(3, 4), random(5, 4):
            binding.bind_cpu_input("x", x)
            binding.bind_output("best")
            binding.bind_output("y", "cpu")
            session.run_with_iobinding(binding, ort.RunOptions())
            results += [*binding.copy_outputs_to_cpu(), binding.get_outputs()[1].numpy().copy()]
        return results

    assert_same_on_both(script, sessions)


def test_a_binding_to_the_callers_memory_reads_it_on_each_run(sessions):
    def script(ort, session):
        x, y, bias = random(3, 4), np.zeros((3, 4), np.float32), -BIAS
        best, results = ort.OrtValue.ortvalue_from_shape_and_type([3], np.int64), []
        binding = ort.IOBinding(session)
        binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
        binding.bind_ortvalue_input("bias", value := ort.OrtValue.ortvalue_from_numpy(bias))
        binding.bind_output("y", "cpu", 0, 1, y.shape, y.ctypes.data)
        binding.bind_ortvalue_output("best", best)
        for _ in range(2):
            binding.synchronize_inputs()
            session.run_with_iobinding(binding)
            binding.synchronize_outputs()
            results += [y.copy(), best.numpy().copy()]
            x *= -1
            value.update_inplace(2 * BIAS)
        return results

    assert_same_on_both(script, sessions)


def test_an_output_may_be_bound_to_an_input(session):
    binding, value = session.io_binding(), OrtValue.ortvalue_from_numpy(np.zeros((2, 4), "f4"))
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    for _ in range(3):
        session.run_with_iobinding(binding)
    assert value.numpy().tolist() == [(3 * BIAS).tolist()] * 2


def test_an_empty_tensor_needs_no_address(session):
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, (0, 4), 0)
    binding.bind_output("y", "cpu", 0, np.float32, (0, 4), 0)
    session.run_with_iobinding(binding)
    assert binding.get_outputs()[0].shape() == [0, 4]


@pytest.mark.parametrize("buffer", [np.zeros((3, 4), "f4"), np.zeros((1, 4), "f8")])
def test_a_buffer_that_does_not_fit_is_left_alone(session, buffer):
    binding = session.io_binding()
    binding.bind_cpu_input("x", random(1, 4))
    binding.bind_output("y", "cpu", 0, buffer.dtype, buffer.shape, buffer.ctypes.data)
    with pytest.raises(InputError, match=r"'y' does not fit.* float32 \[1, 4\]"):
        session.run_with_iobinding(binding)
    assert not buffer.any()


def test_wrong_bindings(session):
    binding, x = session.io_binding(), random(1, 4)
    for call, message in [
        (lambda: binding.bind_cpu_input("z", x), "no input 'z'"),
        (lambda: binding.bind_output("x"), "no output 'x'"),
        (lambda: binding.bind_input("x", "cpu", 0, np.float32, (1, 4), 0), "address 0"),
        (lambda: binding.bind_input("x", "cpu", 0, np.float32, (-1, 4), 64), "cannot have"),
        (lambda: binding.bind_input("x", "cpu", 0, 8, (1, 4), 64), "element type 8"),
        (lambda: binding.bind_output("y", buffer_ptr=64), "needs an element type"),
        (lambda: OrtValue.ortvalue_from_numpy(np.array(["text"])), "element type"),
        (lambda: OrtValue.ortvalue_from_numpy_with_onnx_type(x, 16), "cannot be read as"),
        (lambda: session.run_with_iobinding(binding), "has no outputs"),
        (lambda: (binding.bind_output("y"), binding.get_outputs()), "before a run"),
        (lambda: (binding.clear_binding_outputs(), session.run_with_iobinding(binding)), "no outp"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    binding.bind_cpu_input("x", x)
    binding.bind_output("y")
    binding.clear_binding_inputs()
    with pytest.raises(InputError, match="no value is given"):
        session.run_with_iobinding(binding)
    for call in (
        lambda: binding.bind_output("y", "cuda"),
        lambda: binding.bind_input("x", "cuda", 0, np.float32, (1, 4), 64),
        lambda: OrtValue.ortvalue_from_numpy(x, "cuda"),
    ):
        with pytest.raises(UnsupportedError, match="only main memory"):
            call()


def start(session, feed):
    """Gives a function that waits for what the callback is given, and for its thread."""
    done = queue.SimpleQueue()
    session.run_async(["y"], feed, lambda *given: done.put((*given, threading.get_ident())), "mine")
    return lambda: done.get(timeout=60)


def test_asynchronous_runs(sessions):
    def script(ort, session):
        inputs = [random(rows, 4) for rows in range(1, 9)]
        answers = [wait() for wait in [start(session, {"x": x}) for x in inputs]]
        for _, user_data, error, thread in answers:
            assert (user_data, error) == ("mine", "") and thread != threading.get_ident()
        return [y for (y,), *_ in answers]

    assert_same_on_both(script, sessions)


def test_an_asynchronous_run_keeps_its_feed(sessions):
    (options := baton.runtime.SessionOptions()).intra_op_num_threads = os.cpu_count()
    session, feed = InferenceSession(MODEL.SerializeToString(), options), {"x": random(1, 4)}
    is_free = threading.Event()
    session.run_async(None, feed, lambda *_: is_free.wait(60), None)  # holds the only worker
    wait, wanted = start(session, feed), feed["x"] + BIAS
    feed.clear()
    is_free.set()
    assert_all_close(wait()[0], [wanted])


def test_errors_of_an_asynchronous_run_and_of_its_callback_are_reported(session, monkeypatch):
    results, _, error, _ = start(session, {"x": random(1, 5)})()
    assert results == [] and "must have the shape" in error
    reported = queue.SimpleQueue()
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: reported.put(kind))
    session.run_async(None, {"x": random(1, 4)}, lambda *_: 1 / 0, None)
    assert reported.get(timeout=60) is ZeroDivisionError


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_asynchronous_run_after_a_fork(session):
    start(session, feed := {"x": random(1, 4)})()
    if not (child := os.fork()):
        try:
            os._exit(len(start(session, feed)()[0]))
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
