"""FuseOpsByPattern, MergeCompositeFunctions, RunCodegen, and partitioning for cuDNN and oneDNN."""

import numpy as np
import pytest

import baton
from baton import relax
from baton.ir import assert_structural_equal
from baton.relax import transform
from baton.relax.backend.contrib.cudnn import partition_for_cudnn
from baton.relax.backend.contrib.dnnl import partition_for_dnnl
from baton.relax.backend.pattern_registry import get_patterns_with_prefix, register_patterns
from baton.relax.dpl import is_op, make_fused_bias_activation_pattern, wildcard
from baton.relax.testing import get_relax_matmul_module
from baton.script import ir as I
from baton.script import relax as R
from baton.script import tir as T
from support.programs import assert_close, random
from support.relax_programs import (
    ACTIVATIONS,
    CUDNN_PROGRAMS,
    conv2d_module,
    conv2d_shapes,
    function_of,
    info_of,
    operators_in,
    run,
    small_integers,
)

n = baton.tir.Var("n", "int64")
VECTOR, FOUR = R.Tensor((4,), "float32"), random(4)


def calls(*names):
    """The pattern of these unary operators, the first innermost."""
    pattern = wildcard()
    for name in names:
        pattern = is_op(f"relax.{name}")(pattern)
    return pattern


def fused(mod, *patterns, **options):
    result = transform.FuseOpsByPattern(patterns, **options)(mod)
    assert relax.analysis.well_formed(result)
    return result


def steps(mod):
    """What each binding of `main` calls."""
    values = (x.value for block in mod["main"].body.blocks for x in block.bindings)
    return [
        getattr(x.op, "name_hint", None) or x.op.name for x in values if isinstance(x, relax.Call)
    ]


@I.ir_module
class Fused:
    @R.function
    def main(x: R.Tensor((4,), "float32")):
        with R.dataflow():
            a = Fused.fused_relax_exp_relax_tanh(x)
            b = Fused.fused_relax_exp_relax_tanh(a)
            c = Fused.fused_relax_exp(b)
            R.output(c)
        return c

    @R.function(private=True)
    def fused_relax_exp_relax_tanh(x: R.Tensor((4,), "float32")):
        R.func_attr({"Composite": "toy.both", "Primitive": 1})
        with R.dataflow():
            a = R.exp(x)
            b = R.tanh(a)
            R.output(b)
        return b

    @R.function(private=True)
    def fused_relax_exp(x: R.Tensor((4,), "float32")):
        R.func_attr({"Composite": "toy.exp", "Primitive": 1})
        with R.dataflow():
            a = R.exp(x)
            R.output(a)
        return a


CHAIN = function_of(lambda x: R.exp(R.tanh(R.exp(R.tanh(R.exp(x))))), VECTOR)
TOY = ("toy.both", calls("exp", "tanh")), ("toy.exp", calls("exp"))


def test_equal_matches_share_a_function_and_earlier_entries_win():
    assert_structural_equal(fused(CHAIN, *TOY), Fused)
    assert_structural_equal(fused(Fused, *TOY), Fused)
    assert steps(fused(CHAIN, *TOY[::-1])) == ["fused_relax_exp", "relax.tanh"] * 2 + [
        "fused_relax_exp"
    ]
    assert_close(run(Fused, FOUR), np.exp(np.tanh(np.exp(np.tanh(np.exp(FOUR))))))


def test_another_match_of_one_name_is_numbered():
    mod = function_of(lambda x: R.exp(R.sum(R.exp(x))), VECTOR)
    assert steps(fused(mod, TOY[1])) == ["fused_relax_exp", "relax.sum", "fused_relax_exp1"]


def test_an_overlapping_match_is_dropped_unless_it_contains_the_earlier():
    mod = function_of(lambda x: R.exp(R.exp(R.exp(x))), VECTOR)
    assert steps(fused(mod, ("a", calls("exp", "exp")))) == [
        "fused_relax_exp_relax_exp",
        "relax.exp",
    ]
    either = calls("exp", "tanh") | calls("exp")
    assert steps(fused(CHAIN, ("a", either))) == steps(Fused)


def test_ordinary_blocks_stay():
    @R.function
    def main(x: R.Tensor((4,), "float32")):
        return R.exp(x)

    mod = baton.IRModule({"main": main})
    assert_structural_equal(fused(mod, TOY[1]), mod)


