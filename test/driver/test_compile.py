"""`baton.compile`: shapes, sources and errors."""

import numpy as np
import pytest

import baton
from baton.driver import specializing
from baton.errors import InputError, ModelError, OptionError, UnsupportedError
from baton.ir.dialect import ops
from baton.ir.interpreter import interpret
from baton.ir.module import parse_module
from baton.passes import run_pipeline
from support.onnx_models import parse
from support.programs import assert_close, assert_same_outputs, random, trace
from support.small_models import WEIGHT, layer, layer_result, without_input_shapes


def assert_runs(model, rows):
    x = random(rows, 64)
    assert_close(model.run({"x": x})["y"], layer_result(x))


def test_several_shapes_share_their_weights(tmp_path):
    shapes = [{"x": (rows, 64)} for rows in (2, 5)]
    baton.compile(layer("n"), shapes=shapes, target="llvm -mcpu=x86-64").save(tmp_path / "two")
    model = baton.runtime.load(tmp_path / "two")
    first, second = model._plans
    assert first.weights == second.weights
    assert sum(weight.size for weight in first.weights) == WEIGHT.nbytes
    assert model.inputs["x"].shape == (None, 64)
    assert_runs(model, 2)
    assert_runs(model, 5)
    with pytest.raises(InputError, match="not compiled for x=3x64, but for x=2x64 or x=5x64"):
        assert_runs(model, 3)


def test_a_model_with_a_plan_for_each_shape_keeps_the_latest_and_saves_all(monkeypatch, tmp_path):
    monkeypatch.setattr(specializing, "MOST_PLANS", 2)
    model = baton.compile(without_input_shapes(layer()))
    with pytest.raises(InputError, match="--shape x="):
        model.save(tmp_path / "none")
    for rows in (1, 2, 1, 0):
        assert_runs(model, rows)
    assert [plan.inputs[0].shape[0] for plan in model._plans] == [0, 1]
    assert len(model._runners) == 2
    model.save(tmp_path / "all")
    assert len(model._plans) == 2
    for rows in (0, 1, 2):
        assert_runs(baton.runtime.load(tmp_path / "all"), rows)


def test_an_edit_of_the_proto_after_compiling_has_no_effect():
    model = baton.compile(proto := without_input_shapes(layer()))
    proto.graph.initializer[0].raw_data = (-WEIGHT).tobytes()
    assert_runs(model, 2)


RESHAPING = "g (float[n] x, int64[2] shape) => (float[a, b] y) { y = Reshape(x, shape) }"


def test_an_input_that_decides_a_shape(monkeypatch, tmp_path):
    monkeypatch.setattr(specializing, "MOST_PLANS", 1)
    model, x = baton.compile(parse(RESHAPING)), random(6)
    for shape in ((2, 3), (3, 2)):
        assert_close(model.run({"x": x, "shape": np.array(shape)})["y"], x.reshape(shape))
    model.save(tmp_path / "model")
    first = baton.runtime.load(tmp_path / "model").run({"x": x, "shape": np.array([2, 3])})
    assert_close(first["y"], x.reshape(2, 3))
    with pytest.raises(InputError, match="compiled for other values of 'shape'"):
        baton.runtime.load(tmp_path / "model").run({"x": x, "shape": np.array([6, 1])})


@pytest.mark.parametrize("shapes", [None, {"x": (6,)}], ids=str)
def test_saving_before_a_run_names_the_input_that_decides_a_shape(tmp_path, shapes):
    with pytest.raises(InputError, match="the value of 'shape' decides a shape"):
        baton.compile(parse(RESHAPING), shapes=shapes).save(tmp_path / "model")


@pytest.mark.parametrize("model", [layer("n"), parse(RESHAPING)], ids=["layer", "reshaping"])
@pytest.mark.parametrize("shapes", [{"z": (1, 64)}, {"x": (1, 2, 3)}], ids=str)
def test_shapes_that_do_not_fit(model, shapes):
    with pytest.raises(InputError, match=repr(*shapes)):
        baton.compile(model, shapes=shapes)


OPEN = """
func.func private @baton_run(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = relay.negative %x : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
func.func @malloc(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = func.call @baton_run(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = relay.add %0, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}"""


def test_a_module_with_open_axes_and_awkward_names():
    model, x, y = baton.compile(parse_module(OPEN)), random(5), random(5, seed=1)
    assert_close(model.run({"input0": x, "input1": y})["output0"], y - x)
    with pytest.raises(InputError, match="line 8, column 8: shapes do not broadcast"):
        model.run({"input0": x, "input1": y[:3]})
    with pytest.raises(InputError, match="-5"):
        baton.compile(parse_module(OPEN), shapes={"input0": (-5,), "input1": (1,)})


