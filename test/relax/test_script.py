"""`@R.function` and `@I.ir_module`, their printed text, and their way through the dialect."""

import subprocess

import numpy as np
import pytest

import baton
from baton import relax
from baton.ir import assert_structural_equal
from baton.passes import run_pipeline
from baton.script import from_source
from baton.script import ir as I
from baton.script import relax as R
from baton.script import tir as T
from support.programs import assert_close
from support.relax_programs import function_of, machine, operators_in, run, to_numpy


@I.ir_module
class Everything:
    I.module_attrs({"origin": "a test"})

    @R.function
    def main(x: R.Tensor(("n", 4), "float32"), flag: R.Tensor((), "bool")):
        R.func_attr({"weights": [1, 2.5]})
        n = T.int64()
        cls = Everything
        with R.dataflow():
            y = R.reshape(x, (n * 2, 2))
            a, b = R.split(y, 2, axis=1)
            y = R.add(a, b)
            pair = (y, R.const(2.0))
            z: R.Tensor((n * 2, 1), "float32") = R.multiply(pair[0], pair[1])
            unused = R.exp(z)  # noqa: F841
            R.output(z)

        @R.function
        def shifted(v: R.Tensor(("k", 1), "float32")):
            return v + R.sum(x)

        if flag:  # noqa: SIM108
            w = shifted(z)
        else:
            w = cls.doubled(z)
        return w, R.shape_of(w)

    @R.function(private=True)
    def doubled(v: R.Tensor(("m", 1), "float32")) -> R.Tensor(("m", 1), "float32"):
        m = T.int64()
        return v * R.full((m, 1), R.const(2.0))

    @R.function
    def casts(x: R.Tensor(dtype="float32", ndim=2), s: R.Shape(ndim=1), k: R.Prim("int64")):
        a, b, c = T.int64(), T.int64(), T.int64()
        y = R.match_cast(x, R.Tensor((a, b), "float32"))
        _ = R.match_cast(s, R.Shape([c]))
        flat = R.reshape(y, (a * b,))
        return R.strided_slice(flat, [0], [k], [c]), R.prim_value(T.min(a, b))

    @R.function
    def count_down(i: R.Tensor((), "int32"), x: R.Tensor((2,), "float32")) -> R.Tensor(
        (2,), "float32"
    ):
        if i > R.const(0):  # noqa: SIM108
            y = Everything.count_down(i - R.const(1), x + x)
        else:
            y = x
        return y


X = np.arange(12, dtype="float32").reshape(3, 4)
SUMS = 2 * X.reshape(6, 2).sum(1, keepdims=True)


def test_what_the_parser_builds():
    main = Everything["main"]
    first, second = main.body.blocks
    assert [each.var.name_hint for each in first.bindings if "lv" not in each.var.name_hint] == [
        *("y", "a", "b", "y", "pair", "z", "unused")
    ]
    assert [x.var.name_hint for x in first.bindings if type(x.var) is relax.Var] == ["z"]
    n = main.params[0].struct_info.shape[0]
    assert first.bindings[0].var.struct_info == R.Tensor((n * 2, 2), "float32")
    assert [type(each.value) for each in second.bindings[:2]] == [relax.Function, relax.If]
    assert main.ret_struct_info == R.Tuple(R.Tensor((n * 2, 1), "float32"), R.Shape([n * 2, 1]))
    assert dict(main.attrs) == {"global_symbol": "main", "weights": [1, 2.5]}
    assert not Everything["doubled"].attrs and Everything.attrs["origin"] == "a test"
    assert isinstance(Everything["casts"].body.blocks[0].bindings[0], relax.MatchCast)
    assert relax.analysis.well_formed(Everything)


@pytest.mark.full
def test_all_of_it_runs():
    vm, array = machine(Everything), baton.nd.array
    for flag, expected in ((True, SUMS + X.sum()), (False, SUMS * 2)):
        result, shape = vm["main"](array(X), array(np.array(flag)))
        np.testing.assert_array_equal(result.numpy(), expected)
        assert isinstance(shape, baton.runtime.ShapeTuple) and list(shape) == [6, 1]
    part, least = vm["casts"](array(X), baton.runtime.ShapeTuple([7]), 2)
    assert (to_numpy(part).tolist(), least) == ([2, 3, 4, 5, 6], 3)
    assert vm["doubled"](array(X[:, :1])).numpy().tolist() == [[0], [8], [16]]


def test_a_branch_and_recursion_run():
    vm = machine(baton.IRModule({"count_down": Everything["count_down"]}))
    assert vm["count_down"](np.int32(3), X[0, :2]).numpy().tolist() == [0, 8]


def test_the_printed_script_parses_to_the_same(capsys):
    assert_structural_equal(from_source(Everything.script()), Everything)
    assert_structural_equal(from_source(Everything["casts"].script()), Everything["casts"])
    Everything["doubled"].show()
    assert capsys.readouterr().out == (
        "@R.function(private=True)\n"
        'def main(v: R.Tensor(("m", 1), dtype="float32")) -> R.Tensor(("m", 1), dtype="float32"):\n'
        "    m = T.int64()\n"
        '    gv: R.Tensor((m, 1), dtype="float32") = '
        'R.full(R.shape([m, 1]), R.const(2.0, "float32"), dtype="")\n'
        '    gv1: R.Tensor((m, 1), dtype="float32") = R.multiply(v, gv)\n'
        "    return gv1\n"
    )