def test_the_check_and_the_attributes():
    seen, inner = [], calls("exp")

    def check(context):
        seen.append(context)
        return len(seen) == 2

    def attrs(annotated):
        return {"inner": annotated["inner"].op.name}

    pattern = is_op("relax.tanh")(inner)
    mod = fused(CHAIN, transform.FusionPattern("a", pattern, {"inner": inner}, check, attrs))
    assert steps(mod) == ["relax.exp", "relax.tanh", "fused_relax_exp_relax_tanh", "relax.exp"]
    assert mod["fused_relax_exp_relax_tanh"].attrs["inner"] == "relax.exp"
    first, second = CHAIN["main"].body.blocks[0].bindings[:2]
    assert (seen[0].matched_expr, seen[0].annotated_expr) == (second.value, {"inner": first.value})
    assert seen[0].matched_bindings == {first.var: first.value, second.var: second.value}
    assert seen[0].var_usages[first.var] == [second.var]
    assert seen[0].value_to_bound_var[first.value] is first.var


@pytest.mark.parametrize(
    ("binds", "params"), [(True, ["x1", "x0"]), (False, ["x1", "param_0", "x0"])]
)
def test_parameters_and_constants(binds, params):
    mod = function_of(lambda x, y: y * R.const(FOUR) - x, VECTOR, VECTOR)
    mod = fused(mod, ("a", wildcard() * wildcard() - wildcard()), bind_constants=binds)
    assert [x.name_hint for x in mod["fused_relax_multiply_relax_subtract"].params] == params


def test_symbols_that_no_parameter_defines_and_inner_values_that_are_used_outside():
    def body(x):
        inner = R.reshape(R.concat([x, x]), (2, n))
        return R.sum(inner), R.exp(inner)

    pattern = is_op("relax.exp")(is_op("relax.reshape")(wildcard(), wildcard()))
    mod = fused(function_of(body, R.Tensor((n,), "float32")), ("a", pattern))
    function = mod["fused_relax_reshape_relax_exp"]
    assert (function.params[1].name_hint, function.params[1].struct_info) == (
        "tir_vars",
        R.Shape([n]),
    )
    assert function.ret_struct_info == R.Tuple(*[R.Tensor((2, n), "float32")] * 2)
    total, powers = run(mod, FOUR)
    assert_close(total, np.asarray(2 * FOUR.sum()))
    assert_close(powers, np.exp([FOUR, FOUR]))


def test_a_match_that_would_feed_itself_is_dropped():
    mod = function_of(lambda x: (inner := R.exp(x)) + R.tanh(inner), VECTOR)
    assert_structural_equal(fused(mod, ("a", calls("exp") + wildcard())), mod)


def test_annotate_codegen():
    @R.function
    def fused_relax_exp_toy(x: R.Tensor((4,), "float32")):
        R.func_attr({"Codegen": "toy"})

        @R.function
        def local(x: R.Tensor((4,), "float32")):
            R.func_attr({"Composite": "toy.exp"})
            with R.dataflow():
                a = R.exp(x)
                R.output(a)
            return a

        return local(x)

    mod = fused(CHAIN, TOY[1], annotate_codegen=True)
    assert len(mod.functions) == 2 and steps(mod)[0] == "fused_relax_exp_toy"
    assert_structural_equal(mod["fused_relax_exp_toy"], fused_relax_exp_toy)
    with pytest.raises(baton.TVMError, match="must be named '<backend>"):
        fused(CHAIN, ("toy", calls("exp")), annotate_codegen=True)


def test_merge_composite_functions():
    mod = transform.MergeCompositeFunctions()(Fused)
    name = "fused_relax_exp_relax_tanh_relax_exp_relax_tanh_relax_exp_toy"
    assert steps(mod) == [name] and len(mod.functions) == 2 and relax.analysis.well_formed(mod)
    assert dict(mod[name].attrs) == {"Codegen": "toy", "global_symbol": name}
    values = [each.value for each in mod[name].body.blocks[0].bindings]
    composites = [x.attrs["Composite"] for x in values if isinstance(x, relax.Function)]
    assert composites == ["toy.both", "toy.exp"]


def test_merging_stops_at_another_back_end_and_at_a_cycle():
    def body(x):
        first = R.exp(x)
        return R.sigmoid(R.exp(first + R.tanh(first)))

    patterns = TOY[1], ("toy.add", wildcard() + wildcard()), ("other.sigmoid", calls("sigmoid"))
    mod = transform.MergeCompositeFunctions()(fused(function_of(body, VECTOR), *patterns))
    assert steps(mod) == [
        "fused_relax_exp_toy",
        "relax.tanh",
        "fused_relax_add_relax_exp_toy",
        "fused_relax_sigmoid_other",
    ]


