"""The relay ops that mean just what ops of the arith and math dialects do."""

from collections.abc import Callable
from functools import partial

import numpy as np
from mlir import ir

from baton.ir.dialect import build, constant_value, dtype_of, ops
from baton.passes.linalg.elementwise import SAME_NAME_IN_MATH
from baton.passes.linalg.upstream.indices import FIRST_UNSIGNED
from baton.passes.linalg.upstream.scalars import changes_only_sign
from baton.passes.linalg.upstream.scope import scalar_dtype
from baton.passes.raising.values import NoRelayFormError, insist

type Function = Callable[..., ir.Value]

_ON_NUMBERS = {
    **{f"math.{name}": name for name in SAME_NAME_IN_MATH},
    **{f"arith.add{kind}": "add" for kind in "fi"},
    **{f"arith.sub{kind}": "subtract" for kind in "fi"},
    **{f"arith.mul{kind}": "multiply" for kind in "fi"},
    **{f"math.abs{kind}": "abs" for kind in "fi"},
    **{f"arith.div{kind}": "divide" for kind in ("f", "si", "ui")},
    **{f"arith.rem{kind}": "mod" for kind in ("f", "si", "ui")},
    **{f"arith.max{kind}": "maximum" for kind in ("imumf", "si", "ui")},
    **{f"arith.min{kind}": "minimum" for kind in ("imumf", "si", "ui")},
    **{f"arith.shr{kind}": "right_shift" for kind in ("si", "ui")},
    **{f"arith.{name}i": f"bitwise_{name}" for name in ("and", "or", "xor")},
    "arith.floordivsi": "floor_divide",
    "arith.negf": "negative",
    "arith.shli": "left_shift",
    "math.powf": "power",
    "math.roundeven": "round_even",
    "math.rsqrt": "rsqrt",
}
_ON_BOOLS = {f"arith.{name}i": f"logical_{name}" for name in ("and", "or", "xor")}

_FROM_SIGNED = ("extf", "extsi", "fptosi", "index_cast", "sitofp", "truncf", "trunci")
_FROM_UNSIGNED = ("extui", "index_castui", "uitofp")

# By the number of the predicate.
_ORDERS = ("less", "less_equal", "greater", "greater_equal")
_OF_INTEGERS = ("equal", "not_equal", *_ORDERS, *_ORDERS)
_OF_FLOATS = {
    1: "equal",
    2: "greater",
    3: "greater_equal",
    4: "less",
    5: "less_equal",
    13: "not_equal",
}
_UNEQUAL, _UNORDERED = 13, 14
_OPPOSITES = {7: _UNORDERED, 9: 5, 10: 4, 11: 3, 12: 2}

# Up to here every float type holds a whole number exactly.
_LARGEST_EXPONENT = 256


def cast(value: ir.Value, dtype: np.dtype) -> ir.Value:
    return value if dtype_of(value) == dtype else ops.cast(value, dtype=dtype.name)


def unsigned(value: ir.Value) -> ir.Value:
    dtype = dtype_of(value)
    return cast(value, np.dtype(f"u{dtype.itemsize}")) if dtype.kind == "i" else value


def plain_function(name: str, dtype: np.dtype) -> Function:
    """The builder of relay ops for an op whose operands and result are all of `dtype`."""
    table = _ON_BOOLS if dtype == np.bool else _ON_NUMBERS
    if name in ("arith.maxnumf", "arith.minnumf"):
        return partial(_ignoring_nan, name.removeprefix("arith.").replace("numf", "imum"))
    insist(name in table)
    if name.endswith("ui"):
        return lambda *operands: cast(build(table[name], *map(unsigned, operands)), dtype)
    return partial(build, table[name])


def function_of(op: ir.Operation) -> Function:
    """The builder of relay ops for `op`. It takes operands that broadcast together."""
    insist(len(op.results) == 1 and len(op.operands) and "roundingmode" not in op.attributes)
    name = op.name.removeprefix("arith.")
    source, dtype = scalar_dtype(op.operands[0]), scalar_dtype(op.result)
    if name == "select":
        return ops.where
    if name == "cmpf":
        return partial(_compare_floats, op.attributes["predicate"].value)
    if name == "cmpi":
        return partial(_compare_integers, op.attributes["predicate"].value)
    if name in _FROM_UNSIGNED and dtype != np.bool:
        return lambda x: cast(unsigned(x), dtype)
    # To relay's cast, true is 1 and not -1, and any number but 0 is true.
    insist((source == np.bool) == (dtype == np.bool))
    if name in _FROM_SIGNED or changes_only_sign(op):
        return lambda x: cast(x, dtype)
    if name == "fptoui":
        return lambda x: cast(ops.cast(x, dtype=f"uint{8 * dtype.itemsize}"), dtype)
    if name == "bitcast":
        return partial(ops.reinterpret, dtype=dtype.name)
    return _power_by_integer if name == "math.fpowi" else plain_function(op.name, dtype)


def _compare_integers(predicate: int, a: ir.Value, b: ir.Value) -> ir.Value:
    insist(dtype_of(a) != np.bool or _OF_INTEGERS[predicate] in ("equal", "not_equal"))
    operands = map(unsigned, (a, b)) if predicate >= FIRST_UNSIGNED else (a, b)
    return build(_OF_INTEGERS[predicate], *operands)


def _ignoring_nan(name: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return ops.where(ops.isnan(a), b, ops.where(ops.isnan(b), a, build(name, a, b)))


def _compare_floats(predicate: int, a: ir.Value, b: ir.Value) -> ir.Value:
    if a == b and predicate in (_UNEQUAL, _UNORDERED):
        return ops.isnan(a)
    if predicate == _UNORDERED:
        return ops.logical_or(ops.isnan(a), ops.isnan(b))
    if predicate in _OF_FLOATS:
        return build(_OF_FLOATS[predicate], a, b)
    insist(predicate in _OPPOSITES)
    return ops.logical_not(_compare_floats(_OPPOSITES[predicate], a, b))


def _power_by_integer(base: ir.Value, exponent: ir.Value) -> ir.Value:
    known = constant_value(exponent)
    if known is None or np.abs(known.astype(np.float64)).max(initial=0) > _LARGEST_EXPONENT:
        raise NoRelayFormError
    return ops.power(base, ops.constant(known.astype(dtype_of(base))))
