"""Ctrl-C ends a run, if the process's handler says so. The runs here would take hours."""

import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import baton
from baton.runtime import InferenceSession, Model
from support.kernels import HASWELL, require_machine_for
from support.onnx_models import parse

COUNTING = """g (float x, int64 n) => (y) <float one = {1}> {
  y = Loop(n, , x) <body = b (int64 i, bool c, float h) => (bool d, float t) {
    d = Identity(c)
    t = Max(h, one)
  }>
}"""
SHORT = {"x": np.array(3, "f"), "n": np.array(2)}
ENDLESS = SHORT | {"n": np.array(2**62)}

# Each is one kernel. A sum to one number is a single job, and so is a suppression.
KERNELS = {
    "many jobs": "t = Transpose(x) d = Sub(x, t) e = Abs(d) y = ReduceMax(e, last)",
    "one job": "t = Transpose(x) d = Sub(x, t) e = Erf(d) y = ReduceMax(e)",
    "a procedure": """
        across = Concat<axis = 1>(x, x) far = Add(across, half) both = Concat<axis = 1>(across, far)
        boxes = Unsqueeze(both, first) t = Transpose(x) scores = Unsqueeze(t, first)
        y = NonMaxSuppression(boxes, scores, most, half)""",
}


@contextlib.contextmanager
def pressing_ctrl_c(handler=signal.default_int_handler):
    earlier = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, earlier)


@pytest.fixture(scope="module")
def counting():
    return baton.compile(parse(COUNTING))


def test_an_endless_loop_ends_again_and_again_and_the_model_goes_on(counting):
    for _ in range(2):
        with pressing_ctrl_c(), pytest.raises(KeyboardInterrupt):
            counting.run(ENDLESS)
        assert counting.run(SHORT)["y"] == 3


def test_an_inference_session():
    session = InferenceSession(parse(COUNTING).SerializeToString())
    assert session.run(None, SHORT) == [3]
    with pressing_ctrl_c(), pytest.raises(KeyboardInterrupt):
        session.run(None, ENDLESS)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", KERNELS)
def test_a_long_kernel_ends_on_any_number_of_threads(name):
    constants = (
        "int64[1] first = {0}, int64[1] last = {1}, int64 most = {9999999}, float half = {0.5}"
    )
    source = parse(f"g (float[250000, 1] x) => (y) <{constants}> {{ {KERNELS[name]} }}")
    plans, x = baton.compile(source)._plans, np.arange(250000, dtype="f")[:, None]
    for threads in 1, 3:
        model = Model(plans, threads)
        with pressing_ctrl_c(), pytest.raises(KeyboardInterrupt):
            model.run({"x": x})


def test_workers_that_left_their_jobs_serve_the_next_run():
    model = baton.compile(
        parse("""g (float[256, 256] x, int64 n) => (y) {
          y = Loop(n, , x) <body = b (int64 i, bool c, h) => (bool d, t) {
            d = Identity(c)
            t = MatMul(h, x)
          }>
        }"""),
        threads=3,
    )
    shift = np.roll(np.eye(256, dtype="f"), 1, 0)
    with pressing_ctrl_c(), pytest.raises(KeyboardInterrupt):
        model.run({"x": shift, "n": np.array(2**62)})
    found = model.run({"x": shift, "n": np.array(2)})["y"]
    np.testing.assert_array_equal(found, shift @ shift @ shift)


def test_neither_the_handler_nor_the_caller_gets_the_float_mode_of_a_product():
    source = parse("g (float[1, 1, 600000] x, float[16, 1, 300000] w) => (y) { y = Conv(x, w) }")
    inputs = {"x": np.ones((1, 1, 600000), "f"), "w": np.ones((16, 1, 300000), "f")}
    require_machine_for(HASWELL)
    model, tiny, seen = baton.compile(source, target=HASWELL, threads=1), np.float32(1e-40), []

    def handler(*_):
        seen.append((tiny + tiny).tobytes())
        raise TimeoutError

    with pressing_ctrl_c(handler), pytest.raises(TimeoutError):
        model.run(inputs)
    assert seen == [(tiny + tiny).tobytes()] != [bytes(4)]


def test_a_run_goes_on_until_a_handler_raises(counting):
    seen = []

    def handler(number, _frame):
        seen.append(counting.run(SHORT)["y"])
        if len(seen) > 1:
            raise TimeoutError
        threading.Timer(0.3, os.kill, (os.getpid(), number)).start()

    with pressing_ctrl_c(handler), pytest.raises(TimeoutError):
        counting.run(ENDLESS)
    assert seen == [3, 3]


def test_an_ignored_signal_ends_nothing(counting):
    def give_up(*_):
        raise TimeoutError

    earlier = signal.signal(signal.SIGUSR1, give_up)
    threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGUSR1)).start()
    with pressing_ctrl_c(signal.SIG_IGN), pytest.raises(TimeoutError):
        counting.run(ENDLESS)
    signal.signal(signal.SIGUSR1, earlier)


def test_only_the_main_threads_run_ends(counting):
    with ThreadPoolExecutor(1) as pool:
        # The main thread takes over the session that this run has used.
        pool.submit(counting.run, SHORT).result()
        other = pool.submit(baton.compile(parse(COUNTING)).run, SHORT | {"n": np.array(10**7)})
        with pressing_ctrl_c(), pytest.raises(KeyboardInterrupt):
            counting.run(ENDLESS)
        assert other.result()["y"] == 3
