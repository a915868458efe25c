"""One plan for open axes, and the plans for each shape that stand in where it cannot serve."""

import io
import sys

import numpy as np
import onnx
import pytest

import baton
from baton import relay, te
from baton.driver import cache, plans
from baton.errors import InputError, OptionError, UnsupportedError
from baton.frontend.onnx import OnnxModel
from baton.ir.module import parse_module
from baton.ir.sizes import Sizes
from baton.runtime import InferenceSession, load
from baton.support import progress
from support.c_libraries import CError, CLibrary
from support.onnx_models import parse
from support.open_programs import copying, gram, gram_result, mixed, pair, unranked
from support.programs import assert_close, random
from support.small_models import WEIGHT, layer, layer_result, save_layer


@pytest.fixture
def builds(monkeypatch):
    """Has, for each plan that is compiled, whether it is open."""

    def build(*arguments, real=plans.build_plan):
        made.append((plan := real(*arguments)).is_open)
        return plan

    made = []
    monkeypatch.setattr(plans, "build_plan", build)
    return made


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(plans, "_WORTH_KEEPING_SECONDS", 0)
    return tmp_path / "cache/models"


def assert_runs(model, rows):
    x = random(rows, 64)
    assert_close(model.run({"x": x})["y"], layer_result(x))


def test_one_plan_is_compiled_at_once_and_cached_by_its_hints(tmp_path, builds, cache_folder):
    path = save_layer(tmp_path / "layer.onnx", "n")
    for _ in range(2):
        model = baton.compile(path)
        assert builds == [True]
        assert (model.inputs["x"].shape, model.outputs["y"].shape) == (("n", 64), ("n", 160))
        for rows in (0, 1, 17):
            assert_runs(model, rows)
    assert baton.compile(path, hints={"x": (9, 64)})._plans[0].manifest.hints == {"n": 9}
    assert builds == [True, True]


def test_hints_that_do_not_fit():
    with pytest.raises(InputError, match="no input 'z'"):
        baton.compile(layer("n"), hints={"z": (1, 64)})
    with pytest.raises(OptionError, match="hints must be like"):
        baton.compile(layer("n"), hints=(1, 64))


def test_shapes_may_leave_axes_open(builds):
    text = "g (float[a] x, float[b] y) => (z) { z = Concat<axis = 0>(x, y) }"
    model, x = baton.compile(parse(text), shapes={"x": (2,)}), random(5)
    assert [info.shape for info in model.inputs.values()] == [(2,), ("b",)]
    assert_close(model.run({"x": x[:2], "y": x[2:]})["z"], x)
    with pytest.raises(InputError, match="must have the shape 2"):
        model.run({"x": x, "y": x})
    assert builds == [True]


def assert_broadcasts(model):
    for rows, others in (5, 5), (5, 1), (1, 7), (0, 1):
        x, y = random(rows), random(others, seed=1)
        assert_close(model.run({"x": x, "y": y})["z"], x + y)
    with pytest.raises(InputError, match="'sum'"):
        model.run({"x": random(5), "y": random(2)})
    assert model.outputs["z"].shape == ("n",)


def test_a_failed_broadcast_gets_one_general_plan(builds):
    assert_broadcasts(baton.compile(pair()))
    assert builds == [True, True]


def test_a_general_plan_that_would_not_help_is_imported_once(monkeypatch):
    def import_open(*arguments, real=OnnxModel.to_open_module):
        imports.append(arguments)
        return real(*arguments)

    model, imports = baton.compile(pair()), []
    monkeypatch.setattr(OnnxModel, "to_open_module", import_open)
    monkeypatch.setattr(Sizes, "bind", lambda *_: {})
    for _ in range(3):
        with pytest.raises(InputError, match="'sum'"):
            model.run({"x": random(5), "y": random(2)})
    assert len(imports) == 1


def test_a_small_model_is_saved_with_its_general_plan(tmp_path):
    baton.compile(pair()).save(tmp_path / "both")
    assert_broadcasts(load(tmp_path / "both"))


