"""Each command on a model with open axes, and on its artifact."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from baton.cli import main
from baton.ir.dialect import ops
from baton.passes import register_pass
from baton.runtime import load
from baton.tools.check import checking
from support.onnx_models import parse
from support.open_programs import pair, unranked
from support.programs import assert_close, random
from support.small_models import layer_result, save_layer

X = random(7, 64)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("open")
    model = save_layer(folder / "layer.onnx", "n")
    assert main(["compile", str(model), "--hint", "x=9x64"]) == 0
    onnx.save(pair(), folder / "pair.onnx")
    onnx.save(unranked(), folder / "unranked.onnx")
    np.savez(folder / "in.npz", x=X)
    np.savez(folder / "unequal.npz", x=X[0], y=X[0, :1])
    return folder


@pytest.fixture
def baton(files, monkeypatch, capfd):
    def run(command, status=0):
        assert main(command.split()) == status
        return capfd.readouterr()

    monkeypatch.chdir(files)
    return run


@pytest.mark.parametrize("model", ["layer.onnx", "layer.baton"])
def test_run_bench_and_profile(baton, model):
    baton(f"run {model} --inputs in.npz -o out.npz")
    assert_close(np.load("out.npz")["y"], layer_result(X))
    for flags in ("", "--hint x=3x64", "--shape x=3x64", "--inputs in.npz"):
        assert json.loads(baton(f"bench {model} --runs 1 --json {flags}").out)["runs"] == 1
    assert "product" in baton(f"profile {model} --runs 1 --threads 1").out


def test_an_artifact_keeps_its_hints(files):
    assert load(files / "layer.baton")._typical_shapes() == {"x": [9, 64]}


@pytest.mark.parametrize(("flags", "rows"), [("--hint x=5x64", 5), ("--inputs in.npz", 7)])
def test_check_runs_the_open_plan(baton, monkeypatch, flags, rows):
    def run_guarded(plan, inputs, threads, real=checking.run_guarded):
        seen.append((plan.is_open, len(inputs["x"])))
        return real(plan, inputs, threads)

    seen = []
    monkeypatch.setattr(checking, "run_guarded", run_guarded)
    assert "Every stage agrees" in baton(f"check layer.onnx {flags}").out
    assert seen == [(True, rows)]


def test_check_fixes_the_axes_for_inputs_that_fail_a_guard(baton):
    out, err = baton("check pair.onnx --inputs unequal.npz")
    assert "Every stage agrees" in out and "the axes are fixed, since" in err


def test_check_shrinks_a_fault_to_a_case_that_keeps_its_open_axes(baton):
    text = """g (float[n, 64] x) => (y) {
        twice = Concat<axis = 0>(x, x)
        flat = Flatten<axis = 0>(twice)
        e = Exp(flat)
        [faulty] r = Erf(e)
        y = Softmax(r)
    }"""
    onnx.save(parse(text), "faulty.onnx")
    status = baton("check faulty.onnx --inputs in.npz --passes erf-to-sign -o cut.mlir", status=1)
    assert "Shrunk to 1 op: erf" in status.out and "relay.sizes" in Path("cut.mlir").read_text()
    assert "Every stage agrees" in baton("check cut.mlir --inputs cut.npz").out


@register_pass("erf-to-sign")
def erf_to_sign(rewriter):
    for node in rewriter.nodes("erf"):
        with rewriter.at(node):
            rewriter.replace(node, ops.sign(node.operands[0]))


@pytest.mark.full
def test_viz(baton):
    assert "?" in baton("viz layer.onnx --profile --threads 1").out


@pytest.mark.parametrize(("flags", "rows"), [("", "n"), ("--shape x=7x64", 7)])
def test_an_imported_model_keeps_its_open_axes(baton, flags, rows):
    baton("import layer.onnx -o layer.mlir")
    baton(f"compile layer.mlir -o imported.baton {flags}")
    model = load("imported.baton")
    assert model.inputs["x"].shape == (rows, 64)
    assert_close(model.run({"x": X})["y"], layer_result(X))


def test_an_imported_model_can_have_only_some_axes_fixed(baton):
    onnx.save(parse("g (float[a] x, float[b] y) => (z) { z = Concat<axis = 0>(x, y) }"), "j.onnx")
    baton("import j.onnx -o j.mlir")
    baton("compile j.mlir --shape x=2")
    model = load("j.baton")
    assert [info.shape for info in model.inputs.values()] == [(2,), ("b",)]
    assert model.run({"x": np.float32([1, 2]), "y": np.float32([3])})["z"].tolist() == [1, 2, 3]


def test_a_quantized_model_keeps_its_open_axes(baton):
    baton("quantize layer.onnx --calibration in.npz -o int8.baton --no-report")
    model = load("int8.baton")
    assert model.inputs["x"].shape == ("n", 64)
    wanted = layer_result(X)
    assert np.linalg.norm(model.run({"x": X})["y"] - wanted) < 0.05 * np.linalg.norm(wanted)


@pytest.mark.full
def test_tune_times_the_open_kernel_at_its_hint(baton):
    out = baton("tune layer.onnx --hint x=24x64 --log log --budget 3 --threads 1").out
    assert re.match(r"[1-9]\d* trials \(0 failed\)", out), out
    assert "1 of 1 tunable" in baton("compile layer.onnx --hint x=24x64 --tuning-log log -o t").out


@pytest.mark.parametrize(
    ("command", "obstacle"),
    [
        ("compile unranked.onnx", "unknown rank"),
        ("compile unranked.onnx -o libx.so", "unknown rank"),
        ("import unranked.onnx", "unknown rank"),
        ("check unranked.onnx", "unknown rank"),
        ("compile layer.onnx --target cuda -o gpu.baton", "a GPU"),
    ],
)
def test_what_cannot_stay_open_asks_for_a_shape(baton, command, obstacle):
    message = baton(command, status=1).err
    assert obstacle in message and "--shape x=" in message
