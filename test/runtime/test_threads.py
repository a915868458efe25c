"""A model under load. What counts threads or forks has a process to itself."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import baton
from baton.runtime import load
from support.onnx_models import parse
from support.programs import assert_close, random
from support.small_models import layer, layer_result, output_of, start_python, without_input_shapes

PRELUDE = """
import contextlib, os, signal, sys, threading, time, numpy, baton.runtime
from concurrent.futures import ThreadPoolExecutor
inputs = {"x": numpy.ones((300, 64), "f4")}
def load(threads=3):
    return baton.runtime.load(sys.argv[1], threads)
def count(folder):
    return len(os.listdir("/proc/self/" + folder))
"""


def numbers_from(script, artifact):
    return list(map(float, output_of(start_python(PRELUDE + script, artifact)).split()))


def test_runs_from_many_threads_keep_their_own_results(artifact):
    model, inputs = load(artifact, threads=3), [random(300, 64, seed=i) for i in range(8)] * 10
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: model.run({"x": x})["y"], inputs))
    for x, y in zip(inputs, results, strict=True):
        assert_close(y, layer_result(x))


def test_threads_start_on_first_use_then_sleep_and_end_with_the_model(artifact):
    script = """
before, model = count("task"), load()
print(count("task") - before)
model.run(inputs)
print(count("task") - before)
time.sleep(0.3)
start = time.process_time()
time.sleep(0.2)
print(time.process_time() - start)
del model
time.sleep(0.05)
print(count("task") - before)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(load(None).threads)
"""
    loaded, running, idle_seconds, dropped, default = numbers_from(script, artifact)
    assert (loaded, running, dropped, default) == (0, 2, 0, 1)
    assert idle_seconds < 0.02


def test_a_child_can_run_though_a_lock_was_held_at_the_fork(artifact):
    script = """
model = load()
wanted = model.run(inputs)["y"]
baton.runtime.weights._bringing_in.__enter__()
if not os.fork():
    signal.alarm(60)
    is_right = (model.run(inputs)["y"] == wanted).all()
    del model
    sys.exit(0 if is_right else 1)
print(os.wait()[1], int((model.run(inputs)["y"] == wanted).all()))
"""
    assert numbers_from(script, artifact) == [0, 1]


def test_children_run_and_load_while_other_threads_do(artifact):
    script = """
model, is_done = load(), False
wanted = model.run(inputs)["y"]
def is_right():
    return all((each.run(inputs)["y"] == wanted).all() for each in (model, load()))
def keep_busy():
    while not is_done:
        assert is_right()
with ThreadPoolExecutor() as pool:
    others = [pool.submit(keep_busy) for _ in range(2)]
    for _ in range(30):
        if not os.fork():
            signal.alarm(60)
            os._exit(0 if is_right() else 1)
        print(os.wait()[1])
    is_done = True
    for other in others:
        other.result()
"""
    assert numbers_from(script, artifact) == [0] * 30


def test_a_daemon_that_closes_its_descriptors_loads_the_right_code(artifact, tmp_path):
    baton.compile(parse("g (float[300, 64] x) => (y) { y = Neg(x) }")).save(tmp_path / "other")
    script = f"""
models = [load() for _ in range(3)]
os.closerange(3, 100)
others = [baton.runtime.load({str(tmp_path / "other")!r}) for _ in range(3)]
print(*(each.run(inputs)["y"].mean() for each in others))
"""
    assert numbers_from(script, artifact) == [-1] * 3


@pytest.mark.full
@pytest.mark.parametrize(
    "model", [layer("n"), without_input_shapes(layer())], ids=["open", "fixed"]
)
def test_a_child_runs_a_new_shape(tmp_path, model):
    script = """
model = baton.compile(sys.argv[1], threads=2)
wanted = model.run(inputs)["y"]
if not os.fork():
    signal.alarm(120)
    found = model.run({"x": inputs["x"][:5]})["y"]
    os._exit(0 if numpy.allclose(found, wanted[:5], 0, 1e-4) else 1)
print(os.wait()[1])
"""
    onnx.save(model, path := tmp_path / "model.onnx")
    assert numbers_from(script, path) == [0]


def test_a_run_releases_the_gil(artifact):
    """Threads are never made to switch, so the watcher sees the runner only where it lets go."""
    script = """
import linecache
model, runner, deadline = load(1), threading.get_ident(), time.monotonic() + 30
def watch():
    while time.monotonic() < deadline:
        frame = sys._current_frames()[runner]
        if "self._run(" in linecache.getline(frame.f_code.co_filename, frame.f_lineno):
            return 1
        time.sleep(0.001)
    return 0
sys.setswitchinterval(1000)
seen = ThreadPoolExecutor().submit(watch)
while not seen.done() and time.monotonic() < deadline:
    model.run(inputs)
print(seen.result())
"""
    assert numbers_from(script, artifact) == [1]


@pytest.fixture(scope="module")
def allocating(tmp_path_factory):
    """Has a check that may fail, an output of unforeseen size, and one that is its input."""
    graph = """g (float[300, 64] x, int64[1] row) => (int64[2, n] places, float[300, 64] x) {
        taken = Gather(x, row) places = NonZero(taken) }"""
    baton.compile(parse(graph)).save(path := tmp_path_factory.mktemp("allocating") / "model.baton")
    return path


def test_results_outlast_later_runs_their_inputs_and_their_model(allocating):
    model, x = load(allocating), np.eye(300, 64, dtype="f4")
    results = [model.run({"x": x, "row": [row]}) for row in range(3)]
    x[...] = 7
    model.run({"x": x, "row": [0]})
    del model
    for row, result in enumerate(results):
        assert result["places"].tolist() == [[0], [row]]
        assert (result["x"] == np.eye(300, 64)).all()


@pytest.mark.parametrize(
    ("loads", "runs"), [(100, 3000), pytest.param(1000, 100_000, marks=pytest.mark.full)]
)
def test_nothing_leaks(allocating, loads, runs):
    script = f"""
def usage():
    time.sleep(0.05)
    with open("/proc/self/statm") as status, open("/proc/self/maps") as maps:
        pages = int(status.read().split()[1])
        return numpy.array([count("fd"), count("task"), len(list(maps)), pages])
def use(model):
    model.run(inputs | {{"row": [0]}})
    with contextlib.suppress(baton.InputError):
        model.run(inputs | {{"row": [300]}})
        sys.exit("the check did not fail")
for _ in range(10):
    use(load())
use(model := load())
before = usage()
for _ in range({loads}):
    use(load())
for _ in range({runs}):
    use(model)
print(*usage() - before)
"""
    descriptors, threads, mappings, pages = numbers_from(script, allocating)
    assert (descriptors, threads) == (0, 0)
    assert mappings < 10 and pages < 200
