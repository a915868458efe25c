"""Each pass keeps the result of random programs that use the whole language."""

import numpy as np
import pytest

import baton
from baton import relay
from baton.relay import transform
from baton.relay.analysis import Feature, detect_feature, well_formed
from support.language import (
    after,
    assert_all_close,
    random_program,
    run,
    simplified,
    with_gradient,
)

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 40))]


def through_cps(mod):
    mod = mod.clone()
    return mod.with_function("main", transform.un_cps(transform.to_cps(mod["main"], mod)))


def defunctionalized(mod):
    mod = mod.typed()
    return mod.with_function("main", transform.Defunctionalization(mod["main"], mod))


PASSES = {
    "dead code": [transform.DeadCodeElimination()],
    "inline once": [transform.DeadCodeElimination(inline_once=True)],
    "partial evaluation": [transform.PartialEvaluate()],
    "eta": [transform.EtaExpand(expand_global_var=True), transform.EtaExpand()],
    "eta of constructors": [transform.EtaExpand(expand_constructor=True)],
    "lifting": [transform.LambdaLift()],
    "lazy": [transform.LazyGradientInit()],
    "normal forms": [transform.ToANormalForm(), transform.ToGraphNormalForm()],
    "basic blocks": [transform.ToBasicBlockNormalForm()],
    "dataflow": [transform.FoldConstant(), transform.EliminateCommonSubexpr(), transform.FuseOps()],
}
CHANGES = {name: lambda mod, passes=passes: after(mod, *passes) for name, passes in PASSES.items()}
CHANGES |= {"simplified": simplified, "cps": through_cps, "defunctionalized": defunctionalized}


def test_the_programs_use_the_whole_language():
    found = set().union(*(detect_feature(random_program(seed)[0]) for seed in range(8)))
    assert found == set(Feature)


@pytest.mark.parametrize("seed", SEEDS)
def test_passes_keep_the_result(seed, subtests):
    mod, arguments = random_program(seed)
    wanted = run(mod, *arguments)
    for name, change in CHANGES.items():
        with subtests.test(name), baton.transform.PassContext(opt_level=3):
            changed = change(mod)
            assert all(map(well_formed, changed.functions.values()))
            assert_all_close(run(changed, *arguments), wanted)


@pytest.mark.parametrize("seed", SEEDS)
def test_text_dialect_and_json_lose_nothing(seed):
    untyped, _ = random_program(seed)
    mod = untyped.typed()
    baton.ir.assert_structural_equal(relay.parse(untyped.astext()), mod)
    baton.ir.assert_structural_equal(relay.parse(mod.astext()), mod)
    baton.ir.assert_structural_equal(relay.parse_expr(untyped["main"].astext()), untyped["main"])
    baton.ir.assert_structural_equal(baton.IRModule.from_mlir(str(mod.to_mlir())), mod)
    baton.ir.assert_structural_equal(baton.ir.load_json(baton.ir.save_json(mod)), mod)


@pytest.mark.parametrize("seed", SEEDS)
def test_gradient_agrees_with_finite_differences(seed):
    mod, arguments = random_program(seed)
    forward = relay.create_executor("debug", mod).evaluate()
    step = np.random.default_rng(seed).normal(size=(2, 2)) * 1e-6
    rise = forward(*(arguments + step)).numpy() - forward(*(arguments - step)).numpy()
    _, *gradients = run(with_gradient(mod), *arguments)
    np.testing.assert_allclose(np.sum(gradients * step), rise.sum() / 2, rtol=1e-4, atol=1e-13)


@pytest.mark.full
@pytest.mark.parametrize("seed", range(40))
def test_compiling_gives_the_same_or_points_to_debug(seed):
    mod, arguments = random_program(seed)
    try:
        found = run(mod, *arguments, kind="graph")
    except baton.UnsupportedError as error:
        assert "debug" in str(error)
    else:
        assert_all_close(found, run(mod, *arguments))
