"""The caches only ever save time, and the same inputs give the same artifact."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

import baton
from baton.driver import cache, objects, plans, stamps
from baton.errors import ModelError
from baton.ir.target import HOST
from support.programs import assert_close, random
from support.small_models import (
    WEIGHT,
    layer,
    layer_result,
    output_of,
    save_layer,
    start_python,
    without_input_shapes,
)

X = random(3, 64)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(plans, "_WORTH_KEEPING_SECONDS", 0)
    return tmp_path / "cache"


@pytest.fixture
def builds(monkeypatch):
    """Grows by one for each plan that is compiled, and not read from the cache."""
    calls, build = [], plans.build_plan
    monkeypatch.setattr(plans, "build_plan", lambda *given: calls.append(1) or build(*given))
    return calls


def run(path, **options):
    return baton.compile(path, **options).run({"x": X})["y"]


def flip_last_byte(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def test_a_plan_is_kept_until_it_is_damaged_or_the_options_change(tmp_path, folder, builds):
    path = save_layer(tmp_path / "layer.onnx")
    for name in ("cold", "warm"):
        baton.compile(path).save(tmp_path / name)
    assert len(builds) == 1
    assert (tmp_path / "cold").read_bytes() == (tmp_path / "warm").read_bytes()

    for entry in folder.glob("*/*"):
        flip_last_byte(entry)
    for _ in range(2):
        assert_close(run(path), layer_result(X))
    assert len(builds) == 2

    run(path, strict_math=True)
    assert len(builds) == 3


def test_an_edit_of_the_graph_or_of_external_data_is_seen(tmp_path):
    path, data = tmp_path / "layer.onnx", tmp_path / "weights"
    onnx.save(layer(), path, save_as_external_data=True, location=data.name)
    assert_close(run(path), layer_result(X))

    def edit(file, content):
        before = file.stat()
        file.write_bytes(content)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    edit(data, (-WEIGHT).tobytes())
    assert_close(run(path), layer_result(X, -WEIGHT))
    edit(path, path.read_bytes().replace(b"Relu", b"Sign"))
    assert_close(run(path), np.sign(X @ -WEIGHT))


def test_a_file_that_changes_after_it_is_hashed_is_refused(tmp_path):
    path, data = tmp_path / "layer.onnx", tmp_path / "weights"
    onnx.save(without_input_shapes(layer()), path, save_as_external_data=True, location=data.name)
    model, before = baton.compile(path), data.stat()
    data.write_bytes((-WEIGHT).tobytes())
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ModelError, match="weights has changed"):
        model.run({"x": X})
    data.write_bytes(WEIGHT.tobytes())
    assert_close(run(path), layer_result(X))


def test_a_plugin_of_the_same_size_and_date_has_its_own_entries(tmp_path, folder, monkeypatch):
    monkeypatch.setattr(stamps, "NATIVE_PATH", plugin := tmp_path / "plugin")
    monkeypatch.setattr(stamps, "plugin_stamp", stamps.plugin_stamp.__wrapped__)
    monkeypatch.setattr(objects, "plugin_stamp", stamps.plugin_stamp)
    found = set()
    for content in (b"one", b"two", b"one"):
        plugin.write_bytes(content)
        os.utime(plugin, (0, 0))
        objects.generate_code(HOST, "define void @f() { ret void }")
        found.add(stamps.compiler_stamp.__wrapped__())
    assert len(list(folder.glob("kernels/*"))) == len(found) == 2


def open_to_others(folder):
    return {path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077}


def test_only_the_owner_can_read_entries_even_those_that_were_open(tmp_path, folder):
    path, mask = save_layer(tmp_path / "layer.onnx"), os.umask(0)
    try:
        baton.compile(path)
    finally:
        os.umask(mask)
    assert list(folder.glob("models/*")) and not open_to_others(folder)

    (own := folder / "models/resnet.onnx").touch()
    for each in (folder, *folder.rglob("*")):
        each.chmod(0o755)
    assert_close(run(path), layer_result(X))
    assert open_to_others(folder) == {folder, own.parent, own}


def test_a_folder_that_cannot_be_written(tmp_path, folder):
    folder.write_text("a file is in the way")
    assert_close(run(save_layer(tmp_path / "layer.onnx")), layer_result(X))


def test_a_user_without_a_home(monkeypatch):
    def no_home():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv(cache.VARIABLE)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(Path, "home", no_home)
    assert cache.cached_bytes(cache.cache_path("kernels", "key"), lambda: b"code") == b"code"


def test_an_entry_is_made_once():
    path = cache.cache_path("kernels", "key")
    assert cache.cached_bytes(path, lambda: b"first") == b"first"
    assert cache.cached_bytes(path, lambda: b"second") == b"first"
    path.write_bytes(b"")
    assert cache.cached_bytes(path, lambda: b"third") == b"third"


def test_trimming_drops_the_oldest_entries_and_nothing_else(folder, monkeypatch):
    monkeypatch.setitem(cache._MOST_BYTES, "models", 250)
    own_model = folder / "models/resnet.onnx"
    paths = [own_model, *(cache.cache_path("models", number) for number in range(4))]
    own_model.parent.mkdir(parents=True)
    for time, path in enumerate(paths):
        path.write_bytes(bytes(100))
        os.utime(path, (time, time))
    cache.trim(own_model.parent)
    assert [path.exists() for path in paths] == [True, False, False, True, True]


@pytest.mark.full
def test_processes_that_share_a_cold_cache_write_the_same_bytes(tmp_path, folder):
    script = """
import sys, baton
from support.kernels import combine
from support.templates import CONVOLUTIONS, STRIPS
programs = {"stem": CONVOLUTIONS["stem"], "norm": STRIPS["layer norm"]}
baton.compile(combine(programs)[0]).save(sys.argv[1])
"""
    tests = str(Path(__file__).parents[1])
    outputs = [tmp_path / f"{seed}.baton" for seed in (1, 2)]
    processes = [
        start_python(script, path, PYTHONHASHSEED=path.stem, PYTHONPATH=tests) for path in outputs
    ]
    for process in processes:
        output_of(process)
    assert outputs[0].read_bytes() == outputs[1].read_bytes()
    assert list(folder.glob("kernels/*")) and not list(folder.rglob("*.partial"))
