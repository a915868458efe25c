"""Relay's text format."""

import random

import numpy as np
import pytest

import baton
from baton import relay
from baton.cli import main as cli
from baton.expr.nodes import Op
from baton.expr.operators import call_operator
from baton.ir import assert_structural_equal
from baton.parser import ParseError
from support.language import HEADER, module, random_program, run
from support.operators import DTYPES, special_values

x, y = relay.var("x"), relay.var("y")
one, two = relay.const(1), relay.const(2)

PROGRAM = """#[version = "0.0.5"]
/* Comments /* nest */. */
def @twice[A](%f: fn (A) -> A, %x: A) -> A { %f(%f(%x)) }
def @main(%x: Tensor[(1, 2), float32]) {
  let %total = ref(0f); // a cell
  %0 = nn.bias_add(%x, meta[relay.Constant][0], axis=-1);
  ref_write(%total, sum(%0 * %0, axis=[0, 1]));
  let %halve = fn (%v: float32) { %v / 2f };
  if (ref_read(%total) > 1f) { (@twice(%halve, ref_read(%total)),).0 } else { -1f }
}
#[metadata]
{"relay.Constant": [{"dtype": "float32", "shape": [2], "base64": "AACAPwAAAEA="}]}
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 1 - 2", one + two * one - two),
        ("1 < 2 == (2 >= 1)", relay.equal(one < two, two >= one)),
        ("-(1 / -2)", -(one / relay.const(-2))),
        (
            "(1f, 1.5, 2e3f64)",
            relay.Tuple([relay.const(1.0), relay.const(1.5), relay.const(2e3, "float64")]),
        ),
        (
            "(True, 3u8, ())",
            relay.Tuple([relay.const(True), relay.const(3, "uint8"), relay.Tuple([])]),
        ),
        (
            "((1,),).0.0",
            relay.TupleGetItem(relay.TupleGetItem(relay.Tuple([relay.Tuple([one])]), 0), 0),
        ),
        ("let %x = 1; let %x = %x; %x", relay.Let(x, one, relay.Let(y, x, y))),
        ("let %f = fn () { %f() }; %f", relay.Let(x, relay.Function([], x()), x)),
        ("%0 = 1 + 2; %0 * %0", (shared := one + two) * shared),
        ("1;; 2", relay.Let(x, one, two)),
        ("ref_write(ref(1), 2)", relay.RefWrite(relay.RefCreate(one), two)),
        ("if (1) { 1 } else if (2) { 2 } else { 1 }", relay.If(one, one, relay.If(two, two, one))),
        ("free_var %x; nn.conv2d(%x, %x, padding=[1, 1])", relay.nn.conv2d(x, x, padding=1)),
        ("fn (%x, Primitive=1) { %x }", relay.Function([x], x).with_attr("Primitive", 1)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_expressions(text, expected):
    assert_structural_equal(relay.parse_expr(text), expected, map_free_vars=True)


def test_types():
    text = """fn (%a: int, %b: Tensor[(1), float], %c: (Tensor[(?, 3), uint1],),
        %d: fn () -> Ref[()]) { () }"""
    assert [each.type_annotation for each in relay.parse_expr(text).params] == [
        relay.scalar_type("int32"),
        relay.TensorType([1]),
        relay.TupleType([relay.TensorType([relay.Any(), 3], "bool")]),
        relay.FuncType([], relay.RefType(relay.TupleType([]))),
    ]


def test_a_module_is_typed_and_an_expression_is_not():
    mod = baton.parser.parse(PROGRAM)
    assert mod["main"].body.checked_type == relay.scalar_type("float32")
    assert run(mod, np.ones((1, 2), "float32")) == [13 / 4]
    assert relay.parse_expr(HEADER + "fn (%x: int32) { %x }").ret_type is None


def test_line_ends_marks_and_tabs_make_no_difference():
    text = "\ufeff" + PROGRAM.replace("\n", "\r\n").replace("  ", "\t")
    assert_structural_equal(relay.fromtext(text), relay.parse(PROGRAM))


def test_the_old_header_gives_a_function():
    assert_structural_equal(relay.parser.fromtext("v0.0.4\nfn (%x) { %x }"), relay.Function([x], x))
    assert "f" in relay.fromtext("v0.0.4\ndef @f() { 1 }")


def test_a_module_and_a_table_can_be_given():
    start, table = module("def @double(%x: int32) { %x + %x }"), {"relay.Constant": [two]}
    text = HEADER + "def @main() { @double(meta[relay.Constant][0]) }"
    assert run(relay.parse(text, "name", start, table)) == [4]


def test_constants_of_every_dtype_survive():
    arrays = [special_values(dtype) for dtype in DTYPES]
    values = [*arrays, np.zeros((2, 0)), *(np.array(each) for array in arrays for each in array)]
    whole = relay.Tuple([relay.const(each, each.dtype) for each in values])
    assert_structural_equal(relay.parse_expr(whole.astext()), whole)


def test_attributes_of_every_operator_survive():
    samples = {"bool": True, "float": -0.1, "int": -2, "int_lists": [[1, 2], []], "string": "int8"}
    calls = [
        call_operator(name, [one], {k: samples.get(v.kind, [3, 1]) for k, v in attributes.items()})
        for name in Op.list_op_names()
        if (attributes := Op.get(name).schema.attributes)
    ]
    whole = relay.Tuple([*calls, relay.clip(one, -np.inf, 1e-30)])
    assert_structural_equal(relay.parse_expr(whole.astext()), whole)


def test_awkward_names_survive():
    a, b, c = relay.TypeVar("int32"), relay.TypeVar("a b"), relay.TypeVar("T")
    params = [relay.Var(name, type_) for name, type_ in [("0", a), ("0", b), ("é */", c)]]
    function = relay.Function(params, params[1], None, [a, b, c]).with_attr("a-b", ['"/*', 0.5])
    mod = baton.IRModule({'a "b".c': function}, attrs={"ref": "x"}).typed()
    assert_structural_equal(relay.parse(mod.astext()), mod)


def test_depth_is_no_obstacle():
    expr = relay.parse_expr("(1 + " * 3000 + "1" + ")" * 3000)
    assert relay.analysis.list_op_freqs(expr) == {"add": 3000}


@pytest.mark.parametrize(
    ("line", "column", "reason"),
    [
        ("def @f() { 1 + }", 16, "expected an expression, but found '}'"),
        ("def @f() { 1 $ }", 14, r"unexpected '\$'"),
        ("def @f() { %y }", 12, "%y is not declared"),
        ("def @f() { @g() }", 12, "no function @g"),
        ("def @f() { nn.nope(1) }", 12, "no operator 'nn.nope'"),
        ("def @f() { sum(1, axes=1) }", 12, "no attribute 'axes'"),
        ("def @f(%x: float7) { 1 }", 12, "no type float7"),
        ("def @f() { 9999999999 }", 12, "does not fit int32"),
        ("def @f() { %x = 1; 1 }", 12, "write `let"),
        ("def @f() { meta[relay.Constant][0] }", 12, "no relay.Constant number 0"),
        ("def @f() { 1 } def @f() { 1 }", 16, "defined twice"),
        ("def @f() {\t1 + 1f }", 14, "element type"),
        ("def @f() -> bool { 1 }", 1, "do not match"),
        ("def @f() { 1 } /* ", 16, "never ends"),
        ("type List[A] { Nil(B) }", 20, "there is no type B"),
    ],
)
def test_an_error_shows_the_line_with_a_caret(line, column, reason):
    with pytest.raises(ParseError, match=f"(?s)^here:2:{column}: .*{reason}") as caught:
        relay.parse(HEADER + line, "here")
    shown, caret = str(caught.value).split("\n")[-2:]
    assert (shown, caret) == ("  " + line.replace("\t", " "), " " * (column + 1) + "^")


@pytest.mark.parametrize("text", ["def @f() { 1 }", '#[version = "0.0.9"]', HEADER + "1", ""])
def test_a_module_needs_its_header_and_definitions(text):
    with pytest.raises(ParseError, match=r"header|version|parse_expr"):
        relay.parse(text)


@pytest.mark.parametrize("count", [400, pytest.param(20_000, marks=pytest.mark.full)])
def test_mangled_text_gives_a_parse_error_and_nothing_else(count):
    draw, refused = random.Random(count), 0
    texts = [PROGRAM] * 20 + [random_program(2)[0].astext()]
    pieces = [
        *"()[]{}<>,;:.=-?%@\"\\'_09ef \n\0é",
        "9" * 30,
        "1e999",
        "fn",
        "ref",
        "/*",
        "None",
        "[]",
    ]
    for _ in range(count):
        text = draw.choice(texts)
        start, other = draw.randrange(len(text)), draw.randrange(len(text))
        piece = draw.choice(["", draw.choice(pieces), text[other : other + draw.randint(1, 12)]])
        try:
            relay.parse(text[:start] + piece + text[start + draw.randint(0, 5) :])
        except ParseError as error:
            refused += str(error).endswith("^")
    assert refused > count / 2


def test_a_file_is_a_model(tmp_path, capsys):
    path, inputs, outputs = (tmp_path / name for name in ("a.relay", "in.npz", "out.npz"))
    path.write_text(PROGRAM)
    np.savez(inputs, x=np.ones((1, 2), "float32"))
    assert not cli(["run", str(path), "--inputs", str(inputs), "--output", str(outputs)])
    assert list(np.load(outputs).values()) == [13 / 4]
    path.write_text(PROGRAM.replace("2f", "2"))
    assert cli(["import", str(path)]) == 1
    assert f"{path}:8:" in capsys.readouterr().err
    path.write_bytes(b"\xff\xfe")
    with pytest.raises(baton.ModelError, match="UTF-8"):
        baton.compile(path)
