"""`baton check` finds a planted fault, names it, and leaves a small case of it."""

import os
import re
import shlex
import signal
from pathlib import Path

import numpy as np
import onnx
import pytest

from baton import relay
from baton.cli import main
from baton.frontend.mlir_files import read_module
from baton.ir.comparison import compare, relative_error
from baton.ir.dialect import build_if, ops
from baton.ir.module import write_module
from baton.passes import register_pass
from baton.relay.testing import resnet
from baton.runtime.cpu import Session
from baton.tools.check.cases import Case
from support import faults
from support.onnx_models import parse
from support.programs import random, trace


@pytest.fixture
def baton(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(list(map(str, words)))
        return status, "".join(capsys.readouterr())

    return run


def save_resnet(path, **sizes):
    """As in a trained network, some of the norms' scales are negative."""
    module, parameters = resnet.get_workload(num_classes=10, **sizes)
    for name in (name for name in parameters if name.endswith("gamma")):
        parameters[name] = random(*parameters[name].shape) / 2
    module["main"] = relay.build_module.bind_params_by_name(module["main"], parameters)
    write_module(module.to_mlir(), path)
    return path


@pytest.fixture(
    scope="module",
    params=[(14, 20), pytest.param((18, 224), marks=pytest.mark.full)],
    ids=["resnet14", "resnet18"],
)
def network(request, tmp_path_factory):
    layers, size = request.param
    path = tmp_path_factory.mktemp("resnet") / "resnet.mlirbc"
    return save_resnet(path, num_layers=layers, image_shape=(3, size, size))


@pytest.mark.parametrize(
    ("plant", "culprit"),
    [
        (faults.let_any_scale_cross_a_relu, "the pass relay-forward-fold-scale-axis\n"),
        pytest.param(
            faults.drop_the_last_term_of_winograd,
            r"the kernel kernel_\w+ \(.*winograd",
            marks=pytest.mark.full,
        ),
    ],
)
def test_a_planted_fault_is_named_and_shrunk(baton, network, plant, culprit):
    with pytest.MonkeyPatch.context() as patch:
        plant(patch)
        status, text = baton("check", network)
        assert status == 1 and re.search(f"At fault: {culprit}", text), text
        case = Case(read_module(Path("fault-1.mlir")), {})
        assert len(case.operators) <= 5 and "relay.nn.conv2d" in [x.name for x in case.operators]

        command = re.search("^  baton (.*)", text, re.M)[1]
        assert command in Path("fault-1.mlir").read_text()
        status, text = baton(*shlex.split(command))
        assert status == 1 and re.search(f"At fault: {culprit}", text), text
    status, text = baton(*shlex.split(command))
    assert status == 0 and "Every stage agrees" in text


@register_pass("test-tanh-becomes-sigmoid")
def _tanh_becomes_sigmoid(rewriter):
    for node in rewriter.nodes("tanh"):
        with rewriter.at(node):
            rewriter.replace(node, ops.sigmoid(*node.operands))


@register_pass("test-fails-on-exp")
def _fails_on_exp(rewriter):
    for _ in rewriter.nodes("exp"):
        raise KeyError("no rule")


@pytest.fixture
def model(tmp_path):
    proto = parse(
        """m (float[N, 6] x) => (float[N, 6] y) {
            a = Relu(x)  b = Exp(a)  c = Tanh(b)  d = Add(c, x)  y = Neg(d) }"""
    )
    for node in proto.graph.node:
        node.name = f"/the\n{node.op_type}"
    onnx.save(proto, tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", x=random(3, 6))
    return "m.onnx", "--inputs", "in.npz"


def test_a_sound_model_has_a_line_for_each_stage(baton, model):
    status, text = baton("check", *model)
    assert status == 0 and "from ONNX Runtime" in text
    assert re.search(r"^relay-cse +unchanged\n", text, re.M)
    errors = re.search(r"^compiled +(\S+) +(\S+)\n", text, re.M).groups()
    assert max(map(float, errors)) < 1e-6
    assert not list(Path().glob("fault*"))


@pytest.mark.parametrize(
    ("name", "node", "symptom"),
    [("test-tanh-becomes-sigmoid", "Tanh", "is off by"), ("test-fails-on-exp", "Exp", "no rule")],
)
def test_the_source_node_is_named(baton, model, name, node, symptom):
    status, text = baton("check", *model, "--passes", f"relay-cse,{name}", "-o", "case.mlir")
    assert status == 1 and symptom in text
    assert f"the pass {name}\nSource nodes: '/the\\n{node}'\nShrunk to 1 op" in text
    assert len(Case(read_module(Path("case.mlir")), {}).operators) == 1


@pytest.mark.parametrize(
    ("method", "flags"), [("to_open_module", []), ("to_module", ["--shape", "x=3x6"])]
)
def test_a_fault_of_the_importer_shows_against_onnx_runtime(
    baton, model, monkeypatch, method, flags
):
    from baton.frontend.onnx import OnnxModel
    from baton.passes import run_pipeline

    right = getattr(OnnxModel, method)

    def to_module(*arguments):
        run_pipeline(module := right(*arguments), "test-tanh-becomes-sigmoid")
        return module

    monkeypatch.setattr(OnnxModel, method, to_module)
    status, text = baton("check", *model, *flags)
    assert status == 1 and "the importer or ONNX Runtime is at fault" in text
    assert "first leaves ONNX Runtime at the Tanh node '/the\\nTanh', where the output 'c'" in text


def test_code_that_crashes_is_named_and_shrunk(baton, model, monkeypatch):
    monkeypatch.setattr(Session, "run", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    status, text = baton("check", *model)
    assert status == 1 and "At fault: the kernel" in text and "Shrunk to 1 op" in text
    assert "it fails: the process died" in text


def test_the_first_nan_is_traced(baton, tmp_path):
    proto = parse("m (float[9] x) => (float[9] y) { a = Neg(x)  b = Sqrt(a)  y = Exp(b) }")
    proto.graph.node[1].name = "root"
    onnx.save(proto, "m.onnx")
    status, text = baton("check", "m.onnx")
    assert status == 0
    assert "'y' has NaNs. The first are in the result of sqrt, at node 'root'." in text
    np.savez("in.npz", x=np.full(9, -np.inf, "float32"))
    text = baton("check", "m.onnx", "--inputs", "in.npz")[1]
    assert "'y' has infinities. The first are in the input 'x'." in text


def test_a_sound_model_that_magnifies_rounding_passes(baton):
    onnx.save(
        parse("m (float[64] x) => (double[64] y) { a = Tanh(x)  y = Cast<to=11>(a) }"), "m.onnx"
    )
    status, text = baton("check", "m.onnx")
    assert status == 0 and re.search("^compiled .* magnified rounding$", text, re.M)
    assert baton("check", "m.onnx", "--passes", "test-tanh-becomes-sigmoid")[0] == 1
    assert baton("check", "m.onnx", "--tolerance", "0")[0] == 1


def test_the_reproducer_keeps_what_steers_the_compiler(baton, model, monkeypatch):
    for name in ("my log", "mine.py"):
        Path(name).touch()
    monkeypatch.setenv("BATON_LOAD_PYTHON", "mine.py")
    flags = "--tuning-log", "my log", "--strict-math", "--passes", "test-fails-on-exp"
    assert (
        "  BATON_LOAD_PYTHON=mine.py baton check fault-1.mlir --inputs fault-1.npz "
        "--passes test-fails-on-exp --tuning-log 'my log' --strict-math\n"
    ) in baton("check", *model, *flags)[1]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["m.onnx", "--target", "cuda", "--emulate"], 1, "--shape"),
        (["m.onnx", "--passes", "no-such-pass"], 2, "no-such-pass"),
        (["m.onnx", "--inputs", "in.npz", "-o", "in.mlir"], 2, "is an input of this command"),
        (["missing.onnx"], 1, "missing.onnx"),
    ],
)
def test_bad_input(baton, model, words, status, message):
    found, text = baton("check", *words)
    assert found == status and message in text


