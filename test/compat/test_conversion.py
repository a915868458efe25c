"""The trip from expressions to the dialect and back loses nothing, at any depth."""

import random

import numpy as np
import pytest

import baton
from baton import relay, transform
from baton.ir import IRModule, assert_structural_equal
from baton.ir.dialect import build_while, ops
from baton.ir.interpreter import interpret
from support.expressions import assert_same_values, function, primitive, tensors
from support.programs import trace

x, y = tensors(x=(2, 3), y=(2, 3))
TYPE = x.type_annotation
NO_CHANGE = transform.Pipeline("")


def random_expr(rng, pool, helper, depth):
    """An expression of the type of `x`. It may use, and so share, whatever is in `pool`."""
    pool = list(pool)

    def inner(*extra):
        return random_expr(rng, [*pool, *extra], helper, depth - 1)

    for _ in range(rng.randint(1, 4)):
        a, b, v = rng.choice(pool), rng.choice(pool), relay.Var(rng.choice("abc"), TYPE)
        match rng.randrange(12 if depth else 7):
            case 0:
                new = relay.tanh(a * b)
            case 1:
                new = relay.nn.softmax(a, axis=rng.choice([-1, 1, 0]))
            case 2:
                new = a + relay.const(np.full(rng.choice([(), (3,), (2, 3)]), rng.random()))
            case 3:
                new = relay.concatenate(list(relay.split(a, [1], axis=1))[::-1], axis=1)
            case 4:
                new = relay.TupleGetItem(relay.Tuple([a, relay.Tuple([]), b]), 2)
            case 5:
                new = helper(a)
            case 6:
                group = relay.Function([v], relay.sigmoid(v)).with_attr("Primitive", 1)
                new = group(group(a)) if rng.random() < 0.5 else group(a)
            case 7 | 8:
                new = relay.Let(v, a, inner(v))
            case 9:
                new = relay.If(relay.sum(a) < relay.sum(b), inner(), inner())
            case 10:
                closure = relay.Function([v], inner(v)).with_attr("Composite", "mine.pair")
                new = closure(a) - closure(b)
            case 11:
                f = relay.var("f")
                new = relay.Let(f, relay.Function([v], inner(v)), f(a))
        pool.append(new)
    return pool[-1] + rng.choice(pool)


def random_module(seed):
    helper = relay.GlobalVar("helper")
    body = random_expr(random.Random(seed), [x, y], helper, 3)
    return IRModule({helper: function(-x), "main": relay.Function([x, y], body)}).typed()


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("seed", range(40))
def test_round_trip_is_the_identity(seed):
    mod = random_module(seed)
    assert_structural_equal(IRModule.from_mlir(str(mod.to_mlir())), mod)
    back = NO_CHANGE(mod)
    assert back.astext() == mod.astext()
    variables = [relay.analysis.all_vars(each["main"]) for each in (mod, back)]
    assert [each.vid for each in variables[0]] == [each.vid for each in variables[1]]
    assert back.get_global_vars() == mod.get_global_vars()


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("seed", range(12))
def test_passes_keep_the_value_of_random_programs(seed):
    passes = relay.transform
    mod = random_module(seed)
    for each in (
        passes.ToANormalForm(),
        passes.ToGraphNormalForm(),
        passes.ToBasicBlockNormalForm(),
        transform.Sequential([passes.ToANormalForm(), passes.DeadCodeElimination(True)]),
        transform.Pipeline("relay-to-first-order"),
        lambda mod: relay.optimize(mod, "llvm")[0],
    ):
        with transform.PassContext(opt_level=4):
            result = each(mod)
        assert relay.analysis.well_formed(result["main"])
        assert_same_values(mod, result)


def test_attributes_spans_and_constants_survive():
    span, weights = relay.Span(relay.SourceName("net.py"), 3, 3, 1, 9), relay.const(np.ones((2, 3)))
    body = relay.Call(relay.op.get("add"), [x, weights], span=span)
    attrs = {"tag": "text", "sizes": [1, 2], "rate": 0.5, "object": {"k": 1}}
    mod = IRModule.from_expr(function(body).with_attr(attrs)).with_attr("level", 3)
    back = NO_CHANGE(mod)
    assert dict(back["main"].attrs) == attrs and back.attrs.level == 3
    assert back["main"].body.span == span and back["main"].body.args[1].data is weights.data


