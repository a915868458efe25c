"""`relax.build`, the virtual machine and `from_onnx`."""

import itertools

import numpy as np
import pytest

import baton
from baton import relax
from baton.relax.frontend.onnx import from_onnx
from baton.runtime import ShapeTuple
from baton.script import ir as I
from baton.script import relax as R
from baton.script import tir as T
from support.onnx_models import parse, run_onnxruntime
from support.programs import assert_close, random
from support.relax_programs import function_of, machine, operators_in, run, to_numpy
from support.small_models import WEIGHT, layer, layer_result


@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor(("n", 2), "float32"), y: R.Tensor(("n * 2",), "float32")):
        n = T.int64()
        return x + R.reshape(y, (n, 2)), (R.shape([n + 1]), x)

    @R.function
    def filled(shape: R.Shape(["a", "b"]), pair: R.Tuple(R.Tensor((), "int32"), R.Prim("float32"))):
        return R.clip(R.full(shape, pair[0], "float32"), 0, pair[1])


@pytest.fixture(scope="module")
def executable():
    with baton.transform.PassContext(config={"relax.backend.use_cuda_graph": True}):
        return relax.build(Module, baton.target.Target("llvm"), params={"x": random(1, 2)})


@pytest.fixture(params=["built", "loaded"])
def vm(request, executable, tmp_path):
    if request.param == "loaded":
        executable.export_library(tmp_path / "lib.so")
        executable = baton.runtime.load_module(str(tmp_path / "lib.so"))
    return relax.VirtualMachine(executable, baton.cpu())


def test_one_build_serves_every_value_of_the_symbols(vm):
    for rows in (0, 1, 5):
        x, y = random(rows, 2), random(2 * rows)
        total, (shape, same) = vm["main"](baton.nd.array(x), baton.nd.array(y))
        assert isinstance(total, baton.nd.NDArray) and shape == ShapeTuple([rows + 1])
        assert_close(total.numpy(), x + y.reshape(rows, 2))
        assert_close(same.numpy(), x)
        assert_close(
            vm["filled"](ShapeTuple([rows, 3]), (9, 2.5)).numpy(),
            np.full((rows, 3), 2.5, "float32"),
        )
    assert all(len(each.model._plans) == 1 for each in vm._executable._compiled.values())


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([random(3, 2)], r"main takes \(x, y\), but was given 1"),
        ([random(6), random(6)], r"x of main must be .*, but is float32\[6\]"),
        ([random(3, 2, dtype="float64"), random(6)], "but is float64"),
        ([random(3, 3), random(6)], "x of main has 3 where it must have 2"),
        ([random(3, 2), random(4)], r"y of main has 4 where it must have 2 \* n = 6"),
    ],
)
def test_arguments_that_do_not_fit(vm, args, message):
    with pytest.raises(baton.InputError, match=message):
        vm["main"](*args)


def test_stateful_calls_and_timing(vm):
    x, y = random(1, 2), random(2)
    for step in (vm.invoke_stateful, vm.get_outputs):
        with pytest.raises(baton.InputError, match="yet"):
            step("main")
    vm.set_input("main", y, x=x)
    vm.invoke_stateful("main")
    assert_close(vm.get_outputs("main")[0].numpy(), x + y)
    assert len(vm.time_evaluator("main", baton.cpu(), number=2, repeat=3)(x, y).results) == 3
    with pytest.raises(baton.InputError, match="no function 'other'; there are filled, main"):
        vm["other"]


def test_what_a_machine_refuses(executable, tmp_path):
    with pytest.raises(TypeError, match=r"relax\.build"):
        relax.VirtualMachine(Module, baton.cpu())
    with pytest.raises(TypeError, match="a device"):
        relax.VirtualMachine(executable, "llvm")
    executable.export_library(path := tmp_path / "lib.so")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(baton.ArtifactError, match="damaged"):
        baton.runtime.load_module(path)


def test_a_vague_parameter_is_compiled_for_what_it_is_given(tmp_path):
    @R.function
    def main(x: R.Tensor):
        return R.sum(x + x)

    vm = machine(main)
    assert [
        vm["main"](np.ones(shape, dtype)).numpy()
        for shape, dtype in (((3,), "int32"), ((2, 2), "float32"))
    ] == [6, 8]
    with pytest.raises(baton.UnsupportedError, match="needs a rank and a dtype"):
        vm._executable.export_library(tmp_path / "lib.so")


