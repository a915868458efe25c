"""An initializer that is also an input is a constant until a run replaces it."""

import numpy as np
import onnx
import onnxruntime
import pytest

import baton
from baton import onnx_backend
from baton.cli.main import main
from baton.contrib.graph_executor import GraphModule
from baton.driver import plans, specializing
from baton.errors import InputError
from baton.runtime import InferenceSession, SessionOptions, load, load_module
from support.onnx_models import parse

X, W, V = np.float32([5, 6]), np.float32([3, 4]), np.float32([100, 200])


def affine(extent="2"):
    """`y = x * w + v`, where `w` is 2 and `v` is 10 by default."""
    return parse(f"""g (float[2] w, float[{extent}] x, float[2] v) => (float[2] y)
        <float[2] w = {{2, 2}}, float[2] v = {{10, 10}}> {{ p = Mul(x, w) y = Add(p, v) }}""")


def result(model, **inputs):
    return model.run({"x": X, **inputs})["y"].tolist()


@pytest.mark.parametrize("extent", ["2", "n"])
def test_each_set_of_fed_defaults_compiles_once_and_is_saved(extent, tmp_path, monkeypatch):
    monkeypatch.setattr(plans, "_WORTH_KEEPING_SECONDS", 0)
    monkeypatch.setattr(specializing, "MOST_PLANS", 1)
    onnx.save(affine(extent), tmp_path / "m.onnx")
    model = baton.compile(tmp_path / "m.onnx")
    assert (list(model.inputs), list(model.optional_inputs)) == (["x"], ["w", "v"])

    def check(model):
        assert result(model) == [20, 22]
        assert result(model, w=W) == [25, 34]
        assert result(model, w=-W) == [-5, -14]
        assert result(model, v=V) == [110, 212]
        assert result(model) == [20, 22]

    check(model)
    model.save(tmp_path / "m.baton")
    check(saved := load(tmp_path / "m.baton"))
    assert len(saved._plans) == 3 and list(saved.optional_inputs) == ["w", "v"]
    assert result(model, v=V, w=W) == [115, 224]
    with pytest.raises(InputError, match="not compiled for x=2 w=2 v=2"):
        result(saved, v=V, w=W)


def test_an_artifact_refuses_a_default_that_it_has_compiled_in(tmp_path):
    baton.compile(affine()).save(path := tmp_path / "m.baton")
    assert result(load(path)) == [20, 22]
    with pytest.raises(InputError, match="default of 'w' compiled in"):
        result(load(path), w=W)
    with pytest.raises(InputError, match="default of 'w' compiled in"):
        GraphModule(load_module(path)["default"](baton.cpu())).run(x=X, w=W)


def test_given_shapes_still_bind():
    model = baton.compile(affine("n"), shapes=[{"x": (2,)}, {"x": (1,)}])
    assert result(model, x=X[:1], w=W) == [25, 30]
    with pytest.raises(InputError, match="not compiled for x=3"):
        result(model, x=np.ones(3, np.float32), w=W)


def test_a_default_that_decides_a_shape():
    graph = """g (float[2] x, int64[2] s) => (float[a, b] y) <int64[2] s = {1, 2}>
        { y = Reshape(x, s) }"""
    model = baton.compile(parse(graph))
    assert result(model) == [[5, 6]]
    assert result(model, s=np.array([2, 1])) == [[5], [6]]
    assert result(model, s=np.array([1, -1])) == [[5, 6]]


def test_before_ir_version_4_an_initializer_is_only_a_constant():
    (model := affine()).ir_version = 3
    with pytest.raises(InputError, match="no input 'w'"):
        result(baton.compile(model), w=W)


def test_an_inference_session():
    def script(ort):
        session = ort(affine().SerializeToString())
        sides = session.get_inputs(), session.get_overridable_initializers()
        described = [[(x.name, x.type, x.shape) for x in side] for side in sides]
        return described, session.run(None, {"x": X, "w": W})[0].tolist()

    assert script(InferenceSession) == script(onnxruntime.InferenceSession)


def test_a_session_whose_options_fix_the_open_axis(tmp_path, monkeypatch):
    monkeypatch.setattr(plans, "_WORTH_KEEPING_SECONDS", 0)
    onnx.save(affine("n"), path := tmp_path / "m.onnx")
    for source, extent, wanted in (
        (path, 1, [25, 30]),
        (path, 2, [25, 34]),
        (path.read_bytes(), 2, [25, 34]),
    ):
        (options := SessionOptions()).add_free_dimension_override_by_name("n", extent)
        session = InferenceSession(source, options)
        assert session.run(None, {"x": X[:extent], "w": W})[0].tolist() == wanted


def test_the_backend_interface():
    model = onnx_backend.prepare(affine())
    assert model.run([X]).y.tolist() == [20, 22]
    assert model.run([W, X]).y.tolist() == [25, 34]
    assert model.run([W, X, V]).y.tolist() == [115, 224]
    assert model.run({"x": X, "v": V}).y.tolist() == [110, 212]
    with pytest.raises(InputError, match="1 inputs and 2 with a default, not 4"):
        model.run([X] * 4)


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    onnx.save(affine(), "m.onnx")
    np.savez("in.npz", x=X, w=W)
    assert main(["run", "m.onnx", "--inputs", "in.npz", "-o", "y.npy"]) == 0
    assert np.load("y.npy").tolist() == [25, 34]
    assert main(["check", "m.onnx", "--inputs", "in.npz"]) == 0
    assert main(["compile", "m.onnx"]) == 0
    assert main(["run", "m.baton", "--inputs", "in.npz"]) == 1
    assert "default of 'w' compiled in" in capsys.readouterr().err
