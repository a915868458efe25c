"""`gradient` in both modes: its form, its values, and its helpers."""

import runpy

import numpy as np
import pytest
from suite import ROOT, SETS, exported

import baton
from baton import relay
from baton.ir import assert_structural_equal
from baton.relay import transform
from baton.relay.analysis import Feature, detect_feature
from baton.relay.testing import check_grad, count_ops, mlp
from baton.relay.testing.temp_op_attr import TempOpAttr
from support.expressions import random_arguments
from support.language import (
    after,
    assert_all_close,
    is_first_order,
    module,
    run,
    simplified,
    with_gradient,
)

FOUR = "fn (%x: T, %y: T, %z: T, %w: T)".replace("T", "Tensor[(1), float32]")
in_each_mode = pytest.mark.parametrize("mode", ["higher_order", "first_order"])


def summed(g, operand):
    return f"zeros_like({operand}) + collapse_sum_like({g}, {operand})"


def test_form_of_a_square():
    twice = f"{summed('%g * %d', '%d')} + collapse_sum_like(%g * %d, %d)"
    expected = f"fn (%d: float) {{ let %m = %d * %d; let %g = ones_like(%m); (%m, ({twice},)) }}"
    for mode in ("higher_order", "first_order"):
        gradient = with_gradient(module("fn (%d: float) { %d * %d }"), mode)
        assert_structural_equal(simplified(gradient), module(expected))


@pytest.mark.parametrize("ignore_impurity", [False, True])
def test_form_of_a_checkpoint_of_a_tuple(ignore_impurity):
    mod = with_gradient(module(FOUR + "{ annotation.checkpoint((%x + %y, %z + %w)) }"))
    gradients = map(summed, ["%one", "%one", "%zero", "%zero"], ["%x", "%y", "%z", "%w"])
    expected = f"""{FOUR} {{
      let %a = %x + %y; let %b = %z + %w; let %zero = zeros_like(%b); let %one = ones_like(%a);
      ((%a, %b), ({", ".join(gradients)})) }}"""
    assert_structural_equal(simplified(mod, ignore_impurity=ignore_impurity), module(expected))


def test_a_checkpoint_computes_its_operand_again():
    mod = with_gradient(module(FOUR + "{ annotation.checkpoint((%x + %y) * (%z + %w)) }"))
    gradients = map(summed, ["%da", "%da", "%db", "%db"], ["%x", "%y", "%z", "%w"])
    expected = f"""{FOUR} {{
      let %p = (%x + %y) * (%z + %w); let %g = ones_like(%p); let %a = %x + %y; let %b = %z + %w;
      let %da = {summed("%g * %b", "%a")}; let %db = {summed("%g * %a", "%b")};
      (%p, ({", ".join(gradients)})) }}"""
    assert_structural_equal(simplified(mod), module(expected))


@in_each_mode
@pytest.mark.parametrize(
    "body",
    [
        "%0 = sin(%x); %0 * %0 + %y",
        "%x * annotation.checkpoint(%x) * %y",
        "%0 = %x * %y; %1 = annotation.checkpoint((%0, %0)); %1.0 * exp(%1.1)",
        "%0 = sin(%x); annotation.checkpoint(%0 * annotation.checkpoint(cos(%y))) + %0",
        "let %f = fn (%v: float64) { sin(%v) * %y }; annotation.checkpoint(%f(%f(%x)))",
        "fn (%p: float64, Primitive=1) { exp(%p) }(%x) * %y",
        "%0 = %x * %y; (%0, %0, %x)",
    ],
)
def test_values(body, mode):
    function = module(f"fn (%x: float64, %y: float64) {{ {body} }}")["main"]
    assert Feature.fGraph not in detect_feature(transform.gradient(function, mode=mode))
    check_grad(function, [np.array(0.7), np.array(-1.3)], mode=mode)


def test_a_tuple_is_seeded_by_its_first_tensor_or_by_all():
    mod = module("fn (%t: (float, float)) { (%t.0 * 2f, %t.1 * 3f) }")
    assert run(with_gradient(mod), (1.0, 1.0))[2:] == [2, 0]
    assert run(transform.FirstOrderGradient()(mod), (1.0, 1.0))[2:] == [2, 3]


def test_a_function_may_be_entered_again_with_another_function():
    mod = module("""
      def @main(%x: float) {
        let %apply = fn (%f: fn (float) -> float, %v: float) { %f(%v) };
        %apply(fn (%a: float) { %apply(fn (%b: float) { %b * %b }, %a) }, %x)
      }""")
    assert run(transform.FirstOrderGradient()(mod), 3.0) == [9, 6]


def test_recursion_through_a_global():
    mod = module("""
      def @power(%x: float, %n: int) -> float {
        if (%n == 0) { 1f } else { %x * @power(%x, %n - 1) }
      }
      def @main(%x: float) { @power(%x, 3) }""")
    gradient = with_gradient(mod)
    assert run(gradient, 2.0) == [8, 12]
    assert is_first_order(simplified(gradient)["main"])


def test_second_derivative_through_refs():
    first = transform.gradient(module("fn (%x: float) { %x * %x * %x }")["main"])
    x = relay.var("x", "float32")
    slope = relay.Function([x], relay.TupleGetItem(relay.TupleGetItem(first(x), 1), 0))
    assert run(with_gradient(baton.IRModule.from_expr(slope)), 2.0) == [12, 12]