def test_relay_variables_of_one_name_get_a_general_plan_too(builds):
    x, y = (relay.var(name, shape=(te.size_var("n"),)) for name in "xy")
    model = baton.compile(baton.IRModule.from_expr(relay.Function([x, y], x + y)))
    for rows in 3, 4:
        assert_close(*model.run({"x": (x := random(rows)), "y": x[:1]}).values(), x + x[0])
    assert builds == [True, True]


def test_any_other_failed_guard_gets_a_fixed_plan_which_is_saved_too(tmp_path, builds):
    model, x = baton.compile(copying()), random(5)

    def check(model):
        for y in (x, x[:0], x[:0]):
            assert_close(model.run({"x": x, "y": y})["z"], x)
        with pytest.raises(InputError, match="'fit'"):
            model.run({"x": x, "y": x[:2]})

    check(model)
    model.save(tmp_path / "both")
    check(saved := load(tmp_path / "both"))
    assert builds == [True, False] and saved.inputs["x"].shape == ("n",)


def test_a_model_that_cannot_stay_open_says_why_if_it_is_saved_unused(tmp_path, monkeypatch):
    def refuse(*_):
        raise UnsupportedError("node 'product' needs fixed extents")

    monkeypatch.setattr(OnnxModel, "to_open_module", refuse)
    model = baton.compile(layer("n"))
    with pytest.raises(InputError, match=r"'product' needs fixed extents.*--shape x=<n>x64"):
        model.save(tmp_path / "none")
    assert_runs(model, 3)


def test_an_unknown_rank_and_the_emulator_get_a_plan_for_each_shape(builds):
    model = baton.compile(unranked())
    for x in (random(3), random(2, 2)):
        assert_close(model.run({"x": x})["y"], -x)
    assert_runs(baton.compile(layer("n"), target="cuda", emulate=True), 2)
    assert builds == [False] * 3


def test_a_session_compiles_once(builds):
    session = InferenceSession(gram().SerializeToString())
    assert [x.shape for x in (*session.get_inputs(), *session.get_outputs())] == [["n", 8]] * 2
    for x in (random(2, 8), random(9, 8)):
        assert_close(session.run(None, {"x": x})[0], gram_result(x))
    assert builds == [True]


def test_a_module_and_the_vm_executor_compile_once(builds):
    text = """func.func @main(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
      %0 = relay.negative %x : (tensor<?x2xf32>) -> tensor<?x2xf32>
      return %0 : tensor<?x2xf32>
    }"""
    model = baton.compile(parse_module(text), hints={"input0": (9, 2)})
    assert model.inputs["input0"].shape == (None, 2)
    assert model._typical_shapes() == {"input0": [9, 2]}
    var = relay.var("x", shape=(relay.Any(), 2))
    negate = relay.create_executor("vm").evaluate(relay.Function([var], relay.negative(var)))
    for x in (random(1, 2), random(5, 2)):
        assert_close(model.run({"input0": x})["output0"], -x)
        assert_close(negate(x).numpy(), -x)
    assert builds == [True, True]


def test_plans_share_their_weights_in_the_cache(tmp_path, builds, cache_folder):
    path, shapes = save_layer(tmp_path / "layer.onnx", "n"), [{"x": (n, 64)} for n in (2, 5)]
    baton.compile(path, shapes=shapes)
    (stored,) = baton.compile(path, shapes=shapes[0])._plans[0].weights
    (holder,) = (x for x in cache_folder.iterdir() if stored.data.tobytes() in x.read_bytes())
    assert holder.stat().st_size == WEIGHT.nbytes and len(builds) == 2
    holder.unlink()
    assert_runs(baton.compile(path, shapes=shapes), 5)
    assert len(builds) == 3


@pytest.mark.parametrize("is_terminal", [False, True])
@pytest.mark.parametrize("is_long", [False, True])
def test_a_long_compile_shows_progress_on_a_terminal(monkeypatch, is_terminal, is_long):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0 if is_long else 1000)
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    stream.isatty = lambda: is_terminal
    baton.compile(layer())
    *steps, last = stream.getvalue().split("\r\x1b[K")
    assert any("relay-fuse" in step for step in steps) == (is_terminal and is_long) and not last


