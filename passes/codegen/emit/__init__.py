"""Emits scalar and vector code. Lowerings and both back ends write their arithmetic with it."""
# ruff: noqa: F401

from baton.ir.index import (
    Idx,
    Index,
    bounds,
    ceil_div,
    clamp,
    delinearize,
    greatest,
    least,
    linearize,
)
from baton.passes.codegen.emit.control import (
    choose,
    choose_all,
    combine_terms,
    fold,
    fold_nest,
    independent_loop,
    loop,
    loops,
    repeat_while,
    when,
)
from baton.passes.codegen.emit.numbers import (
    Condition,
    Number,
    Operand,
    all_of,
    call,
    compare,
    constant,
    fma,
    less,
    maximum,
    minimum,
    number,
    select,
    within,
)
