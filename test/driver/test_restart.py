"""A second start on an unchanged file needs no compiler, and any change is seen."""

import mmap
import os
import time

import numpy as np
import onnx
import pytest

import baton
from baton.driver import api, cache, restart, sources, surroundings
from baton.errors import InputError, ModelError
from baton.frontend.onnx import OnnxModel
from baton.runtime import InferenceSession, SessionOptions, load
from baton.support import held_file
from support.open_programs import pair
from support.programs import assert_close, random
from support.small_models import WEIGHT, layer, layer_result, output_of, start_python

X = random(3, 64)
TICK_SECONDS = 0.02


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(api, "CONTEXT_READERS", [])
    monkeypatch.setattr(held_file, "_SETTLED_NANOSECONDS", TICK_SECONDS * 1e9)
    (tmp_path / "probe").touch()
    time.sleep(TICK_SECONDS)
    if not held_file.HeldFile(tmp_path / "probe").lasting_mark():
        pytest.skip("this file system does not date every change")


@pytest.fixture
def readings(monkeypatch):
    """Grows by one for each start that reads the model."""
    calls, read = [], sources.open_source
    monkeypatch.setattr(sources, "open_source", lambda path: calls.append(1) or read(path))
    return calls


def save(model, path="m.onnx"):
    onnx.save(model, path, save_as_external_data=True, location="data")


def start(path="m.onnx", **options):
    time.sleep(TICK_SECONDS)
    return baton.compile(path, **options)


def assert_computes(expected, path="m.onnx"):
    for _ in range(2):
        assert_close(start(path).run({"x": X})["y"], expected)


def overwrite(name, old, new):
    """In place, with the size and the modification time as they were."""
    before = os.stat(name)
    with open(name, "r+b") as file:
        content = file.read().replace(old, new)
        file.seek(0)
        file.write(content)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_restart_loads_neither_mlir_nor_onnx():
    save(layer("n"))
    script = """
import sys, numpy, baton, baton.support.held_file
baton.support.held_file._SETTLED_NANOSECONDS = 0
total = baton.compile("m.onnx").run({"x": numpy.ones((2, 64), "f4")})["y"].sum()
print(total, "mlir" in sys.modules, "onnx" in sys.modules)
"""
    first, second = (output_of(start_python(script)).split() for _ in range(2))
    assert first[1:] == ["True", "True"] and second == [first[0], "False", "False"]
    assert_close(np.float32(first[0]), layer_result(np.ones((2, 64), "f4")).sum())


def test_edits_that_keep_the_size_and_the_date(readings):
    save(layer())
    assert_computes(layer_result(X))
    overwrite("data", WEIGHT.tobytes(), (-WEIGHT).tobytes())
    assert_computes(layer_result(X, -WEIGHT))
    overwrite("m.onnx", b"Relu", b"Sign")
    assert_computes(np.sign(X @ -WEIGHT))
    assert len(readings) == 3


def test_edits_through_a_memory_map():
    save(layer())
    with open("data", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        for weight in (-WEIGHT, 2 * WEIGHT):
            memory[:] = weight.tobytes()
            assert_computes(layer_result(X, weight))


def test_folders_that_change_places():
    for folder, weight in ("a", WEIGHT), ("b", -WEIGHT):
        os.mkdir(folder)
        save(layer(weight=weight), f"{folder}/m.onnx")
    os.symlink("a", "current")
    assert_computes(layer_result(X), "current/m.onnx")
    os.rename("a", "old")
    os.rename("b", "a")
    os.remove("current")
    os.symlink("old", "current")
    assert_computes(layer_result(X, -WEIGHT), "a/m.onnx")


def test_a_file_that_was_just_written_is_read_each_time(monkeypatch, readings):
    monkeypatch.setattr(held_file, "_SETTLED_NANOSECONDS", 3600e9)
    save(layer())
    assert_computes(layer_result(X))
    assert len(readings) == 2


def test_other_options_another_baton_and_another_processor(tmp_path, monkeypatch, readings):
    (source := tmp_path / "pass.py").write_text("one")
    monkeypatch.setattr(surroundings, "_statuses", lambda: {str(source): source.stat()})
    monkeypatch.setattr(restart, "installation_stamp", surroundings.installation_stamp.__wrapped__)
    save(layer())
    for count, (change, options) in enumerate(
        [
            (lambda: None, {}),
            (lambda: None, {"strict_math": True}),
            (lambda: None, {"shapes": {"x": (3, 64)}}),
            (lambda: overwrite(source, b"one", b"two"), {}),
            (lambda: monkeypatch.setattr(surroundings, "host_features", frozenset), {}),
        ],
        start=1,
    ):
        change()
        for _ in range(2):
            start(**options)
            assert len(readings) == count


def test_a_session_describes_the_model_without_reading_it(monkeypatch):
    model = layer("n")
    onnx.helper.set_model_props(model, {"key": "value"})
    save(model)
    time.sleep(TICK_SECONDS)
    first, fixing = InferenceSession("m.onnx"), SessionOptions()
    fixing.add_free_dimension_override_by_name("n", 3)
    assert InferenceSession("m.onnx", fixing).get_outputs()[0].shape == [3, 160]

    monkeypatch.setattr(OnnxModel, "load", None)
    second = InferenceSession("m.onnx")
    assert second.get_modelmeta().custom_metadata_map == {"key": "value"}
    assert (second.get_inputs(), second.get_outputs()) == (first.get_inputs(), first.get_outputs())
    assert_close(second.run(None, {"x": X})[0], layer_result(X))


def test_damaged_entries_are_made_again(tmp_path, readings):
    save(layer())
    start()
    entries = list(tmp_path.glob("cache/models/*"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-1])
        assert_computes(layer_result(X))
    assert len(readings) == 1 + len(entries)


def test_a_restarted_model_compiles_later_from_the_file_that_it_started_with(readings):
    onnx.save(pair(), "m.onnx")
    first, moved, edited = (start() for _ in range(3))
    assert len(readings) == 1
    assert (moved.inputs, moved.outputs) == (first.inputs, first.outputs)

    os.rename("m.onnx", "elsewhere")
    feed = {"x": random(5), "y": random(1)}
    assert_close(moved.run(feed)["z"], feed["x"] + feed["y"])
    with pytest.raises(InputError, match="'sum'"):
        moved.run({"x": random(5), "y": random(2)})
    moved.save("m.baton")
    assert_close(load("m.baton").run(feed)["z"], feed["x"] + feed["y"])

    overwrite("elsewhere", b"Add", b"Sub")
    with pytest.raises(ModelError, match="has changed since the model was loaded"):
        edited.run(feed)
