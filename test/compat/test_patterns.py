"""`relay.dataflow_pattern`: matching, partitioning and rewriting expressions."""

import pytest

import baton
from baton import relay
from baton.ir import assert_structural_equal
from baton.relay import dataflow_pattern as dp
from baton.relay.dataflow_pattern import is_constant, is_op, is_var, wildcard

x, y, z, w = (relay.var(name, shape=(2, 3)) for name in "xyzw")
nn = relay.nn
ELEMENTWISE = {"TOpPattern": relay.op.OpPattern.ELEMWISE}


def outlined(name, build, *args, **attrs):
    params = [relay.var("p") for _ in args]
    function = relay.Function(params, build(*params))
    return function.with_attr({"PartitionedFromPattern": name, **attrs})(*args)


def test_builders_give_the_classes_and_fields_of_relay():
    a, b = wildcard(), is_var("b")
    call, either, fields = a + b, a | b, dp.is_tuple([a, b])
    assert isinstance(call, dp.CallPattern) and list(call.args) == [a, b]
    assert isinstance(call.op, dp.ExprPattern) and call.op.expr is relay.op.get("add")
    assert isinstance(either, dp.AltPattern) and (either.left, either.right) == (a, b)
    assert isinstance(fields, dp.TuplePattern) and fields.fields == [a, b] and fields[1] is b
    assert isinstance(dp.has_dtype("int8"), dp.DataTypePattern)
    assert isinstance(a.dominates(b), dp.DominatorPattern)


def test_bad_patterns_are_refused():
    with pytest.raises(baton.BatonError, match="no operator 'conv'"):
        is_op("conv")
    with pytest.raises(TypeError, match="expected a pattern, but found Var"):
        is_op("add")(wildcard(), x)
    with pytest.raises(TypeError, match="astuple"):
        wildcard().match(relay.split(x, 2))


def cases():
    any_, same = wildcard, wildcard()
    pair, one = relay.Tuple([x, y]), relay.const(1.0)
    relu = is_op("nn.relu")
    yield is_var("x"), x, y
    yield is_var(), x, one
    yield is_constant(), one, x
    yield dp.is_expr(relay.const(1.0)), one, relay.const(2.0)
    yield relu(any_()), nn.relu(x), relay.exp(nn.relu(x))
    yield is_op("add")(None), x + y, x - y
    yield any_()(any_()), relay.exp(x), x + y
    yield same * same, x * x, x * y
    yield any_() + is_constant(), one + x, one - x
    yield any_() - is_constant(), x - one, one - x
    yield (same + any_()) * same, (x + y) * y, (x + y) * z
    yield is_var("x") * is_var("y") / is_var("z"), x * (y / z), x * (z / y)
    yield is_var("x") * (is_var("y") / is_var("z")), (y * x) / z, (x * z) / y
    yield (relu | is_op("exp"))(any_()), relay.exp(x), relay.log(x)
    yield (any_() + any_()).optional(relu), nn.relu(x + y), nn.relu(x - y)
    yield dp.is_tuple([is_var("x"), any_()]), pair, relay.Tuple([x, y, z])
    yield dp.is_tuple(None), pair, x
    yield dp.is_tuple_get_item(any_(), 1), relay.TupleGetItem(pair, 1), relay.TupleGetItem(pair, 0)
    yield dp.is_tuple_get_item(any_()), relay.TupleGetItem(pair, 1), pair
    yield dp.is_if(any_(), is_var("x"), any_()), relay.If(w, x, y), relay.If(w, y, x)
    yield dp.is_let(same, is_constant(), same), relay.Let(x, one, x), relay.Let(x, one, y)
    yield dp.FunctionPattern([same], relu(same)), relay.Function([x], nn.relu(x)), nn.relu(x)
    yield dp.FunctionPattern(None, relu(None)), relay.Function([x, y], nn.relu(x)), x
    yield any_().has_attr(ELEMENTWISE)(None), nn.relu(x), x + y
    yield dp.has_attr({"axis": [1]}), relay.sum(x, 1), relay.sum(x, 0)
    yield dp.has_attr({"alpha": 0.1}), nn.leaky_relu(x, 0.1), nn.relu(x)
    plain = relay.Function([x], x)
    yield dp.has_attr({"Composite": "a"}), plain.with_attr("Composite", "a"), plain
    yield dp.has_type(relay.TensorType((2, 3))), x + y, relay.sum(x)
    yield dp.has_dtype("int8"), x.astype("int8"), x + y
    yield dp.has_shape((3, 2)), relay.transpose(x), relay.var("untyped")
    yield any_() + dp.has_shape((2, 3)), relay.var("untyped") + x, relay.var("untyped") + one
    yield any_().where(lambda node: node is y), y, x
    shared = relay.exp(x)
    yield relu(any_().used_once()) + any_(), nn.relu(shared) + y, nn.relu(shared) + shared


@pytest.mark.parametrize(("pattern", "hit", "miss"), list(cases()))
def test_match(pattern, hit, miss):
    assert pattern.match(hit)
    assert not dp.match(pattern, miss)


def diamond_pattern():
    path = wildcard().has_attr(ELEMENTWISE)(wildcard()) | wildcard() + wildcard()
    return dp.dominates(is_op("nn.dense")(wildcard(), wildcard()), path, wildcard() + wildcard())


def diamond(data, weight):
    top = nn.dense(data, weight)
    return nn.relu(nn.relu(top)) + relay.exp(top)


def test_dominators():
    pattern, top, other = diamond_pattern(), nn.dense(x, y), nn.dense(y, x)
    assert pattern.match(diamond(x, y))
    assert pattern.match(nn.relu(top + relay.const(1.0)) + top)
    assert not pattern.match(nn.softmax(top) + top)
    assert not pattern.match(nn.relu(top) + nn.relu(other))
    assert not pattern.match(nn.relu(top) + nn.relu(z))
    assert not pattern.match(x + y)