def test_match_casts_and_the_result_are_checked_even_if_unused():
    @R.function
    def main(x: R.Tensor(dtype="float32", ndim=2), s: R.Tensor((1,), "int64")) -> R.Tensor(
        (2,), "float32"
    ):
        n = T.int64()
        _ = R.match_cast(x, R.Tensor((n, n), "float32"))
        _ = R.match_cast(R.tensor_to_shape(s), R.Shape([n + 1]))
        return R.sum(x, 0)

    call = machine(main)["main"]
    assert call(np.ones((2, 2), "float32"), np.array([3])).numpy().tolist() == [2, 2]
    for shape, size in (((3, 2), 4), ((2, 2), 4), ((3, 3), 4)):
        with pytest.raises(baton.InputError):
            call(np.ones(shape, "float32"), np.array([size]))


def test_functions_are_passed_within_a_module():
    vector = R.Tensor((2,), "float32")

    @I.ir_module
    class Twice:
        @R.function(private=True)
        def twice(f: R.Callable([vector], vector), x: vector):
            return f(f(x))

        @R.function(private=True)
        def square(x: vector):
            return x * x

        @R.function
        def main(x: vector):
            @R.function
            def shift(y: vector):
                return y + x

            return Twice.twice(shift, Twice.twice(Twice.square, x))

    assert run(Twice, np.float32([1, 2])).tolist() == [3, 20]


def test_from_onnx_makes_symbols_of_named_axes():
    mod = from_onnx(layer("batch"))
    main, (block,) = mod["main"], mod["main"].body.blocks
    batch = main.params[0].struct_info.shape[0]
    assert (batch.name, main.ret_struct_info.shape[0], main.attrs["num_input"]) == (
        "batch",
        batch,
        1,
    )
    assert isinstance(block, relax.DataflowBlock) and relax.analysis.well_formed(mod)
    assert operators_in(main) == ["relax.matmul", "relax.nn.relu"]
    assert_close(run(mod, x := random(5, len(WEIGHT))), layer_result(x))
    fixed = from_onnx(layer("batch"), {"x": [7, len(WEIGHT)]})["main"]
    assert fixed.params[0].struct_info.shape[0] == 7


def test_from_onnx_keeps_weights_as_parameters():
    mod, params = relax.frontend.detach_params(from_onnx(layer(), keep_params_in_input=True))
    assert (len(mod["main"].params), dict(mod["main"].attrs)) == (
        2,
        {"global_symbol": "main", "num_input": 1},
    )
    np.testing.assert_array_equal(params["main"][0].numpy(), WEIGHT)
    assert_close(run(mod, x := random(3, len(WEIGHT)), -WEIGHT), layer_result(x, -WEIGHT))


def test_from_onnx_names_dtypes_and_unknown_operators():
    model = parse('g (float[2] "a.b", float[2] "0") => (float[2] y) { y = Add("a.b", "0") }')
    for sanitizes, names in ((True, ["a_b", "input_0"]), (False, ["a.b", "0"])):
        main = from_onnx(model, dtype_dict="int8", sanitize_input_names=sanitizes)["main"]
        assert [
            each.name_hint for each in main.params
        ] == names and main.ret_struct_info.dtype == "float32"
    assert (
        from_onnx(model, dtype_dict={"a.b": "int8", "0": "int8"})["main"].ret_struct_info.dtype
        == "int8"
    )
    model.graph.node[0].op_type = "Unheard"
    with pytest.raises(baton.error.OpNotImplemented, match="Unheard"):
        from_onnx(model)


IMPORTED = """
g (float[n, 4] x, bool c) => (float[n, 4] y, float[?, ?] z, int64[?, ?] w, float[n, 4] r) {
  table = Constant<value = float[3, 4] {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}>()
  zero = Constant<value = int64[1] {0}>()
  back = Constant<value = int64[1] {-1}>()
  far = Constant<value = int64[1] {-99}>()
  rows = Shape<end = 1>(x)
  first = Slice(table, zero, rows, zero)
  y = Add(x, first)
  z = Slice(x, back, far, zero, back)
  w = NonZero(x)
  r = If(c) <then_branch = a () => (float[n, 4] t) { t = Neg(x) },
             else_branch = b () => (float[n, 4] e) { e = Softsign(x) }>
}
"""


