"""Relay's text format."""

from __future__ import annotations

import base64
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from baton.expr.data_types import TypeData, reached_definitions
from baton.expr.match import Match, constructors_in, show_pattern
from baton.expr.nodes import (
    Call,
    Constant,
    Constructor,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Op,
    RefCreate,
    RefRead,
    RefWrite,
    Tuple,
    TupleGetItem,
    Var,
    to_text,
)
from baton.expr.scopes import Scope, Scopes
from baton.expr.traversal import post_order
from baton.expr.types import FuncType, GlobalTypeVar, Type, TypeVar, map_type, show_type_params
from baton.expr.variables import free_vars
from baton.support.recursion import Recursive, run_recursive

if TYPE_CHECKING:
    from baton.expr.module import IRModule

HEADER = '#[version = "0.0.5"]'
_SUFFIXES = {"int32": "", "float32": "f", "float64": "f64", "int64": "i64"}
_NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)
_KEYWORDS = {"True", "False", "Ref", "Tensor", "fn", "if", "meta", "ref", "ref_read", "ref_write"}
_KEYWORDS |= {"attributes", "def", "else", "extern", "free_var", "let", "match", "type"}
_RESERVED_TYPE = re.compile(r"_|bool|(u?int|b?float)\d*")
_REF_FORMS = {RefCreate: "ref", RefRead: "ref_read", RefWrite: "ref_write"}


@to_text.register(Expr)
def astext(
    root: Expr | IRModule,
    show_meta_data: bool = False,
    annotate: Callable[[Expr], str] | None = None,
    is_bare: bool = False,
) -> str:
    """The program as text. Bare text has no header, and no mention of the constants' data.

    Unless it is bare, an expression comes after the definitions of the data types that it uses.
    """
    printer = _Printer(annotate)
    if not isinstance(root, Expr):
        printer.define(root.definitions.values())
    elif not is_bare:
        printer.define(reached_definitions(_mentioned_types(root), {}).values())
    if is_bare:
        return printer.print(root)
    text = f"{HEADER}\n{printer.print(root)}"
    if not printer.constants:
        return text
    if not show_meta_data:
        return f"{text}\n/* astext(show_meta_data=True) also prints the constants' data. */"
    metadata = {"relay.Constant": [_encode(each.data.numpy()) for each in printer.constants]}
    return f"{text}\n#[metadata]\n{json.dumps(metadata, indent=2)}"


def describe(node: Expr, type_of: Callable[[Expr], Type | None] = lambda _: None) -> str:
    """One line for a message, which shows the operands by their names and types."""

    def brief(expr: Expr) -> str:
        if isinstance(expr, Call) and isinstance(expr.op, Op | GlobalVar | Var | Constructor):
            return f"{brief(expr.op)}(...)"
        if isinstance(expr, Var | GlobalVar):
            return "%@"[isinstance(expr, GlobalVar)] + expr.name_hint
        if isinstance(expr, Constructor):
            return expr.name_hint
        return expr.name if isinstance(expr, Op) else f"<{expr.hook}>"

    def operand(expr: Expr) -> str:
        is_callee = isinstance(node, Call) and expr is node.op
        type_ = None if is_callee else type_of(expr)
        return f"{brief(expr)}: {type_}" if type_ else brief(expr)

    parts = [operand(child) for child in node.children]
    match node:
        case Function():
            return f"fn ({', '.join(parts[:-1])}) {{ {parts[-1]} }}"
        case Let():
            return f"let {parts[1]} = {parts[0]}; ..."
        case If():
            return f"if ({parts[0]}) {{ {parts[1]} }} else {{ {parts[2]} }}"
        case Match():
            clauses = (f"{each.lhs} => {operand(each.rhs)}" for each in node.clauses)
            return f"match ({parts[0]}) {{ {', '.join(clauses)} }}"
        case TupleGetItem():
            return f"({parts[0]}).{node.index}"
    return brief(node) if _is_atom(node) else _one_line(node, parts)


def _is_atom(node: Expr) -> bool:
    return isinstance(node, Var | GlobalVar | Constant | Op | Constructor)


def _mentioned_types(root: Expr) -> Iterator[Type]:
    for node in post_order(root):
        yield from (each.belong_to for each in constructors_in(node))
        yield from getattr(node, "type_args", ())
        yield from filter(None, (getattr(node, x, None) for x in ("type_annotation", "ret_type")))


def _printed_children(node: Expr) -> Iterable[Expr]:
    """An inline function reads best just before its call."""
    return (*node.args, node.op) if isinstance(node, Call) else node.children


def _encode(data: np.ndarray) -> dict[str, Any]:
    content = base64.b64encode(data.tobytes()).decode()
    return {"dtype": data.dtype.name, "shape": data.shape, "base64": content}


def _attribute(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_attribute, value))}]"
    if isinstance(value, float):
        return f"{value!r}f"
    return json.dumps(value) if isinstance(value, str) else str(value)


