"""Operators that are registered from Python."""

import numpy as np
import pytest

import baton
from baton import relay, te
from baton.ir import patterns
from baton.ir.module import entry_function, parse_module
from baton.relay import transform
from baton.relay.dataflow_pattern import is_op, wildcard
from baton.relay.op import op as _op
from baton.relay.testing import run_infer_type, run_opt_pass
from support.custom_operators import forget_operators  # noqa: F401
from support.expressions import apply, assert_becomes, assert_stays, function, leaves, primitive
from support.programs import assert_close, random

x, y = (relay.var(name, shape=(4, 3)) for name in "xy")
a = random(4, 3)


def define(name, rule="Identity", compute=None, pattern=None):
    """Registers an operator, and gives the builder of its calls."""
    _op.register(name)
    _op.get(name).add_type_rel(*([rule] if isinstance(rule, str) else [name, rule]))
    if compute:
        _op.register_compute(name, compute)
        _op.register_injective_schedule(name)
    if pattern is not None:
        _op.register_pattern(name, pattern)

    def build(*args, **attrs):
        return relay.Call(_op.get(name), args, baton.ir.make_node("DictAttrs", **attrs) or None)

    return build


def scale(attrs, inputs, out_type):
    return [te.compute(out_type.shape, lambda i, j: inputs[0][i, j] * attrs["by"])]


def evaluate(kind, program, *args):
    return leaves(relay.create_executor(kind).evaluate(program)(*args))


def test_an_operator_describes_itself():
    _op.register("my.add", "Adds two tensors.")
    op = relay.op.get("my.add")
    assert op.num_inputs == -1 and not op.has_attr("TOpPattern")
    op.set_num_inputs(2)
    op.add_argument("lhs", "Tensor", "The left one.")
    op.add_argument("rhs", "Tensor", "The right one.")
    op.set_support_level(1)
    op.set_attrs_type_key("DictAttrs")
    _op.register_pattern("my.add", _op.OpPattern.ELEMWISE)
    _op.register_stateful("my.add", False)
    baton.ir.register_op_attr("my.add", "FMine", 5)
    assert op is baton.ir.Op.get("my.add") and "my.add" in baton.ir.Op.list_op_names()
    assert (op.name, op.description, op.num_inputs) == ("my.add", "Adds two tensors.", 2)
    assert (op.support_level, op.attrs_type_key) == (1, "DictAttrs")
    last = op.arguments[1]
    assert (last.name, last.type_info, last.description) == ("rhs", "Tensor", "The right one.")
    assert list(map(op.get_attr, ("TOpPattern", "TOpIsStateful", "FMine"))) == [0, False, 5]
    assert [each.name for each in relay.op.get("add").arguments] == ["lhs", "rhs"]
    for taken in ("my.add", "nn.relu", "constant"):
        with pytest.raises(baton.TVMError, match="already registered"):
            _op.register(taken)
    for wrong in ("", "two words", "let", None):
        with pytest.raises(baton.OptionError, match="words joined by dots"):
            _op.register(wrong)
    with pytest.raises(baton.OptionError, match="are Identity, Broadcast"):
        op.add_type_rel("Nothing")
    with pytest.raises(baton.UnsupportedError, match="register_implementation"):
        _op.register_compute("add", scale)


def test_built_in_type_relations():
    same, wide, test = define("same"), define("wide", "Broadcast"), define("test", "BroadcastComp")
    column = relay.var("column", shape=(2, 1, 1))
    found = run_infer_type(relay.Tuple([same(x, y), wide(x, column), test(column, x)]))
    wanted = [((4, 3), "float32"), ((2, 4, 3), "float32"), ((2, 4, 3), "bool")]
    assert list(found.checked_type.fields) == [relay.TensorType(*each) for each in wanted]
    _op.get("same").set_num_inputs(2)
    _op.register("bare")
    for wrong, reason in (
        (same(x), "takes 2 operands, not 1"),
        (same(x, column), "in same"),
        (wide(x, relay.transpose(x)), "do not broadcast"),
        (_op.get("bare")(x), "no type relation"),
        (define("odd", lambda types, attrs: 3)(x), "no type"),
        (define("silent", lambda types, attrs: None)(x), "cannot infer"),
        (same(x, relay.var("untyped")), "cannot infer"),
    ):
        with pytest.raises(baton.ModelError, match=reason):
            run_infer_type(wrong)


def test_a_rule_in_python_sees_the_attributes_and_is_asked_again():
    asked = []

    def rule(arg_types, attrs):
        asked.append(attrs)
        return relay.TensorType(arg_types[0].shape[:1], attrs["dtype"]) if asked[1:] else None

    found = run_infer_type(-define("rows", rule)(x, dtype="int32"))
    assert found.checked_type == relay.TensorType((4,), "int32")
    assert isinstance(asked[0], baton.ir.DictAttrs)