def test_an_imported_model_matches_onnx_runtime_and_keeps_its_guards():
    model = parse(IMPORTED)
    call = machine(from_onnx(model))["main"]
    for rows, flag in ((3, True), (2, False)):
        inputs = {"x": random(rows, 4), "c": np.array(flag)}
        for found, expected in zip(
            to_numpy(call(*inputs.values())), run_onnxruntime(model, inputs), strict=True
        ):
            assert_close(found, expected)
    with pytest.raises(baton.BatonError):
        call(random(5, 4), np.array(True))


@pytest.mark.full
def test_an_imported_model_draws_its_own_random_numbers():
    mod = from_onnx(parse("g (float[64] x) => (float[64] y) { y = RandomUniformLike(x) }"))
    call = machine(mod)["main"]
    first, second = (call(random(64)).numpy() for _ in range(2))
    assert mod["main"].attrs["num_input"] == 1 and (first != second).any()


def test_fixed_extents_are_checked_even_if_no_element_is_read():
    @R.function
    def main(x: R.Tensor(("n",), "float32"), y: R.Tensor(("m",), "float32")):
        @R.function
        def blank(pair: R.Tensor((2,), "float32")):
            return R.zeros_like(pair)

        triple = R.match_cast(y, R.Tensor((3,), "float32"))
        return blank(x), R.shape_of(triple)

    call = machine(main)["main"]
    assert call(random(2), random(3))[1] == ShapeTuple([3])
    for lengths in ((1, 3), (2, 4)):
        with pytest.raises(baton.InputError):
            call(*map(random, lengths))


def test_extents_that_may_differ_broadcast_either_way():
    n, other_n = (baton.tir.Var("n", "int64") for _ in range(2))
    infos = (R.Tensor((extent,), "float32") for extent in (n, other_n))
    call = machine(function_of(lambda x, y: x + y, *infos))["main"]
    for lengths in ((3, 3), (3, 1), (1, 0)):
        x, y = map(random, lengths)
        assert_close(call(x, y).numpy(), x + y)
    with pytest.raises(baton.InputError):
        call(random(2), random(3))


@pytest.mark.full
def test_one_name_is_another_symbol_in_each_function():
    @I.ir_module
    class Swapped:
        @R.function(private=True)
        def extents(x: R.Tensor(("n", "m"), "float32")):
            n, m = T.int64(), T.int64()
            return R.shape([n, m * 2])

        @R.function
        def main(x: R.Tensor(("m", "n"), "float32")):
            n = T.int64()

            @R.function
            def length(v: R.Tensor(("n",), "float32")):
                n = T.int64()
                return R.prim_value(n)

            return Swapped.extents(x), length(R.flatten(x)), R.prim_value(n)

    assert machine(Swapped)["main"](random(2, 3)) == [ShapeTuple([2, 6]), 6, 3]


@pytest.mark.full
def test_slices_with_symbolic_bounds_follow_python():
    def bounds(n, m):
        return [(m, 9, 1), (-m, n - 1, 2), (n - 1, -m, -1), (-2, m, -2), (-9, -1, 1)]

    n, m = (baton.tir.Var(name, "int64") for name in "nm")

    def body(x, _):
        return [R.strided_slice(x, [0], *([each] for each in cut)) for cut in bounds(n, m)]

    call = machine(function_of(body, *(R.Tensor((k,), "float32") for k in (n, m))))["main"]
    for lengths in itertools.product((0, 1, 5), (0, 1, 3, 7)):
        x, y = map(random, lengths)
        for found, cut in zip(call(x, y), bounds(*lengths), strict=True):
            np.testing.assert_array_equal(found.numpy(), x[slice(*cut)])


def test_an_imported_division_by_a_symbol_survives_the_dialect():
    text = "g (float[a, b] x) => (float[?, ?, ?] y) { s = Constant<value = int64[3] {2, 0, -1}>()"
    mod = from_onnx(parse(text + " y = Reshape(x, s) }"))
    baton.ir.assert_structural_equal(relax.from_mlir(mod.to_mlir()), mod)


def test_from_onnx_refuses_a_loop():
    model = parse(
        "g (float[3, 1, 2] x, float[1, 2, 2] w) => (float[3, 1, 1, 2] y)"
        "{ y = RNN<hidden_size = 2>(x, w, w) }"
    )
    with pytest.raises(baton.UnsupportedError, match="no loops"):
        from_onnx(model)
