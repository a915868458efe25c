"""Formulas of sizes as text, in Python's syntax: `batch * seq`, `(height + 1) // 2`."""

import ast
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from baton.errors import ModelError
from baton.ir.index import Atom, Idx, Operation, greatest, least, offset_of, terms_of

_OPERATORS: dict[type, Callable[[Any, Any], Idx]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: lambda a, b: a // _divisor(b),
    ast.Mod: lambda a, b: a % _divisor(b),
}
FUNCTIONS = {"min": least, "max": greatest}


def write_formula(formula: Idx) -> str:
    parts = [(k, _write_atom(atom, is_alone=k == 1)) for atom, k in terms_of(formula)]
    if offset_of(formula) or not parts:
        parts.append((offset_of(formula), ""))
    text = ""
    for k, atom in parts:
        term = f"{abs(k)} * {atom}" if atom and abs(k) != 1 else atom or str(abs(k))
        text += (" - " if k < 0 else " + ") + term if text else "-" * (k < 0) + term
    return text


def write_formulas(formulas: Sequence[Idx]) -> str:
    return ", ".join(map(write_formula, formulas))


def _write_atom(atom: Atom, *, is_alone: bool) -> str:
    if not isinstance(atom, Operation):
        return repr(atom)
    if atom.kind in FUNCTIONS:
        return f"{atom.kind}({write_formulas([atom.left, atom.right])})"
    if atom.kind == "*":
        return " * ".join(_write_atom(factor, is_alone=False) for factor in atom.factors)
    sides = [write_formula(side) for side in (atom.left, atom.right)]
    text = f" {atom.kind} ".join(side if " " not in side else f"({side})" for side in sides)
    return text if is_alone else f"({text})"


def read_formulas(text: str, names: Mapping[str, Idx]) -> tuple[Idx, ...]:
    """The formulas between the commas of `text`, with these values for their names."""

    def read(node: ast.expr) -> Idx:
        match node:
            case ast.Constant(value=int(value)):
                return value
            case ast.Name(id=name) if name in names:
                return names[name]
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -read(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](read(left), read(right))
            case ast.Call(func=ast.Name(id=name), args=[a, b], keywords=[]) if name in FUNCTIONS:
                return FUNCTIONS[name](read(a), read(b))
        known = ", ".join(names) or "none"
        raise ModelError(f"cannot read {ast.unparse(node)!r} in a formula; the sizes are: {known}")

    return tuple(map(read, _parse(text)))


@functools.lru_cache(maxsize=4096)
def _parse(text: str) -> list[ast.expr]:
    try:
        tree = ast.parse(f"[{text}]", mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        tree = None
    if not isinstance(tree, ast.List):
        raise ModelError(f"{text!r} is not a list of formulas")
    return tree.elts


def _divisor(divisor: Idx) -> Idx:
    """A divisor is 0 only where a check has failed or a tensor is empty, so any result will do."""
    return greatest(divisor, 1)