def _attributes(attrs: Mapping[str, Any]) -> list[str]:
    return [f"{_key(key)}={_attribute(value)}" for key, value in attrs.items()]


def is_plain_name(name: str) -> bool:
    """Whether the text format can write this name of an operator or an attribute as it is."""
    return bool(_NAME.fullmatch(name)) and name not in _KEYWORDS


def _key(name: str) -> str:
    return name if is_plain_name(name) else json.dumps(name)


def _global_name(name: str) -> str:
    return "@" + (name if re.fullmatch(r"\w+", name, re.ASCII) else json.dumps(name))


def data_name(name: str) -> str:
    """The name of a data type or a constructor, in quotes if it could mean anything else."""
    is_plain = name.isascii() and name.isidentifier() and not _RESERVED_TYPE.fullmatch(name)
    is_taken = name in _KEYWORDS or name in Op.list_op_names()
    return name if is_plain and not is_taken else json.dumps(name)


def _literal(constant: Constant) -> str | None:
    data = constant.data
    if data.shape or data.dtype not in (*_SUFFIXES, "bool"):
        return None
    number = data.numpy()[()]
    if not math.isfinite(number):
        return None
    return str(number).removesuffix(".0") + _SUFFIXES.get(data.dtype, "")


def _one_line(node: Expr, parts: list[str], show: Callable[[Type], str] = str) -> str:
    """The text of a node that opens no scope, given that of its children."""
    if isinstance(node, Call):
        callee, attrs = parts[0], dict(node.attrs or {})
        if isinstance(node.op, Constructor) and not node.op.inputs:
            callee = callee.removeprefix("&")
            if not node.args and not node.type_args:
                return callee
        if isinstance(node.op, Op):
            known = node.op.schema.attributes
            attrs = {k: v for k, v in attrs.items() if k not in known or v != known[k].default}
        elif node.type_args:
            callee += f"[{', '.join(map(show, node.type_args))}]"
        return f"{callee}({', '.join([*parts[1:], *_attributes(attrs)])})"
    if isinstance(node, TupleGetItem):
        return f"{parts[0]}.{node.index}"
    if isinstance(node, Tuple):
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
    return f"{_REF_FORMS[type(node)]}({', '.join(parts)})"