def test_an_entry_beside_a_function_with_the_name_that_it_gets():
    module, x = parse_module(OPEN.replace("?", "5")), random(5)
    assert_close(baton.compile(module).run({"input0": x, "input1": 3 * x})["output0"], 2 * x)


ODD_GROUPS = """
!t = tensor<4x4xf32>
func.func @main(%x: !t) -> !t {
  %0 = relay.fused %x : (!t) -> !t {
  ^bb0(%a: !t):
    relay.yield %a : !t
  }
  %1 = relay.nn.dense %0, %x : (!t, !t) -> !t
  %2 = relay.fused %1 : (!t) -> !t {
  ^bb0(%a: !t):
    relay.yield %a : !t
  }
  return %2 : !t
}"""


def test_groups_with_nothing_in_them():
    x = random(4, 4)
    assert_close(baton.compile(parse_module(ODD_GROUPS)).run({"input0": x})["output0"], x @ x.T)


def main(body, argument="!t"):
    """`body` gives %y from %x."""
    return f"""
    !t = tensor<2x2xf32>
    func.func private @elsewhere(!t) -> !t
    func.func @main(%x: {argument}) -> !t {{
      {body}
      return %y : !t
    }}"""


EXP, ZEROS = "%y = relay.exp %x : (!t) -> !t", "%y = relay.constant dense<0.0> : !t"
REFUSED = {
    "expected a function @main": "",
    r"but found tensor<\*xf32>": main(ZEROS, "tensor<*xf32>"),
    "relay.name must be a string": main(EXP, "!t {relay.name = [1]}"),
    "does not fit int8": 'func.func @main(%x: tensor<2xi8> {relay.dtype = "uint64"}) { return }',
    "@elsewhere": main("%y = func.call @elsewhere(%x) : (!t) -> !t"),
    "^@main is recursive": main(f"%z = func.call @main(%x) : (!t) -> !t {EXP.replace('%x', '%z')}"),
    "but found vector<2xf32>": main(ZEROS, "vector<2xf32>"),
    "must be dense": main("%y = arith.constant sparse<[[0, 0]], [1.0]> : !t"),
    "the top module": "module { module { func.func @main() { return } } }",
}


@pytest.mark.parametrize("message", REFUSED)
def test_modules_that_cannot_be_compiled(message):
    with pytest.raises((ModelError, UnsupportedError), match=message):
        baton.compile(parse_module(REFUSED[message]))


@pytest.mark.parametrize(
    "pipeline",
    [
        "relay-to-linalg,linalg-fuse-elementwise-ops,cse",
        "relay-fuse,relay-to-linalg,relay-outline-kernels",
        "relay-fuse,relay-to-linalg,canonicalize",
        "relay-fuse,relay-to-linalg,relay-kernels-to-scf",
        "relay-fuse,relay-to-linalg,relay-outline-kernels,relay-kernels-to-scf",
    ],
)
def test_a_module_that_is_partly_lowered(pipeline):
    module, inputs = trace(lambda x: ops.nn.softmax(ops.abs(ops.nn.dense(x, x))), random(5, 3))
    expected = interpret(module, inputs)
    run_pipeline(module, pipeline)
    assert_same_outputs(baton.compile(module).run(inputs), expected)


@pytest.mark.parametrize("last", ["canonicalize", "relay-kernels-to-scf"])
@pytest.mark.parametrize("shape", [(7,), (3, 7)])
def test_a_procedure_that_other_passes_have_changed(last, shape):
    module, inputs = trace(lambda x: ops.cumsum(x, axis=-1), random(*shape))
    expected = interpret(module, inputs)
    run_pipeline(module, f"relay-to-linalg,{last}")
    assert_same_outputs(baton.compile(module).run(inputs), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opt_level": 4}, "from 0 to 3"),
        ({"opt_level": "3"}, "from 0 to 3, not '3'"),
        ({"threads": 0}, "threads must be from 1"),
        ({"target": "llvm -mcpu=z80"}, "z80"),
        ({"shapes": (1, 64)}, "shapes must be like"),
    ],
)
def test_wrong_options_are_refused_before_the_model_is_read(options, message):
    with pytest.raises(OptionError, match=message):
        baton.compile("missing.onnx", **options)


def test_an_error_does_not_list_the_key_of_random_ops_among_the_inputs():
    model = parse("g (float[n] x) => (y) { y = RandomUniformLike(x) }")
    with pytest.raises(InputError, match=r"no input 'z'; it has 'x'$"):
        baton.compile(model, shapes={"z": (3,)})