def test_a_dominator_needs_every_use_of_its_parent():
    name = "nn.dense_nn.relu_nn.relu_exp_add_"
    assert_structural_equal(
        diamond_pattern().partition(diamond(x, y)), outlined(name, diamond, x, y)
    )
    top = nn.dense(x, y)
    leaking = (nn.relu(top) + top) * top
    assert diamond_pattern().partition(leaking) is leaking


def test_a_dominator_follows_a_path_of_any_length():
    value = top = nn.dense(x, y)
    for _ in range(3000):
        value = nn.relu(value)
    assert diamond_pattern().match(value + top)


def test_parameters_follow_the_leaves_of_the_pattern():
    pattern = is_op("exp")(wildcard()) + wildcard()
    result = pattern.partition(y + relay.exp(x), {"Composite": "a"})
    expected = outlined("exp_add_", lambda p, q: q + relay.exp(p), x, y, Composite="a")
    assert_structural_equal(result, expected)
    assert [each.name_hint for each in result.op.params] == ["FunctionVar_0_0", "FunctionVar_0_1"]
    expected = outlined("exp_add_", lambda p: relay.exp(p) + p, x)
    assert_structural_equal(pattern.partition(relay.exp(x) + x), expected)


def test_only_a_wildcard_makes_a_constant_an_argument():
    one = relay.const(1.0)
    for leaf in is_constant(), dp.is_expr(one), is_var() | is_constant():
        embedded = outlined("subtract_", lambda p: p - one, x)
        assert_structural_equal((wildcard() - leaf).partition(x - one), embedded)
    passed = outlined("subtract_", lambda p, q: p - q, x, one)
    assert_structural_equal((wildcard() - wildcard()).partition(x - one), passed)
    assert_structural_equal(is_op("subtract")(None).partition(x - one), passed)


def test_tuples_items_and_functions_are_named():
    def build(p, q):
        return relay.split(relay.concatenate([p, q], 0), 2)[0]

    pattern = dp.is_tuple_get_item(is_op("split")(is_op("concatenate")(dp.is_tuple(None))))
    expected = outlined("Tuple_concatenate_split_TupleGetItem0_", build, x, y)
    assert_structural_equal(pattern.partition(build(x, y)), expected)

    inner, parameter = relay.Function([w], relay.exp(w)), wildcard()
    pattern = dp.FunctionPattern([parameter], is_op("exp")(parameter))(wildcard())
    assert_structural_equal(pattern.partition(inner(x)), outlined("exp_FunctionCall_", inner, x))


def test_matches_are_taken_from_the_output_and_never_overlap():
    pattern = is_op("exp")(is_op("exp")(wildcard()))
    result = pattern.partition(relay.exp(relay.exp(relay.exp(x))))
    expected = outlined("exp_exp_", lambda p: relay.exp(relay.exp(p)), relay.exp(x))
    assert_structural_equal(result, expected)
    assert pattern.partition(result) is result


def test_an_inner_value_may_be_used_only_on_the_way_to_the_root():
    inner = relay.exp(x)
    pattern = is_op("exp")(wildcard()) - wildcard()
    leaking = (inner - y) * inner
    assert pattern.partition(leaking) is leaking
    expected = outlined("exp_subtract_", lambda p, q: relay.exp(p) - q, x, nn.relu(inner))
    assert_structural_equal(pattern.partition(inner - nn.relu(inner)), expected)


def test_check_sees_the_root():
    result = is_op("sum")(None).partition(
        relay.sum(x, 0) + relay.sum(x, 1), check=lambda call: call.attrs.axis == [1]
    )
    assert_structural_equal(
        result, relay.sum(x, 0) + outlined("sum_", lambda p: relay.sum(p, 1), x)
    )


class Rule(dp.DFPatternCallback):
    def __init__(self, pattern, replace, **options):
        super().__init__(**options)
        self.operand = wildcard()
        self.pattern, self.replace = pattern(self.operand), replace

    def callback(self, pre, post, node_map):
        return self.replace(*node_map[self.operand])


def test_callbacks_apply_in_order_until_nothing_changes():
    cancel = Rule(lambda p: is_op("log")(is_op("exp")(p)), lambda operand: operand)
    expand = Rule(is_op("sqrt"), relay.exp)
    assert dp.rewrite([cancel, expand], relay.log(relay.log(relay.sqrt(relay.sqrt(x))))) is x
    assert_structural_equal(expand.rewrite(relay.sqrt(relay.sqrt(x))), relay.exp(relay.exp(x)))


def test_a_rule_that_matches_its_own_result():
    def grow(operand):
        return relay.exp(nn.relu(operand))

    with pytest.raises(baton.BatonError, match="100 applications"):
        dp.rewrite(Rule(is_op("exp"), grow), relay.exp(x))
    once = Rule(is_op("exp"), grow, rewrite_once=True)
    assert_structural_equal(dp.rewrite(once, relay.exp(x)), grow(x))
    # It retires only after a sweep in which it has changed something.
    assert_structural_equal(
        dp.rewrite([once, Rule(is_op("log"), relay.exp)], relay.log(x)), grow(x)
    )


def test_a_callback_may_require_types():
    mod = baton.IRModule({"f": relay.Function([w], relay.transpose(w))})
    rule = Rule(
        is_op("exp"), lambda e: relay.zeros(e.checked_type.shape, "int8"), require_type=True
    )
    result = dp.rewrite(rule, relay.exp(mod.get_global_var("f")(x)), mod)
    assert_structural_equal(result, relay.zeros((3, 2), "int8"))