class _Printer:
    def __init__(self, annotate: Callable[[Expr], str] | None) -> None:
        self.constants: dict[Constant, int] = {}
        self._annotate = annotate
        self._lines: list[str] = []
        self._depth = 0
        self._names: dict[Expr, str] = {}
        self._taken: Counter[str] = Counter()
        self._numbers = itertools.count()
        self._type_vars: dict[Type, TypeVar] = {}
        self._type_names: set[str] = set()

    def define(self, definitions: Collection[TypeData]) -> None:
        self._type_names = {each.header.name_hint for each in definitions}
        for definition in definitions:
            self._type_vars = {}
            generic = show_type_params([self._type_var(each) for each in definition.type_vars])
            self._write(f"type {data_name(definition.header.name_hint)}{generic} {{")
            for each in definition.constructors:
                fields = f"({', '.join(map(self._type, each.inputs))})" if each.inputs else ""
                self._write(f"  {data_name(each.name_hint)}{fields},")
            self._write("}")
            self._write("")
        self._type_vars = {}

    def print(self, root: Expr | IRModule) -> str:
        if isinstance(root, Expr):
            for each in free_vars(root):
                self._write(f"free_var {self._declare(each)};")
            self._scopes = Scopes(root, _printed_children)
            run_recursive(self._scope(self._scopes.outermost))
            return "\n".join(self._lines)
        if root.attrs:
            self._write(f"attributes {{ {', '.join(_attributes(root.attrs))} }}")
        for key in root.get_global_vars():
            function = root[key]
            self._names, self._taken, self._type_vars = {}, Counter(), {}
            self._scopes = Scopes(function, _printed_children)
            run_recursive(self._function(function, f"def {_global_name(key.name_hint)}", ""))
            self._write("")
        return "\n".join(self._lines)

    def _write(self, text: str) -> None:
        self._lines.append("  " * self._depth + text)

    def _note(self, node: Expr) -> str:
        if self._annotate:
            return self._annotate(node)
        return f" /* ty={self._type(node._checked_type_)} */" if node._checked_type_ else ""

    def _type(self, type_: Type) -> str:
        def rename(part: Type) -> Type:
            if isinstance(part, FuncType) and part.type_params:
                params = map(self._type_var, part.type_params)
                return FuncType(part.arg_types, part.ret_type, params)
            if isinstance(part, GlobalTypeVar):
                return GlobalTypeVar(data_name(part.name_hint))
            return self._type_var(part) if isinstance(part, TypeVar) else part

        return str(map_type(type_, rename))

    def _type_var(self, variable: TypeVar) -> TypeVar:
        """Its twin with a name that means nothing else."""
        if variable not in self._type_vars:
            stem = variable.name_hint
            is_usable = stem.isascii() and stem.isidentifier() and stem not in _KEYWORDS
            stem = stem if is_usable and not _RESERVED_TYPE.fullmatch(stem) else "T"
            taken = {each.name_hint for each in self._type_vars.values()} | self._type_names
            names = (f"{stem}_{n}" if n else stem for n in itertools.count())
            name = next(each for each in names if each not in taken)
            self._type_vars[variable] = TypeVar(name, variable.kind)
        return self._type_vars[variable]

    def _name(self, node: Expr) -> str:
        """How an operand is written."""
        if node not in self._names:
            self._names[node] = self._atom(node)
        return self._names[node]

    def _atom(self, node: Expr) -> str:
        if isinstance(node, Constant):
            text = _literal(node)
            if text is None:
                index = self.constants.setdefault(node, len(self.constants))
                text = f"meta[relay.Constant][{index}]"
            return text + self._note(node)
        if isinstance(node, Var):
            stem = re.sub(r"[^\w]", "_", node.name_hint, flags=re.ASCII)
            name = stem = stem if stem[:1].isalpha() else f"v{stem}"
            while name in self._taken:
                name = f"{stem}{self._taken[stem]}"
                self._taken[stem] += 1
            self._taken[name] = 1
            return f"%{name}"
        if isinstance(node, Constructor):
            # Without fields, the name alone would mean a call.
            return "&" * (not node.inputs) + data_name(node.name_hint)
        assert isinstance(node, Op | GlobalVar)
        return node.name if isinstance(node, Op) else _global_name(node.name_hint)

    def _declare(self, variable: Var) -> str:
        annotation = f": {self._type(variable.type_annotation)}" if variable.type_annotation else ""
        return self._name(variable) + annotation

    def _scope(self, scope: Scope) -> Recursive[None]:
        while True:
            result = scope.result
            is_here = bool(scope.nodes) and scope.nodes[-1] is result
            for node in scope.nodes[:-1] if is_here else scope.nodes:
                # What only the let uses is written in the let, and needs no number.
                is_bound = is_here and isinstance(result, Let) and node is result.value
                if not _is_atom(node) and not (is_bound and self._scopes.uses[node] == 1):
                    name = self._names[node] = f"%{next(self._numbers)}"
                    yield self._statement(node, f"{name} = ", ";")
            if not (is_here and isinstance(result, Let)):
                break
            yield self._binding(result)
            scope = self._scopes.inner[result][0]
        if result in self._names or _is_atom(result):
            self._write(self._name(result))
        else:
            yield self._statement(result, "", "")

    def _binding(self, let: Let) -> Recursive[None]:
        start = f"let {self._declare(let.var)} = "
        if let.value in self._names or _is_atom(let.value):
            self._write(f"{start}{self._name(let.value)};")
        else:
            yield self._statement(let.value, start, ";")

    def _block(self, scope: Scope) -> Recursive[None]:
        self._depth += 1
        yield self._scope(scope)
        self._depth -= 1

    def _statement(self, node: Expr, start: str, end: str) -> Recursive[None]:
        end = self._note(node) + end
        if isinstance(node, Function):
            yield self._function(node, f"{start}fn ", end)
        elif isinstance(node, If):
            self._write(f"{start}if ({self._name(node.cond)}) {{")
            yield self._block(self._scopes.inner[node][0])
            self._write("} else {")
            yield self._block(self._scopes.inner[node][1])
            self._write("}" + end)
        elif isinstance(node, Match):
            yield self._match(node, start, end)
        elif isinstance(node, Let):
            self._write(start + "(")
            self._depth += 1
            yield self._binding(node)
            yield self._scope(self._scopes.inner[node][0])
            self._depth -= 1
            self._write(")" + end)
        else:
            parts = [self._name(each) for each in node.children]
            self._write(start + _one_line(node, parts, self._type) + end)

    def _match(self, match: Match, start: str, end: str) -> Recursive[None]:
        self._write(f"{start}match{'' if match.complete else '?'} ({self._name(match.data)}) {{")
        self._depth += 1
        for clause, scope in zip(match.clauses, self._scopes.inner[match], strict=True):
            pattern = show_pattern(clause.lhs, self._declare, lambda x: data_name(x.name_hint))
            self._write(f"{pattern} => {{")
            yield self._block(scope)
            self._write("},")
        self._depth -= 1
        self._write("}" + end)

    def _function(self, function: Function, start: str, end: str) -> Recursive[None]:
        generic = show_type_params([self._type_var(each) for each in function.type_params])
        params = [*map(self._declare, function.params), *_attributes(function.attrs)]
        result = f" -> {self._type(function.ret_type)}" if function.ret_type else ""
        self._write(f"{start}{generic}({', '.join(params)}){result} {{")
        yield self._block(self._scopes.inner[function][0])
        self._write("}" + end)
