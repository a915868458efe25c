"""Natural numbers in unary, from the standard library's `nat.rly`."""

from typing import Any

from baton.expr.nodes import Expr
from baton.relay.backend.values import ConstructorValue
from baton.relay.prelude import Prelude

__all__ = ["add_nat_definitions", "count", "make_nat_expr", "make_nat_value"]


def add_nat_definitions(prelude: Prelude) -> None:
    """Import `nat.rly`, and give its definitions their older attributes on `prelude`."""
    prelude.mod.import_from_std("nat.rly")
    vars(prelude).update(zip(("nat", "z", "s"), prelude.mod.get_type("nat"), strict=True))
    for name in ("double", "add", "nat_nth", "nat_update", "nat_iterate"):
        setattr(prelude, name, prelude.mod.get_global_var("nat_" + name.removeprefix("nat_")))


def make_nat_expr(prelude: Prelude, n: int) -> Expr:
    zero, succ = _constructors(prelude, n)
    number = zero()
    for _ in range(n):
        number = succ(number)
    return number


def make_nat_value(prelude: Prelude, n: int) -> ConstructorValue:
    zero, succ = _constructors(prelude, n)
    number = ConstructorValue(zero.tag, [], zero)
    for _ in range(n):
        number = ConstructorValue(succ.tag, [number], succ)
    return number


def count(prelude: Prelude, n: Any) -> int:
    """The integer that a value of `nat`, from any executor, stands for."""
    (zero, succ), total = _constructors(prelude), 0
    while n.tag == succ.tag:
        [n], total = n.fields if isinstance(n, ConstructorValue) else n, total + 1
    if n.tag != zero.tag:
        raise ValueError(f"expected a value of nat, but found the tag {n.tag}")
    return total


def _constructors(prelude: Prelude, n: int = 0) -> tuple[Any, ...]:
    if n < 0:
        raise ValueError(f"a natural number cannot be {n}")
    return prelude.mod.get_type("nat")[1:]
