"""Puts each match of a table of patterns in an inline function with the attribute `Composite`.

Earlier entries win, since a function that has been made is not searched again.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from baton.errors import OptionError
from baton.expr.inference import infer_expression
from baton.expr.module import IRModule
from baton.expr.nodes import Call, Constant, Expr, Function, Op, Tuple, TupleGetItem, TupleWrapper
from baton.expr.patterns.rewriting import partition
from baton.expr.traversal import post_order
from baton.ir.patterns import language as p
from baton.offload.registry import find_backend, has_backend
from baton.passes.host.expr_pass import register_expr_pass
from baton.passes.partition.annotations import each_function

type Entry = tuple[str, p.DFPattern, Callable[[Expr], object]]

_TABLES: dict[str, Callable[[], Any]] = {}


def register_pattern_table(compiler: str, table: Any = None) -> Any:
    """Store a table, or a function that gives one. Without `table`, this is a decorator."""

    def register(given: Any) -> Any:
        _TABLES[compiler] = given if callable(given) else lambda: given
        return given

    return register if table is None else register(table)


def get_pattern_table(compiler: str) -> Any:
    """The table that is registered by this name, or else its back end's, or else None."""
    if compiler in _TABLES:
        return _TABLES[compiler]()
    return list(find_backend(compiler).patterns()) if has_backend(compiler) else None


def as_entries(table: Iterable[Sequence[Any]]) -> list[Entry]:
    entries = []
    for entry in table:
        if not isinstance(entry, tuple | list) or len(entry) not in (2, 3):
            raise OptionError("a pattern table holds (name, pattern) or (name, pattern, check)")
        name, pattern, check = (*entry, None)[:3]
        entries.append((str(name), _as_pattern(pattern), check or (lambda _: True)))
    return entries


def _as_pattern(given: Any) -> p.DFPattern:
    """Early tables held expressions, whose variables stood for any input."""
    if isinstance(given, p.DFPattern):
        return given
    given = given.astuple() if isinstance(given, TupleWrapper) else given
    if not isinstance(given, Expr):
        raise OptionError(f"expected a pattern or an expression, but found {given!r}")
    patterns: dict[Expr, p.DFPattern] = {}
    for node in post_order(given):
        parts = [patterns[child] for child in node.children]
        match node:
            case Op():
                patterns[node] = p.is_op(node.name)
            case Call():
                patterns[node] = p.CallPattern(parts[0], parts[1:])
            case Tuple():
                patterns[node] = p.is_tuple(parts)
            case TupleGetItem():
                patterns[node] = p.is_tuple_get_item(parts[0], node.index)
            case Constant():
                patterns[node] = p.is_constant()
            case _ if not parts:
                patterns[node] = p.wildcard()
            case _:
                raise OptionError(f"a pattern cannot be made of a {type(node).__name__}")
    return patterns[given]


def merge_composites(module: IRModule, entries: Sequence[Entry]) -> IRModule:
    functions = {key.name_hint: function for key, function in module.typed().functions.items()}

    def merge(function: Function) -> Function:
        present = {node.name for node in post_order(function) if isinstance(node, Op)}
        for name, pattern, check in entries:
            if not p.required_operators(pattern) <= present:
                continue
            changed = partition(pattern, function, {"Composite": name}, check)
            if changed is not function:
                function = infer_expression(changed, functions)
        return function

    return each_function(module, merge)


@register_expr_pass("relay-merge-composite")
def merge_composite(module: IRModule, *, tables: tuple[str, ...] = ()) -> IRModule:
    """Make a composite function of each match of the pattern tables with these names."""
    entries = []
    for name in tables:
        if (table := get_pattern_table(name)) is None:
            raise OptionError(f"there is no pattern table {name!r}; see register_pattern_table")
        entries += as_entries(table)
    return merge_composites(module, entries)
