"""InferType."""

import pytest

import baton
from baton import relay
from baton.relay import TensorType
from baton.relay.testing import run_infer_type
from support.expressions import function, tensors

x, image = tensors(x=(2, 3), image=(1, 8, 10, 10))
w, flag = relay.var("w"), relay.var("flag", "bool")


def test_result_is_a_typed_copy():
    before = function(relay.Let(v := relay.var("v"), relay.nn.dense(x, w, units=4), v < v))
    after = run_infer_type(before)
    assert after.ret_type == TensorType((2, 4), "bool")
    assert after.params[1].type_annotation == TensorType((4, 3)) and after.params[1].vid is w.vid
    assert after.body.var.type_annotation == after.body.value.checked_type == TensorType((2, 4))
    assert w.type_annotation is None and before.ret_type is None
    with pytest.raises(ValueError):
        _ = before.body.checked_type


def test_attributes_are_not_filled_in():
    typed = run_infer_type(relay.nn.conv2d(image, relay.var("k", shape=(4, 8, 3, 3)), strides=2))
    assert typed.attrs.channels is None and typed.checked_type == TensorType((1, 4, 4, 4))


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (relay.nn.conv2d(image, w, channels=4, kernel_size=(3, 2)), (4, 8, 3, 2)),
        (relay.nn.conv2d(image, w, channels=4, kernel_size=3, kernel_layout="HWIO"), (3, 3, 8, 4)),
        (relay.nn.conv2d_transpose(image, w, channels=4, kernel_size=3), (8, 4, 3, 3)),
        (relay.nn.dense(image, w, units=7), (7, 10)),
        (relay.nn.matmul(x, w, units=7), (3, 7)),
        (relay.nn.bias_add(image, w), (8,)),
        (relay.nn.batch_norm(image, w, w, w, w, axis=3).astuple(), (10,)),
        (relay.nn.layer_norm(x, w, w), (3,)),
        (relay.nn.group_norm(image, w, w, num_groups=2), (8,)),
    ],
)
def test_operands_are_deduced(call, shape):
    assert run_infer_type(call).args[1].checked_type == TensorType(shape)


def test_a_rule_waits_for_a_later_one():
    typed = run_infer_type(relay.Tuple([relay.exp(w), relay.nn.bias_add(x, w)]))
    assert typed[0].checked_type == TensorType((3,))


def test_weight_may_have_another_dtype():
    data, weight = relay.var("d", shape=(2, 3), dtype="uint8"), relay.const([[1, 2, 3]], "int8")
    assert run_infer_type(relay.nn.dense(data, weight)).checked_type.dtype == "uint8"
    wide = relay.nn.dense(data, weight, out_dtype="int32")
    assert run_infer_type(wide).checked_type.dtype == "int32"


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        (x + image, r"cannot broadcast.*\n.*add\(%x: Tensor\[\(2, 3\), float32\], %image"),
        (x + relay.const(1), "one element type"),
        (x + w, "cannot infer"),
        (relay.nn.conv2d(image, w, channels=8, kernel_size=3, groups=2), "cannot infer"),
        (relay.nn.bias_add(x, w, axis=5), "axis 5"),
        (relay.If(x, x, x), "do not match"),
        (relay.If(flag, x, image), "do not match"),
        (relay.TupleGetItem(relay.Tuple([x]), 1), "no item 1"),
        (function(image)(x, x), "takes 1 arguments"),
        (x(x), "cannot be called"),
        (w(w), "do not match"),
        (relay.GlobalVar("absent")(x), "no function @absent"),
        (relay.Call(relay.op.get("add"), [x]), "operands"),
        (relay.Function([x], x, TensorType(())), "do not match"),
    ],
)
def test_errors_show_the_expression(expr, message):
    with pytest.raises(baton.error.TVMError, match=message):
        run_infer_type(expr)


def test_unknown_extents():
    rows = relay.var("rows", shape=(relay.Any(), 3))
    assert run_infer_type(relay.If(flag, rows, x)).checked_type == rows.type_annotation
    assert run_infer_type(function(-rows)(x)).checked_type == rows.type_annotation


def test_generic_functions_and_refs():
    a = relay.TypeVar("a")
    identity = relay.Function([p := relay.var("p", a)], p, None, [a])
    typed = run_infer_type(
        relay.Tuple([identity(x), relay.RefRead(relay.RefCreate(identity(flag)))])
    )
    assert typed.checked_type.fields == [x.type_annotation, flag.type_annotation]
    assert typed[0].type_args == [x.type_annotation]


def test_a_function_of_a_module_is_typed_on_demand():
    assert baton.IRModule.from_expr(-x)["main"].checked_type.ret_type == x.type_annotation