@pytest.mark.full
def test_a_network_simplifies_to_first_order_and_compiles():
    mod = baton.IRModule.from_expr(mlp.get_net(2, image_shape=(1, 3, 3))).typed()
    arguments, gradient = random_arguments(mod["main"]), with_gradient(mod)
    assert is_first_order(simplified(gradient)["main"])
    wanted = run(gradient, *arguments)
    lazy = transform.LazyGradientInit()
    for passes in ([transform.PartialEvaluate(), lazy], [lazy, transform.PartialEvaluate()]):
        changed = after(gradient, *passes, transform.DeadCodeElimination())
        assert changed["main"].checked_type == gradient["main"].checked_type
        assert_all_close(run(changed, *arguments), wanted)
    for pair in zip(run(gradient, *arguments, kind="graph"), wanted, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-3)


def test_a_long_chain_needs_no_deep_stack():
    gradient = with_gradient(module(f"fn (%x: float) {{ {'-' * 151}%x }}"))
    assert run(simplified(gradient), 2.0) == [-2, -1]


def test_unknown_extents():
    mod = module("""fn (%x: Tensor[(2), float]) {
      fn (%v: Tensor[(?), float]) { mean(%v * %v) }(%x) }""")
    assert run(with_gradient(mod), [1.0, 3.0])[1].tolist() == [1, 3]


def test_relu_has_the_slope_one_at_zero():
    assert run(with_gradient(module("fn (%x: float) { nn.relu(%x) }")), 0.0) == [0, 1]


@in_each_mode
def test_a_users_rule_wins_and_a_missing_one_is_an_error(mode):
    mod = module("fn (%x: float64) { floor(%x) }")
    try:
        relay.op.register_gradient("floor")(lambda call, g: [g * call.args[0] * call])
        assert run(with_gradient(mod, mode), 2.5) == [2, 5]
        assert count_ops(with_gradient(mod, mode)["main"])["floor"] == 1
        with pytest.raises(AssertionError, match="gradient of %x"):
            check_grad(mod["main"], [np.array(2.5)], mode=mode)
    finally:
        relay.op.get("floor").reset_attr("FPrimalGradient")
    with (
        TempOpAttr("floor", "FPrimalGradient", lambda call, g: []),
        pytest.raises(baton.ModelError, match="each operand"),
    ):
        with_gradient(mod, mode)
    with pytest.raises(baton.UnsupportedError, match="reinterpret has no gradient"):
        with_gradient(module("fn (%x: float) { reinterpret(%x, dtype=int32) }"), mode)


def test_check_grad_can_pick_inputs():
    function = module("fn (%x: Tensor[(3), float64], %y: float64) { %x * floor(%y) }")["main"]
    inputs = [np.arange(3.0), np.array(2.0)]  # at a step of `floor`
    check_grad(function, inputs, test_inputs=inputs[:1])
    check_grad(function, mean=0.5)
    with pytest.raises(AssertionError, match="%y"):
        check_grad(function, inputs)


@pytest.mark.parametrize(
    ("text", "mode", "reason"),
    [
        ("fn [T](%x: T) { %x }", "higher_order", "generic"),
        ("fn (%f: fn () -> float) { %f() }", "higher_order", "function of tensors"),
        ("fn (%c: bool) { if (%c) { 1f } else { 2f } }", "first_order", "higher_order"),
        ("fn () { let %f = fn () -> float { %f() }; %f() }", "first_order", "recursion"),
        ("fn (%x: Tensor[(?), float]) { tile(%x, reps=[2]) }", "first_order", "static shape"),
        ("fn () { 1f }", "forward", "mode must be"),
    ],
)
def test_refusals(text, mode, reason):
    with pytest.raises(baton.BatonError, match=reason):
        transform.gradient(relay.parse_expr(text), mode=mode)


@pytest.mark.full
def test_digits_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "train_digits.py"), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1].rstrip("%")) > 95


@pytest.mark.full
@pytest.mark.parametrize("name", ["cnn", "mlp"])
def test_training_step_matches_pytorch(name):
    """With so large a rate, the new weights are all but the gradients."""
    with runpy.run_path(str(ROOT / "benchmarks/training.py"))["start"](name, 1, 1e6) as (error, _):
        assert error < 1e-4


@pytest.mark.full
@pytest.mark.parametrize("name", SETS["main"])
def test_benchmark_models_have_gradients(name):
    path = exported(name)
    shapes = {key: array.shape for key, array in np.load(path.with_suffix(".npz")).items()}
    mod, _ = relay.frontend.from_onnx(path, shapes, freeze_params=False)
    gradients = with_gradient(mod, "first_order")["main"].checked_type.ret_type.fields[1]
    assert gradients.fields == mod["main"].checked_type.arg_types


def test_the_calls_in_a_composite_ops_gradient_have_their_type_arguments():
    x, y = relay.var("x", shape=(2, 3)), relay.var("y", shape=(3, 4))
    product = relay.testing.run_infer_type(
        relay.Function([x, y], relay.einsum([x, y], "ij,jk->ki"))
    )
    found, nodes = relay.testing.run_infer_type(transform.gradient(product, mode="first_order")), []
    relay.analysis.post_order_visit(found, nodes.append)
    calls = [each for each in nodes if isinstance(each, relay.Call)]
    assert [list(x.type_args) for x in calls] == [[y.checked_type for y in x.args] for x in calls]