def test_run_codegen_calls_a_users_generator_once():
    seen = []

    @baton.register_func("relax.ext.mine", override=True)
    def generate(functions, options, constant_names):
        seen.append((functions, options, constant_names))
        return [{"fused_relax_multiply_mine": lambda x, out: out.copyfrom(np.asarray(x) + 100)}]

    mod = function_of(lambda x: -(x * R.const(FOUR)), VECTOR)
    mod = fused(mod, ("mine.multiply", wildcard() * wildcard()), annotate_codegen=True)
    compiled = transform.RunCodegen({"mine": {"level": 2}})(mod)
    [([function], options, constants)] = seen
    assert_structural_equal(function, mod["fused_relax_multiply_mine"])
    assert options == {"level": 2} and [x.data.shape for x in constants] == [(4,)]
    call = compiled["main"].body.blocks[0].bindings[0].value
    assert (call.op.name, call.args[0].global_symbol) == (
        "relax.call_dps_packed",
        "fused_relax_multiply_mine",
    )
    assert call.args[1].fields == compiled["main"].params and call.sinfo_args == [VECTOR]
    assert len(compiled.functions) == len(compiled.attrs["external_mods"]) == 1
    assert_close(run(compiled, FOUR), -(FOUR + 100))


def test_a_missing_generator():
    with pytest.raises(baton.TVMError, match=r"no code generator relax\.ext\.toy"):
        transform.RunCodegen()(fused(CHAIN, *TOY, annotate_codegen=True))
    assert baton.get_global_func("relax.ext.toy", True) is None
    assert baton.get_global_func("relax.ext.cudnn", False)


def test_the_registry_lists_the_latest_first():
    register_patterns([(f"listed.{name}", wildcard()) for name in "ab"])
    assert [each.name for each in get_patterns_with_prefix("listed")] == ["listed.b", "listed.a"]


@pytest.mark.parametrize("program", CUDNN_PROGRAMS, ids=str)
def test_what_goes_to_cudnn(program):
    mod, has_relu = partition_for_cudnn(program.module_and_inputs()[0]), program.fuses_relu
    ending = "_relax_add" * program.with_bias + "_relax_nn_relu" * has_relu
    name = mod["main"].body.blocks[0].bindings[0].value.op.name_hint
    assert name == f"fused_relax_nn_conv2d{ending}_cudnn"
    left = [f"relax.nn.{program.activation}"] * (program.activation != "none" and not has_relu)
    assert operators_in(mod["main"]) == left + ["relax.add"] * program.has_residual
    composite = mod[name].body.blocks[0].bindings[0].value.attrs["Composite"]
    assert composite == f"cudnn.conv2d.nhwc_ohwi{'_bias' * program.with_bias}{'_relu' * has_relu}"


@pytest.mark.parametrize(
    ("body", "batch", "dtype", "expected"),
    [
        (
            lambda x, w, b: b + R.nn.conv2d(x, w),
            1,
            "float32",
            ["fused_relax_nn_conv2d_relax_add_cudnn"],
        ),
        (
            lambda x, w, b: ((y := R.nn.conv2d(x, w)) + b, y),
            1,
            "float32",
            ["fused_relax_nn_conv2d_cudnn", "relax.add"],
        ),
        (lambda x, w, b: R.nn.conv2d(x, w, data_layout="NHWC"), 1, "float32", ["relax.nn.conv2d"]),
        (lambda x, w, b: R.nn.conv2d(x, w), 1, "int8", ["relax.nn.conv2d"]),
        (lambda x, w, b: R.nn.conv2d(x, w), n, "float32", ["relax.nn.conv2d"]),
    ],
)
def test_the_limits_of_cudnn(body, batch, dtype, expected):
    infos = (R.Tensor(shape, dtype) for shape in ((batch, 4, 4, 4), (4, 4, 3, 3), (4, 1, 1)))
    assert steps(partition_for_cudnn(function_of(body, *infos))) == expected


def test_a_partitioned_module_survives_the_dialect_and_tvm_020s_path():
    from baton.relax.backend.cuda.cudnn import partition_for_cudnn

    mod = partition_for_cudnn(
        conv2d_module(conv2d_shapes("NHWC", True), "float16", "NHWC", R.nn.gelu)
    )
    for each in (mod, transform.RunCodegen()(mod)):
        assert_structural_equal(baton.IRModule.from_mlir(str(each.to_mlir())), each)