def test_the_dialect_and_back_is_the_identity():
    assert_structural_equal(baton.IRModule.from_mlir(Everything.to_mlir()), Everything)


@pytest.mark.full
def test_it_is_the_identity_through_mlir_opt_too():
    text = subprocess.check_output(["baton-opt"], input=str(Everything.to_mlir()), text=True)
    assert "relay.sized.reshape" in text
    assert_structural_equal(relax.from_mlir(text), Everything)


@pytest.mark.full
def test_the_marked_dialect_compiles_as_it_is():
    outputs = baton.compile(Everything).run({"x": X, "flag": np.array(False)})
    np.testing.assert_array_equal(next(iter(outputs.values())), SUMS * 2)


def test_names_of_python_are_captured():
    shape, dtype, activation = (2, 3), "float16", R.nn.relu

    @R.function
    def f(x: R.Tensor(shape, dtype)):
        axis = len(shape) - 1
        return R.sum(activation(x), axis)

    assert f.ret_struct_info == R.Tensor((2,), "float16")
    assert operators_in(f) == ["relax.nn.relu", "relax.sum"] and f.attrs["global_symbol"] == "f"


def test_a_parsed_function_equals_a_built_one():
    @baton.script.ir_module
    class Parsed:
        @R.function
        def main(x: R.Tensor(("a", "a * 2"), "float32")):
            with R.dataflow():
                y = R.nn.relu(x + x)
                R.output(y)
            return y

    size = baton.tir.Var("size", "int64")
    built = function_of(lambda x: R.nn.relu(x + x), R.Tensor((size, 2 * size), "float32"))
    assert_structural_equal(Parsed, built)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return missing", "missing"),
        ("y = x", "must end by returning"),
        (
            "with R.dataflow():\n  y = x\n  z = y\n  R.output(z)\n return y",
            "name 'y' is not defined",
        ),
        ("if x:\n  y = x\n return y", "needs an `else`"),
        ("if x:\n  y = x\n else:\n  z = x\n return x", "the same name"),
        (
            "with R.dataflow():\n  if x:\n   y = x\n  else:\n   y = x\n return x",
            "in a dataflow block",
        ),
        ("y: R.Tensor((3,)) = x\n return y", "declared to be"),
        ("k = T.int64()\n return R.zeros((k,), 'int32')", "defines the symbol k"),
        ("a, b = (x, x, x)\n return a", "3 values"),
        ("for i in x:\n  pass\n return x", "no such statement"),
        ("y = x + 1\n return y", r"<script>:3: convert 1"),
    ],
)
def test_errors_have_their_line(body, message):
    with pytest.raises(baton.error.DiagnosticError, match=message) as caught:
        from_source(f"@R.function\ndef f(x: R.Tensor((), 'bool')):\n {body}")
    assert str(caught.value).startswith("<script>:")


def test_a_parameter_needs_an_annotation():
    with pytest.raises(baton.TVMError, match=r"test_script.py:\d+: the parameter x needs"):

        @R.function
        def f(x):
            return x


def test_symbols_of_parameters_need_no_declaration_and_small_constants_are_printed():
    function = from_source(
        "@R.function\n"
        "def f(x: R.Tensor(('n', T.int64(2)), 'float32')):\n"
        "    return R.reshape(x + R.const([1.0, 2.0]), (2, n))"
    )
    assert function.ret_struct_info.shape[1] is function.params[0].struct_info.shape[0]
    assert 'R.const([1.0, 2.0], "float32")' in function.script()


def test_the_namespaces_are_also_in_the_parser():
    from baton.script.parser import ir, relax, tir

    assert (ir, relax, tir) == (I, R, T)


@I.ir_module
class Calling:
    @R.function(private=True)
    def twice(x: R.Tensor(("k",), "float32")):
        return x + x

    @R.function
    def main(x: R.Tensor(("n",), "float32")):
        return Calling.twice(R.exp(x)), Calling.twice(R.const([1.0, 2.0]) + R.const(3.0))


def after(pipeline):
    run_pipeline(module := Calling.to_mlir(), pipeline)
    return relax.from_mlir(str(module))


@pytest.mark.parametrize("pipeline", ["canonicalize", "cse", "relay-fold-constant"])
def test_the_marks_survive_passes(pipeline):
    assert_structural_equal(after(pipeline), Calling)


def test_a_program_that_has_lost_its_marks_means_the_same_or_is_refused():
    powers, sums = run(after("relay-to-first-order"), X[0])
    assert_close(powers, 2 * np.exp(X[0]))
    assert sums.tolist() == [8, 10]
    with pytest.raises(baton.UnsupportedError, match="a pass has removed twice"):
        after("inline")