def test_any_cut_computes_what_it_did_in_the_whole():
    def body(x):
        parts = ops.split(ops.exp(x), indices_or_sections=2)
        first, second = (ops.tuple_get_item(parts, index=i) for i in (0, 1))
        weight = ops.negative(ops.constant(random(2, 9)))
        is_small = ops.less(ops.sum(first), ops.constant(1e3, "float32"))
        chosen = build_if(is_small, lambda: ops.add(second, weight), lambda: first)
        return ops.tanh(ops.cast(ops.argwhere(chosen), dtype="float32"))

    case = Case(*trace(body, random(4, 9)))
    for position in range(len(case.steps)):
        (found,) = case.cut([position]).expected.values() if position != 1 else [None]
        np.testing.assert_array_equal(found, case.exposed.expected.get(f"{position}.0"))
    branch = next(i for i, op in enumerate(case.steps) if op.name == "relay.if")
    assert len(case.cut([branch]).inputs) == 3, "what was constant stays so"


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        ([1.0, np.nan, -np.inf], [2.0, np.nan, -np.inf], 0.5),
        ([1.0, np.nan], [1.0, 1.0], np.inf),
        ([np.inf], [-np.inf], np.inf),
        ([0.25], [0.0], 0.25),
        ([1.0], [1.0, 1.0], np.inf),
        (3.0, 4.0, 0.25),
    ],
)
def test_relative_error(actual, expected, error):
    assert relative_error(np.array(actual), np.array(expected)) == error


def test_integers_must_be_exact_and_no_output_may_be_missing():
    large = np.array([2**62])
    assert compare({"y": large + 1}, {"y": large}, tolerance=0.1).is_wrong
    assert compare({}, {"y": large}).is_wrong