def regions_of(mod):
    (plan,) = relax.build(mod, "llvm")._compiled["main"].model._plans
    return [region.backend for region in plan.manifest.regions]


@pytest.mark.parametrize(
    ("layout", "activation"),
    [("NHWC", "relu"), pytest.param("NCHW", "silu", marks=pytest.mark.full)],
)
def test_the_same_flow_with_onednn(layout, activation):
    shapes = conv2d_shapes(layout, True)
    mod = conv2d_module(shapes, "float32", layout, ACTIVATIONS[activation], R.add)
    compiled, inputs = (
        transform.RunCodegen()(partition_for_dnnl(mod)),
        small_integers(shapes, "float32"),
    )
    assert regions_of(compiled) == ["dnnl"]
    assert_close(run(compiled, *inputs), run(transform.LegalizeOps()(mod), *inputs))


def test_merged_composites_run_on_onednn(tmp_path):
    x, w = random(3, 4), random(4, 4)
    mod = function_of(
        lambda x: R.nn.relu(R.matmul(R.nn.relu(R.matmul(x, R.const(w))), R.const(w.T))), info_of(x)
    )
    pattern = make_fused_bias_activation_pattern("relax.matmul", activation="relax.nn.relu")
    passes = (
        transform.FuseOpsByPattern([("dnnl.layer", pattern)]),
        transform.MergeCompositeFunctions(),
        transform.RunCodegen(),
    )
    mod = baton.transform.Sequential(passes)(mod)
    assert steps(mod) == ["relax.call_dps_packed"]
    relax.build(mod, "llvm").export_library(tmp_path / "lib.so")
    vm = relax.VirtualMachine(baton.runtime.load_module(tmp_path / "lib.so"), baton.cpu())
    assert_close(vm["main"](x).numpy(), np.maximum(np.maximum(x @ w, 0) @ w.T, 0))


def test_get_relax_matmul_module():
    options = {"bias_shape": (4,), "activation": R.nn.relu, "residual_bin_op": R.multiply}
    mod = get_relax_matmul_module(
        (2, 3, 4), (2, 4, 4), "float32", transposed_y=True, residual_activation=R.tanh, **options
    )
    assert steps(mod) == [
        f"relax.{x}" for x in ("permute_dims", "matmul", "add", "nn.relu", "multiply", "tanh")
    ]
    x, y = random(2, 3, 4), random(2, 4, 4)
    assert_close(run(mod, x, y, FOUR), np.tanh(np.maximum(x @ y.swapaxes(1, 2) + FOUR, 0) * x))
    wide = get_relax_matmul_module((3, 4), (4, 4), "int8", "int32", bias_shape=(4,))["main"]
    assert [x.struct_info.dtype for x in wide.params] == ["int8", "int8", "int32"]


def test_entry_functions_are_the_only_ones_fused():
    mod = baton.IRModule({"main": CHAIN["main"], "other": CHAIN["main"]})
    mod = transform.FuseOpsByPattern(TOY, entry_functions=["other"])(mod)
    assert_structural_equal(mod["main"], CHAIN["main"])
    assert_structural_equal(mod["other"], Fused["main"])


def test_a_wrapper_calls_one_composite_with_different_symbols():
    m = baton.tir.Var("m", "int64")
    infos = (R.Tensor((extent,), "float32") for extent in (n, m))
    mod = function_of(lambda x, y: R.concat([R.exp(x), R.exp(y)]), *infos)
    mod = fused(mod, TOY[1], ("toy.concat", is_op("relax.concat")(wildcard())))
    mod = transform.MergeCompositeFunctions()(mod)
    assert steps(mod) == ["fused_relax_exp_relax_exp_relax_concat_toy"]
    assert_close(run(mod, FOUR, FOUR[:3]), np.exp([*FOUR, *FOUR[:3]]))


def test_a_match_that_needs_a_symbol_of_its_own_making_is_dropped():
    @R.function
    def main(x: R.Tensor(dtype="float32", ndim=1)):
        k = T.int64()
        with R.dataflow():
            a = R.exp(x)
            _ = R.match_cast(a, R.Tensor((k,), "float32"))
            b = R.reshape(a, (k, 1))
            R.output(b)
        return b

    mod = baton.IRModule({"main": main})
    pattern = is_op("relax.reshape")(calls("exp"), wildcard())
    assert_structural_equal(fused(mod, ("a", pattern)), mod)