def test_a_variable_that_is_bound_twice_still_converts():
    mod = IRModule.from_expr(relay.Function([x], relay.Function([x], -x)(x) + x)).typed()
    assert_structural_equal(NO_CHANGE(mod), mod)


def test_unknown_extents_meet_known_ones():
    rows, helper = relay.var("rows", shape=(relay.Any(), 3)), relay.GlobalVar("helper")
    group = function(-rows).with_attr("Primitive", 1)
    mod = IRModule({helper: function(relay.exp(rows)), "main": function(helper(x) + group(x))})
    assert_structural_equal(NO_CHANGE(mod), mod.typed())


def test_a_loop_and_several_results_come_back():
    def body(a, limit):
        doubled = build_while(a, lambda s: ops.less(s, limit), lambda s: ops.add(s, s))
        return doubled, a

    module, inputs = trace(body, np.int32(3), np.int32(50))
    again = IRModule.from_mlir(module).to_mlir()
    baton.passes.run_pipeline(again, "relay-to-first-order")
    assert "relay.while" in str(again) and "relay.function" not in str(again)
    assert interpret(again, inputs) == {"y0": 96, "y1": 3}


def test_what_the_dialect_lacks_is_refused():
    with pytest.raises(baton.errors.UnsupportedError, match=r"arith.constant has no form"):
        IRModule.from_mlir("func.func @main() { %0 = arith.constant 1 : i32  return }")
    with pytest.raises(baton.TVMError, match=r"outside its scope|ill-formed"):
        IRModule.from_expr(relay.Tuple([function(y), y])).to_mlir()


def test_a_sequential_of_built_in_passes_converts_once(monkeypatch):
    calls, to_mlir = [], IRModule.to_mlir
    monkeypatch.setattr(IRModule, "to_mlir", lambda *a, **k: calls.append(1) or to_mlir(*a, **k))
    passes = relay.transform
    members = [passes.SimplifyInference(), passes.FoldScaleAxis(), passes.FuseOps()]
    with transform.PassContext(opt_level=3):
        first = transform.Sequential(members)(IRModule.from_expr(-x))
        assert len(calls) == 1
        transform.Sequential([passes.DefuseOps()])(first)
    assert_structural_equal(first, IRModule.from_expr(primitive(relay.negative, x)).typed())


class TanhToSigmoid(relay.ExprMutator):
    def visit_call(self, call):
        args = list(map(self.visit, call.args))
        return relay.sigmoid(*args) if call.op.name == "tanh" else call.op(*args)


def chain(length, activation):
    body = x
    for _ in range(length // 2):
        body = activation(body) + y
    return relay.Function([x, y], body)


@pytest.mark.parametrize("length", [3000, pytest.param(20_000, marks=pytest.mark.full)])
def test_a_long_chain(length):
    passes = relay.transform
    core = [passes.FoldConstant(), passes.SimplifyInference(), passes.EliminateCommonSubexpr()]
    core += [passes.AlterOpLayout(), passes.FuseOps(), passes.DefuseOps()]
    with transform.PassContext(opt_level=3), baton.target.Target("llvm"):
        mod = transform.Sequential(core)(IRModule.from_expr(chain(length, relay.tanh)))
    changed = TanhToSigmoid().visit(mod["main"])
    assert baton.ir.structural_equal(changed.body, chain(length, relay.sigmoid).body)
    assert mod.astext().count("tanh(") == length // 2


def test_a_long_chain_of_lets():
    mod = IRModule.from_expr(chain(3000, relay.tanh)).typed()
    lets = NO_CHANGE(relay.transform.ToANormalForm()(mod))
    assert lets.astext().count("let ") == 3000
    assert_structural_equal(relay.transform.DeadCodeElimination(True)(lets).typed(), mod)
