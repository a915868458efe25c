"""A model under load. What counts threads or forks has a process to itself."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from baton.runtime import load, machine
from support.programs import assert_close, random
from support.small_models import layer_result, output_of, start_python

PRELUDE = """
import os, signal, sys, time, numpy, baton.runtime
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


@pytest.mark.parametrize(
    ("loads", "runs"), [(100, 1000), pytest.param(1000, 100_000, marks=pytest.mark.full)]
)
def test_nothing_leaks(artifact, loads, runs):
    script = f"""
def usage():
    with open("/proc/self/statm") as status, open("/proc/self/maps") as maps:
        return numpy.array([count("fd"), len(list(maps)), int(status.read().split()[1])])
for _ in range(10):
    load().run(inputs)
(model := load(1)).run(inputs)
before = usage()
for _ in range({loads}):
    load().run(inputs)
for _ in range({runs}):
    model.run(inputs)
print(*usage() - before)
"""
    descriptors, mappings, pages = numbers_from(script, artifact)
    assert descriptors == 0 and mappings < 10 and pages < 500


@pytest.mark.parametrize(
    ("files", "quotas"),
    [
        ({"cpu.max": "150000 100000\n"}, {2}),
        ({"cpu.max": "max 100000\n"}, set()),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, {1}),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, set()),
    ],
)
def test_a_containers_quota(tmp_path, files, quotas):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert set(machine._quotas(tmp_path)) == quotas


@pytest.mark.parametrize(("quotas", "threads"), [([], 4), ([3, 2], 2), ([9], 4)])
def test_the_default_number_of_threads(monkeypatch, quotas, threads):
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: {0, 2, 4, 6})
    monkeypatch.setattr(machine, "_quotas", lambda: quotas)
    assert machine.thread_count(None) == threads
