"""Upstream's ops give what upstream's own lowering of them does, whichever path compiles them."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from mlir.dialects import _linalg_ops_gen

from support.linalg_programs import NAMED_OPS, WAYS, Suite, named_op, options_for, with_open_extents

INPUTS = Path(__file__).with_name("Inputs")


def ways(*usual):
    return [pytest.param(way, marks=[pytest.mark.full] * (way not in usual)) for way in WAYS]


@pytest.fixture(scope="module")
def named_ops(tmp_path_factory):
    return Suite.by_upstream("".join(map(named_op, NAMED_OPS)), tmp_path_factory.mktemp("named"))


def test_no_named_op_is_left_out():
    classes = vars(_linalg_ops_gen).values()
    names = {
        x.OPERATION_NAME.removeprefix("linalg.") for x in classes if hasattr(x, "OPERATION_NAME")
    }
    elsewhere = {"broadcast", "generic", "index", "map", "reduce", "softmax", "transpose", "yield"}
    refused = {f"winograd_{part}_transform" for part in ("filter", "input", "output")}
    assert names == {*NAMED_OPS, *elsewhere, *refused}


@pytest.mark.full
@pytest.mark.parametrize("way", WAYS)
def test_named_ops(named_ops, way, monkeypatch):
    named_ops.assert_compiles_right(**options_for(way, monkeypatch))


@pytest.mark.full
@pytest.mark.parametrize("way", ["optimized", "not-raised"])
def test_named_ops_with_open_extents(named_ops, way, monkeypatch):
    text = "".join(
        named_op(name) if name == "div_unsigned" else with_open_extents(named_op(name))
        for name in NAMED_OPS
    )
    replace(named_ops, text=text).assert_compiles_right(**options_for(way, monkeypatch))


@pytest.fixture(scope="module", params=["generics", "tensors"])
def programs(request, tmp_path_factory):
    text = (INPUTS / f"{request.param}.mlir").read_text()
    return Suite.by_upstream(text, tmp_path_factory.mktemp(request.param))


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("way", ways("optimized", "not-raised"))
def test_programs(programs, way, monkeypatch):
    programs.assert_compiles_right(**options_for(way, monkeypatch))


# Each is the op, its operands' element types, and its results'.
_PREDICATES = {
    "cmpf": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
    "cmpi": "eq ne slt sle sgt sge ult ule ugt uge",
}
_ON_FLOATS = "arith.addf arith.subf arith.mulf arith.divf arith.remf arith.maximumf arith.minimumf"
_ON_FLOATS += " arith.maxnumf arith.minnumf math.atan2 math.copysign math.powf"
_OF_A_FLOAT = (
    "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf exp exp2 floor log log10"
)
_OF_A_FLOAT += " log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"
_ON_INTEGERS = "addi subi muli andi ori xori maxsi maxui minsi minui"
_BY_NONZERO = "divsi divui remsi remui ceildivsi ceildivui floordivsi"
_CASTS = {
    "extsi": ["i1 i32", "i8 i64"],
    "extui": ["i1 i32", "i8 i64"],
    "trunci": ["i32 i1", "i64 i8"],
    "sitofp": ["i1 f32", "i8 f16", "i64 f64"],
    "uitofp": ["i1 f32", "i8 f32"],
    "extf": ["f16 f64", "bf16 f32"],
    "truncf": ["f32 f16"],
    "bitcast": ["f32 i32", "f16 i16"],
}


def _function(name, sources, results, *lines):
    """Of tensors `%a`, `%b` and `%c`. The lines give `%r`, and `!t` is a type for an element."""
    arguments = ", ".join(f"%{x}: !{each}" for x, each in zip("abc", sources, strict=False))
    types = ", ".join(f"!{each}" for each in results)
    values = ", ".join(f"%r#{n}" for n in range(len(results)))
    body = "\n".join([*lines, f"return {values} : {types}"])
    text = f"func.func @{re.sub(r'[. ]', '_', name)}({arguments}) -> ({types}) {{\n{body}\n}}\n"
    return re.sub(r"!(\w+)", r"tensor<37x\1>", text)


def _arithmetic():
    # Some elements are equal, and some are NaN.
    special = "%x = math.sqrt %a : !f32", "%y = math.floor %x : !f32", "%z = math.floor %b : !f32"
    for op in _ON_FLOATS.split():
        yield _function(op, ["f32"] * 2, ["f32"], *special, f"%r = {op} %y, %b : !f32")
    for name in _OF_A_FLOAT.split():
        yield _function(f"math.{name}", ["f32"], ["f32"], f"%r = math.{name} %a : !f32")
    for name in _PREDICATES["cmpf"].split():
        test = f"%r = arith.cmpf {name}, %y, %z : !f32"
        yield _function(f"cmpf {name}", ["f32"] * 2, ["i1"], *special, test)
    for type_ in ("i1", "i8", "i64"):
        pair = [type_] * 2
        for name in _PREDICATES["cmpi"].split():
            test = f"%r = arith.cmpi {name}, %a, %b : !{type_}"
            yield _function(f"cmpi {name} {type_}", pair, ["i1"], test)
        for name in _ON_INTEGERS.split():
            yield _function(
                f"{name} {type_}", pair, pair[:1], f"%r = arith.{name} %a, %b : !{type_}"
            )
    for type_ in ("i8", "i64"):
        pair, seven = [type_] * 2, f"%seven = arith.constant dense<7> : !{type_}"
        odd, small = (f"%y = arith.{name} %b, %seven : !{type_}" for name in ("ori", "andi"))
        for name in _BY_NONZERO.split():
            result = f"%r = arith.{name} %a, %y : !{type_}"
            yield _function(f"{name} {type_}", pair, pair[:1], seven, odd, result)
        for name in ("shli", "shrsi", "shrui"):
            result = f"%r = arith.{name} %a, %y : !{type_}"
            yield _function(f"{name} {type_}", pair, pair[:1], seven, small, result)
        for name in ("absi", "ctlz", "cttz", "ctpop"):
            yield _function(f"{name} {type_}", pair, pair[:1], f"%r = math.{name} %a : !{type_}")
        factor = 0x5A3C96E1D2B4C387 >> (56 if type_ == "i8" else 0)
        large = f"%x = arith.constant dense<{factor}> : !{type_}"
        mixed = [f"%{y} = arith.muli %{x}, %x : !{type_}" for x, y in ("ay", "bz")]
        for name in ("mulsi_extended", "mului_extended"):
            result = f"%r:2 = arith.{name} %y, %z : !{type_}"
            yield _function(f"{name} {type_}", pair, pair, large, *mixed, result)
        result = f"%r:2 = arith.addui_extended %a, %b : !{type_}, !i1"
        yield _function(f"carry {type_}", pair, [type_, "i1"], result)
    for name, source, result in ((x, *y.split()) for x, each in _CASTS.items() for y in each):
        cast = f"%r = arith.{name} %a : !{source} to !{result}"
        yield _function(f"{name} {source}", [source], [result], cast)
    for name, source in (("fptosi", "%a"), ("fptoui", "%x")):
        cast = f"%r = arith.{name} {source} : !f32 to !i16"
        yield _function(name, ["f32"], ["i16"], "%x = math.exp %a : !f32", cast)
    for name in ("index_cast", "index_castui"):
        yield _function(name, ["i8"], ["index"], f"%r = arith.{name} %a : !i8 to !index")
    yield _function("with fma", ["f32"] * 3, ["f32"], "%r = math.fma %a, %b, %c : !f32")
    yield _function("fpowi", ["f32", "i32"], ["f32"], "%r = math.fpowi %a, %b : !f32, !i32")
    yield _function(
        "select", ["i1", "f16", "f16"], ["f16"], "%r = arith.select %a, %b, %c : !i1, !f16"
    )


@pytest.fixture(scope="module")
def arithmetic(tmp_path_factory):
    return Suite.by_upstream("".join(_arithmetic()), tmp_path_factory.mktemp("arithmetic"))


@pytest.mark.parametrize("way", ways())
def test_arithmetic(arithmetic, way, monkeypatch):
    arithmetic.assert_compiles_right(**options_for(way, monkeypatch))
