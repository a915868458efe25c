"""Relax's passes, other than those that offload."""

import numpy as np
import pytest

import baton
from baton import relax
from baton.ir import assert_structural_equal
from baton.relax import transform
from baton.script import ir as I
from baton.script import relax as R
from support.programs import random
from support.relax_programs import function_of, info_of, operators_in, run

n = baton.tir.Var("n", "int64")
VECTOR, OPEN = R.Tensor((4,), "float32"), R.Tensor((n,), "float32")
FOUR = random(4)


def test_bind_params_fixes_symbols():
    mod = function_of(lambda x, y: R.reshape(x + y, (n, 1)), OPEN, OPEN)
    expected = function_of(lambda x: R.reshape(x + R.const(FOUR), (4, 1)), VECTOR)
    for key, value in (("x1", FOUR), (mod["main"].params[1], baton.nd.array(FOUR))):
        assert_structural_equal(transform.BindParams("main", {key: value})(mod), expected)
    assert len(mod["main"].params) == 2


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"z": FOUR}, "no parameter named 'z'"),
        ({"x": FOUR}, "several parameters named 'x'"),
        ({"y": FOUR.astype("float64")}, "y must be"),
    ],
)
def test_bind_params_refuses(params, message):
    variables = [relax.Var(name, OPEN) for name in "xxy"]
    mod = baton.IRModule({"main": relax.Function(variables, variables[0])})
    with pytest.raises(baton.TVMError, match=message):
        transform.BindParams("main", params)(mod)


def test_fold_constant():
    def body(x):
        constant = R.const(FOUR) * R.ones((4,), "float32") + R.zeros((4,), "float32")
        return x + constant, R.zeros((n,), "int8"), R.split(R.const(FOUR), 2)

    def folded(x):
        return x + R.const(FOUR), R.zeros((n,), "int8"), R.split(R.const(FOUR), 2)

    mods = [function_of(lambda x, _, f=f: f(x), VECTOR, OPEN) for f in (body, folded)]
    for folding in (transform.FoldConstant(), relax.get_pipeline()):
        assert_structural_equal(folding(mods[0]), mods[1])


def test_fold_constant_substitutes_variables_and_leaves_ordinary_blocks():
    @I.ir_module
    class Before:
        @R.function
        def main():
            a = R.const(2.0)
            with R.dataflow():
                b = a + a
                R.output(b)
            c = b * b
            return c

    @I.ir_module
    class After:
        @R.function
        def main():
            c = R.const(4.0) * R.const(4.0)
            return c

    assert_structural_equal(transform.FoldConstant()(Before), After)


def test_decompose_ops_for_inference():
    arrays = [random(2, 4, 3), *(np.abs(random(4, seed=seed)) for seed in range(4))]

    def body(x, *vectors):
        return R.nn.batch_norm(x, *vectors, axis=1), R.nn.layer_norm(x, *vectors[:2], 1)

    mod = transform.DecomposeOpsForInference("main")(function_of(body, *map(info_of, arrays)))
    steps = "expand_dims subtract expand_dims add sqrt divide expand_dims multiply expand_dims add"
    assert operators_in(mod["main"]) == [f"relax.{x}" for x in [*steps.split(), "nn.layer_norm"]]
    (result, mean, variance), _ = run(mod, *arrays)
    x, gamma, beta, moving_mean, moving_var = arrays[0], *(each[:, None] for each in arrays[1:])
    expected = (x - moving_mean) / np.sqrt(moving_var + 1e-5) * gamma + beta
    np.testing.assert_allclose(result, expected, 1e-5, 1e-6)
    np.testing.assert_array_equal([mean, variance], arrays[3:])


@I.ir_module
class Wasteful:
    @R.function
    def main(x: R.Tensor((4,), "float32")):
        with R.dataflow():
            unused = Wasteful.only_by_unused(x)
            also = unused + x  # noqa: F841
            y = Wasteful.used(x)
            R.output(y)
        kept = Wasteful.impure(x)  # noqa: F841
        return y

    @R.function(private=True)
    def used(x: R.Tensor((4,), "float32")):
        return -x

    @R.function(private=True)
    def only_by_unused(x: R.Tensor((4,), "float32")):
        return x

    @R.function(private=True, pure=False)
    def impure(x: R.Tensor((4,), "float32")):
        return x

    @R.function(private=True)
    def entry(x: R.Tensor((4,), "float32")):
        return x

    @R.function
    def public(x: R.Tensor((4,), "float32")):
        return x


def names(mod):
    return {each.name_hint for each in mod.get_global_vars()}


def test_dead_code_elimination():
    mod = transform.DeadCodeElimination()(Wasteful)
    assert names(mod) == {"main", "used", "impure", "public"}
    assert [x.var.name_hint for block in mod["main"].body.blocks for x in block.bindings] == [
        "y",
        "kept",
    ]
    assert names(transform.DeadCodeElimination(["entry"])(Wasteful)) == {*names(mod), "entry"}


def test_levels_in_a_sequential():
    passes = baton.transform.Sequential([transform.DeadCodeElimination(), transform.FuseOps()])
    with baton.transform.PassContext(opt_level=0):
        assert len(names(passes(Wasteful))) == 6
    assert len(names(passes(Wasteful))) == 4
    others = transform.FoldConstant(), transform.RunCodegen(), transform.MergeCompositeFunctions()
    assert [each.info.opt_level for each in others] == [0, 0, 0]


def test_the_steps_toward_tir_change_nothing():
    steps = (
        transform.LegalizeOps,
        transform.AnnotateTIROpPattern,
        transform.FuseOps,
        transform.FuseTIR,
    )
    for step in (*(make() for make in steps), relax.get_pipeline("default_build")):
        assert_structural_equal(step(Wasteful), Wasteful)
    with pytest.raises(baton.UnsupportedError, match="legalize map"):
        transform.LegalizeOps({"relax.add": print})
    with pytest.raises(ValueError, match="no pipeline 'fast'"):
        relax.get_pipeline("fast")


@pytest.mark.parametrize(
    "name", ["R.call_tir", "T.prim_func", "relax.frontend.nn", "relax.PyExprMutator"]
)
def test_what_is_missing_says_so(name):
    with pytest.raises(baton.UnsupportedError):
        eval(name, {"R": R, "T": baton.script.tir, "relax": relax})
