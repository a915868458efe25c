"""BlockBuilder and IRBuilder's frames."""

import pytest

import baton
from baton import relax, tir
from baton.ir import assert_structural_equal
from baton.script import relax as R
from baton.script.ir_builder import IRBuilder
from baton.script.ir_builder import relax as relax_builder

VECTOR = R.Tensor((4,), "float32")


def test_names_and_classes_of_variables():
    x, bb = relax.Var("x", VECTOR), relax.BlockBuilder()
    with bb.function("main", [x], attrs={"kind": "test"}):
        first = bb.emit(x + x)
        with bb.dataflow():
            local = bb.emit(first * (x - x))
            named = bb.emit([local, x], "pair")
            output = bb.emit_output(named[0])
        key = bb.emit_func_output(output)
    main = bb.get()[key]
    variables = [each.var for block in main.body.blocks for each in block.bindings]
    assert [each.name_hint for each in variables] == ["gv", "lv", "lv1", "pair", "gv1"]
    assert [type(each) is relax.Var for each in variables] == [True, False, False, False, True]
    assert isinstance(bb.lookup_binding(named), relax.Tuple) and bb.lookup_binding(x) is None
    assert (key.name_hint, dict(main.attrs)) == ("main", {"kind": "test", "global_symbol": "main"})
    assert_structural_equal(bb.get(), bb.finalize())


def test_a_match_cast_and_late_parameters():
    x, bb, n = relax.Var("x", R.Tensor(ndim=1)), relax.BlockBuilder(), tir.Var("n", "int64")
    with bb.function("f", private=True, pure=False):
        y = bb.match_cast(x, R.Tensor((n,), "float32"))
        z = bb.emit(relax.op.concat([y, y]))
        bb.emit_func_output(z, params=[x])
    function = bb.get()["f"]
    assert isinstance(function.body.blocks[0].bindings[0], relax.MatchCast)
    assert z.struct_info == R.Tensor((n * 2,), "float32")
    assert (function.is_pure, dict(function.attrs)) == (False, {})
    with pytest.raises(baton.TVMError, match="declared to be"), bb.function("g", [x]):
        bb.match_cast(x, R.Tensor(ndim=2))


@pytest.mark.parametrize(("early", "late", "count"), [(1, 0, 0), (1, 0, 2), (1, 1, 1), (0, 0, 1)])
def test_a_function_ends_once_and_has_its_parameters_once(early, late, count):
    x, bb = relax.Var("x", VECTOR), relax.BlockBuilder()
    with (
        pytest.raises(RuntimeError, match="emit_func_output"),
        bb.function("f", [x] if early else None),
    ):
        for _ in range(count):
            bb.emit_func_output(x, [x] if late else None)


def test_add_func_shares_and_numbers():
    def function(body):
        x = relax.Var("x", VECTOR)
        return bb.normalize(relax.Function([x], body(x)))

    bb = relax.BlockBuilder()
    bodies = (lambda x: x + x), (lambda x: x * x), (lambda x: x + x), (lambda x: -x)
    keys = [bb.add_func(function(body), "a.b") for body in bodies]
    assert [key.name_hint for key in keys] == ["a_b", "a_b1", "a_b", "a_b2"]
    x = relax.Var("x", VECTOR)
    assert bb.normalize(keys[1](x)).struct_info == VECTOR
    with pytest.raises(baton.TVMError, match="argument 0 of a_b1"):
        bb.normalize(keys[1](relax.const(1)))
    assert len(relax.BlockBuilder(bb.get()).get().functions) == 3


def test_frames():
    with IRBuilder() as builder, relax_builder.function():
        R.func_name("main")
        R.func_attr({"kind": 1})
        x = R.arg("x", R.Tensor((4,), "float32"))
        R.func_ret_struct_info(R.Tensor(ndim=1))
        with R.dataflow() as frame:
            first = R.emit(x + x)
            second = R.emit_match_cast(first * first, VECTOR)
            last = R.emit(second - first, R.Tensor(ndim=1))
            R.output(first, last)
        R.func_ret_value(frame.output_vars[1])
    function = builder.get()
    (block,) = function.body.blocks
    variables = [each.var for each in block.bindings]
    assert [type(each) is relax.Var for each in variables] == [True, False, False, True]
    assert frame.output_vars == [variables[0], variables[3]] and function.body.body is variables[3]
    assert variables[0] is not first and variables[0].name_hint == first.name_hint
    assert block.bindings[3].value.args == [variables[2], variables[0]]
    assert variables[3].struct_info == function.ret_struct_info == R.Tensor(ndim=1)
    assert dict(function.attrs) == {"global_symbol": "main", "kind": 1}
    assert relax.analysis.well_formed(function)


def test_a_private_frame_has_no_symbol():
    with IRBuilder() as builder, relax_builder.function(is_pure=False, is_private=True):
        relax_builder.func_name("f")
        relax_builder.func_ret_value(relax_builder.arg("x", VECTOR))
    assert (dict(builder.get().attrs), builder.get().is_pure) == ({}, False)


def late(x):
    with R.dataflow():
        R.output(R.emit(-x))
        R.emit(-x)


def foreign(x):
    with R.dataflow():
        R.output(x)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x: None, "must set its result"),
        (lambda x: [R.func_ret_value(x), R.func_ret_value(x)], "only once"),
        (R.output, "inside a dataflow block"),
        (late, "cannot follow"),
        (foreign, "not a variable of this"),
    ],
)
def test_misused_frames(body, message):
    with pytest.raises(baton.TVMError, match=message), IRBuilder(), relax_builder.function():
        body(R.arg("x", VECTOR))