def test_a_c_library_grows_and_shrinks(tmp_path):
    header = baton.compile_library(gram(), tmp_path / "libgram.so")
    assert '"x"  float32  [n, 8]' in header.read_text()
    with CLibrary(header) as library:
        assert library.input(0).contents.shape[:2] == [-1, 8]
        for rows in (0, 3, 1200, *[5] * 20, 40):
            assert_close(library(x := random(rows, 8))["y"], gram_result(x))


def test_a_c_library_gives_each_kind_of_output(tmp_path):
    with CLibrary(baton.compile_library(mixed(), tmp_path / "libmixed.so")) as library:
        found = library(x := random(7, 3).clip(0))
    assert_close(found["twice"], np.concatenate([x, x]))
    np.testing.assert_array_equal(found["found"], np.nonzero(x))
    assert_close(found["total"], x.sum())


def test_a_c_library_checks_extents_and_guards(tmp_path):
    header, x = baton.compile_library(copying(), tmp_path / "libcopy.so"), random(5)
    with CLibrary(header) as library, pytest.raises(CError, match=r"'fit'.* needs 1 <= m.*--shape"):
        library(x, x[:0])
    onnx.save(pair(), path := tmp_path / "pair.onnx")
    with CLibrary(baton.compile_library(path, tmp_path / "libpair.so")) as library:
        assert_close(library(x, x[:1])["z"], x + x[0])
        for extent in (-1, 2**62):
            tensors = (type(library.tensor(x)) * 2)(library.tensor(x), library.tensor(x))
            tensors[0].shape[0] = tensors[1].shape[0] = extent
            with pytest.raises(CError, match="'x' has a negative extent, or over"):
                library.run(library.session, tensors, tensors)
        assert_close(library(x, x)["z"], 2 * x)


def test_a_c_library_with_two_open_plans(tmp_path):
    text = "g (float[a] x, float[b] y) => (z) { z = Concat<axis = 0>(x, y) }"
    shapes, x = [{"x": (1,)}, {"x": (2,)}, {"x": (3,), "y": (2,)}], random(5)
    with CLibrary(
        baton.compile_library(parse(text), tmp_path / "lib2.so", shapes=shapes)
    ) as joined:
        for cut in (1, 2, 3):
            assert_close(joined(x[:cut], x[cut:])["z"], x)
        with pytest.raises(CError, match="not compiled for these shapes"):
            joined(x, x)


def test_axes_of_one_name_have_one_default_hint():
    model = baton.compile(parse("g (float[n,4] x, float[n] w) => (y, z) { y = Neg(x) z = Neg(w) }"))
    assert model._plans[0].manifest.hints == {"n": 1, "n__2": 1}


def test_the_hints_may_multiply_to_more_than_any_memory():
    model = baton.compile(parse("g (float[a,b,c,d,e,f,g,h,i,j,k] x) => (y) { y = Neg(x) }"))
    assert model.run({"x": np.ones((1,) * 11, "f")})["y"].item() == -1


@pytest.mark.parametrize("shapes", [{}, {"x": (20, 33), "b": (20, 1)}])
def test_a_search_may_end_a_kernel_of_strips(shapes):
    body = "e = Exp(b) s = Add(x, e) y = ArgMax<axis=1, keepdims=0>(s)"
    model = baton.compile(
        parse(f"g (float[n,m] x, float[n,1] b) => (y) {{ {body} }}"), shapes=shapes
    )
    x = random(20, 33)
    assert model.run({"x": x, "b": random(20, 1)})["y"].tolist() == x.argmax(1).tolist()


def test_a_slice_whose_length_has_a_bound_that_only_a_proof_shows():
    x = relay.var("x", shape=(relay.Any(),))
    model = baton.compile(baton.IRModule.from_expr(relay.strided_slice(x, [-4], [-5], [-1])))
    for data in map(random, (3, 4, 9)):
        assert_close(*model.run({"x": data}).values(), data[-4:-5:-1])