def test_text_json_the_dialect_and_patterns():
    mine = define("my.op")
    call = mine(mine(x), z=1, by=0.5, name='a "b"', axes=[[1], []], flag=True, nothing=None)
    mod = transform.InferType()(baton.IRModule.from_expr(call))
    text = str(mod.to_mlir())
    assert "my.op(%x)" in mod.astext() and 'relay.custom "my.op"(' in text
    loaded = baton.ir.load_json(baton.ir.save_json(mod))
    for again in (relay.parse(mod.astext()), loaded, baton.IRModule.from_mlir(text)):
        baton.ir.assert_structural_equal(again, mod)
        assert again["main"].body.attrs.flag is True
    pattern = is_op("my.op")(wildcard())
    assert pattern.has_attr({"z": 1}).match(call) and not pattern.match(-x)
    module = parse_module(text)
    *_, result, _ = entry_function(module).entry_block
    assert patterns.match(pattern.has_attr({"z": 1}), result.result)
    assert not patterns.match(pattern.has_attr({"z": 2}), result.result)
    with pytest.raises(baton.UnsupportedError, match=r"table of my\.op must be a number"):
        baton.IRModule.from_expr(mine(x, table={})).to_mlir()
    with pytest.raises(baton.ModelError, match="no operator 'other' is registered"):
        baton.IRModule.from_mlir(text.replace("my.op", "other"))


def test_graph_passes():
    pure, impure = (define(name, compute=scale, pattern=0) for name in ("pure", "impure"))
    opaque, bare = define("opaque", compute=scale), define("bare")
    _op.register_stateful("impure", True)
    cse, fold = [transform.EliminateCommonSubexpr()], [transform.FoldConstant()]
    once = pure(x, by=2.0)
    assert_becomes(cse, once + pure(x, by=2.0), once + once)
    assert_stays(cse, once + pure(x, by=3.0))
    assert_stays(cse, impure(x, by=2.0) + impure(x, by=2.0))
    constant = relay.const(a)
    assert_close(apply(fold, function(pure(constant, by=2.0))).body.data.numpy(), 2 * a)
    assert_stays(fold, impure(constant, by=2.0))
    kept = run_infer_type(function(bare(constant)))
    baton.ir.assert_structural_equal(run_opt_pass(kept, fold[0]), kept)
    fused = primitive(
        lambda p: relay.exp(pure(-p, by=2.0)), primitive(lambda p: opaque(p, by=1), x)
    )
    assert_becomes([transform.FuseOps()], relay.exp(pure(-opaque(x, by=1), by=2.0)), fused)


@pytest.mark.parametrize("kind", ["debug", "graph", "vm"])
def test_hooks_and_compute_functions_run(kind):
    def sums(attrs, inputs, out_type):
        k = te.reduce_axis((0, 3), "k")
        rows = te.compute((4,), lambda i: te.sum(inputs[0][i, k], axis=k))
        return [rows, te.compute((4,), lambda i: rows[i] + 1.0)]

    pair = relay.TupleType([relay.TensorType((4,))] * 2)
    scaled, totals = define("scaled", compute=scale, pattern=0), define("totals", lambda *_: pair)
    _op.register_compute("totals")(sums)
    _op.register_reduce_schedule("totals")
    outer, inner = define("outer", lambda types, _: types[0]), define("inner")
    _op.register_legalize("inner", lambda attrs, inputs, types: scaled(-inputs[0], **attrs))

    @_op.register_legalize("outer")
    def _(attrs, inputs, types):
        return inner(inputs[0], by=float(inputs[1].data.numpy()))

    program = function(totals(relay.exp(scaled(outer(x, relay.const(2.0)), by=0.25))))
    wanted = np.exp(-a / 2).sum(1)
    first, second = evaluate(kind, program, a)
    assert_close(first, wanted)
    assert_close(second, wanted + 1)


def test_legalize_and_a_build_that_the_user_steers():
    double, scaled = define("double"), define("scaled", compute=scale)
    _op.register_legalize("double", lambda attrs, inputs, types: inputs[0] + inputs[0])
    assert_becomes([transform.Legalize()], double(x), x + x)
    # Here the call is in a fused group by the time that it must go.
    with baton.transform.PassContext(opt_level=3, disabled_pass=["Legalize"]):
        assert_close(*evaluate("graph", function(scaled(double(x), by=3.0)), a), 6 * a)


def test_a_schedule_is_applied():
    scaled, asked = define("scaled", pattern=0), []
    _op.register_compute("scaled", scale)

    @_op.register_schedule("scaled")
    def _(attrs, outs, target):
        asked.append((attrs.by, target.kind.name))
        schedule = te.create_schedule([each.op for each in outs])
        schedule[outs[0]].tile([2, 3])
        return schedule

    assert_close(*evaluate("graph", function(-scaled(x + x, by=3.0)), a), -6 * a)
    assert asked == [(3.0, "llvm")]


@pytest.mark.parametrize("kind", ["debug", "vm"])
def test_open_extents_and_recursion(kind):
    define("scaled", compute=scale)
    mod = relay.parse("""#[version = "0.0.5"]
      def @main(%x: Tensor[(?, 3), float32], %n: int) -> Tensor[(?, 3), float32] {
        if (%n == 0) { %x } else { scaled(-scaled(@main(%x, %n - 1), by=-1f), by=2f) }
      }""")
    run = relay.create_executor(kind, mod).evaluate()
    for rows in (a, a[:2]):
        assert_close(run(rows, 3).numpy(), 8 * rows)


@pytest.mark.parametrize("kind", ["debug", "graph", "vm"])
def test_an_operator_that_cannot_run_says_why(kind):
    with pytest.raises(baton.UnsupportedError, match=r"bare cannot run.*register_compute"):
        evaluate(kind, function(define("bare")(x)), a)
    narrow = define("narrow", compute=lambda *_: [te.compute((4,), lambda i: 1.0)])
    with pytest.raises(baton.ModelError, match=r"compute function of narrow gives Tensor\[\(4"):
        evaluate(kind, function(narrow(x)), a)
