"""Reads expressions and definitions from the syntax tree, however deeply they nest."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lark import Token, Tree

from baton.errors import BatonError
from baton.expr.custom import CustomOp
from baton.expr.match import (
    Clause,
    Match,
    Pattern,
    PatternConstructor,
    PatternTuple,
    PatternVar,
    PatternWildcard,
)
from baton.expr.module import IRModule
from baton.expr.nodes import (
    Call,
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
    const,
)
from baton.expr.operators import call_operator
from baton.expr.text.source import Source
from baton.expr.text.types import TypeReader
from baton.expr.text.values import ValueReader
from baton.expr.values import DictAttrs
from baton.support.limits import MOST_NESTING
from baton.support.recursion import Recursive, run_recursive

_INFIX = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
}
_OF_OPERANDS = {"branch": If, "ref_create": RefCreate, "ref_read": RefRead, "ref_write": RefWrite}


class ExpressionReader:
    """`mentions` has the first mention of each global function."""

    def __init__(
        self, source: Source, known: IRModule, table: Mapping[str, Sequence[Any]] | None
    ) -> None:
        self.mentions: dict[GlobalVar, Token] = {}
        self.values = ValueReader(source, table)
        self._source = source
        self.types = TypeReader(source, self.values, known.definitions.values())
        self._globals = {each.name_hint: each for each in known.get_global_vars()}
        self._locals: dict[str, list[Expr]] = defaultdict(list)  # the innermost comes last

    def expression(self, tree: Tree) -> Expr:
        return run_recursive(self._read(tree))

    def definition(self, tree: Tree) -> tuple[GlobalVar, Function]:
        name, *parts = tree.children
        return self._global(name), run_recursive(self._function(tree, *parts))

    def _global(self, token: Token) -> GlobalVar:
        name = self.values.string(token, token[1:]) if token[1] == '"' else token[1:]
        variable = self._globals.setdefault(name, GlobalVar(name))
        self.mentions.setdefault(variable, token)
        return variable

    def _read(self, tree: Tree) -> Recursive[Expr]:
        span = self._source.span(tree)
        match tree.data, tree.children:
            case "body", [*statements, result]:
                return (yield self._body(statements, result))
            case "local", [name]:
                if not self._locals[name]:
                    raise self._source.error(name, f"the variable {name} is not declared")
                return self._locals[name][-1]
            case "global_var", [name]:
                return self._global(name)
            case "name", [name] if name in self.types.constructors:
                constructor = self._constructor(name)
                return constructor if constructor.inputs else Call(constructor, [], span=span)
            case "name", [name]:
                return self._operator(name)
            case "constructor_value", [name]:
                return self._constructor(name)
            case "match", [keyword, data, *clauses]:
                parts = (yield self._read(data)), (yield self._clauses(clauses))
                return Match(*parts, keyword == "match", span)
            case "number", [token]:
                return self.values.literal(token)
            case "negation", [_, Tree(data="number", children=[token])]:
                return self.values.literal(token, negated=True)
            case "negation", [_, operand]:
                return Call(Op.get("negative"), [(yield self._read(operand))], span=span)
            case "boolean", [token]:
                return const(token == "True", span=span)
            case "meta", _:
                return self.values.meta(tree, Expr)
            case "infix", [left, sign, right]:
                operands = yield self._each([left, right])
                return Call(Op.get(_INFIX[sign]), operands, span=self._source.span(sign))
            case "call", parts:
                return (yield self._call(tree, *parts))
            case "item", [whole, token]:
                index = self.values.integer(token.update(value=token[1:]))
                return TupleGetItem((yield self._read(whole)), index, span)
            case "tuple", fields:
                return Tuple((yield self._each(fields)), span)
            case "function", parts:
                return (yield self._function(tree, *parts))
        return _OF_OPERANDS[tree.data](*(yield self._each(tree.children)), span=span)

    def _each(self, trees: Iterable[Tree]) -> Recursive[list[Expr]]:
        exprs = []
        for tree in trees:
            exprs.append((yield self._read(tree)))
        return exprs

    def _operator(self, name: Token) -> Op:
        try:
            return Op.get(str(name))
        except BatonError as error:
            raise self._source.error(name, str(error)) from None

    def _constructor(self, name: Token) -> Constructor:
        if name not in self.types.constructors:
            raise self._source.error(name, f"there is no constructor {name}")
        return self.types.constructors[name]

    def _clauses(self, trees: Iterable[Tree]) -> Recursive[list[Clause]]:
        clauses = []
        for left, right in (each.children for each in trees):
            bound: dict[str, Var] = {}
            pattern = self._pattern(left, bound, 0)
            for name, variable in bound.items():
                self._locals[name].append(variable)
            clauses.append(Clause(pattern, (yield self._read(right))))
            for name in bound:
                self._locals[name].pop()
        return clauses

    def _pattern(self, tree: Tree, bound: dict[str, Var], depth: int) -> Pattern:
        if depth > MOST_NESTING:
            raise self._source.error(tree, f"patterns nest past the limit of {MOST_NESTING}")
        match tree.data, tree.children:
            case "constructor_pattern", ["_"]:
                return PatternWildcard()
            case "constructor_pattern", [name, *parts]:
                fields = [self._pattern(each, bound, depth + 1) for each in parts]
                return PatternConstructor(self._constructor(name), fields)
            case "tuple_pattern", parts:
                return PatternTuple([self._pattern(each, bound, depth + 1) for each in parts])
        name, variable = self._declare(tree)
        if bound.setdefault(name, variable) is not variable:
            raise self._source.error(name, f"the pattern binds {name} twice")
        return PatternVar(variable)

    def _declare(self, declaration: Tree) -> tuple[Token, Var]:
        name, annotation = declaration.children
        type_ = self.types.read(annotation) if annotation else None
        return name, Var(name[1:], type_, self._source.span(name))

    def _body(self, statements: list[Tree], result: Tree) -> Recursive[Expr]:
        lets: list[tuple[Var, Expr, Tree]] = []
        names: list[Token] = []
        for statement in statements:
            first, last = statement.children[0], statement.children[-1]
            if statement.data == "effect":
                lets.append((Var("_"), (yield self._read(last)), statement))
                continue
            if statement.data == "naming":
                if not first[1:].isdigit():
                    raise self._source.error(first, f"write `let {first} = ...` to bind a variable")
                name, meaning = first, (yield self._read(last))
            else:
                name, meaning = self._declare(first)
            if statement.data == "let":
                lets.append((meaning, (yield self._let_value(name, meaning, last)), statement))
            self._locals[name].append(meaning)
            names.append(name)
        expr = yield self._read(result)
        for name in names:
            self._locals[name].pop()
        for variable, value, statement in reversed(lets):
            expr = Let(variable, value, expr, self._source.span(statement))
        return expr

    def _let_value(self, name: Token, variable: Var, tree: Tree) -> Recursive[Expr]:
        """Only a function can mention the variable that it is bound to."""
        while tree.data == "body" and len(tree.children) == 1:
            [tree] = tree.children
        if tree.data != "function":
            return (yield self._read(tree))
        self._locals[name].append(variable)
        function = yield self._read(tree)
        self._locals[name].pop()
        return function

    def _function(self, tree: Tree, signature: Tree, body: Tree) -> Recursive[Function]:
        generic, *parts, annotation = signature.children
        declarations, attrs = self._split_attributes(parts)
        with self.types.binding(generic) as type_params:
            params: dict[str, Var] = {}
            for name, variable in map(self._declare, declarations):
                if params.setdefault(name, variable) is not variable:
                    raise self._source.error(name, f"there are two parameters named {name}")
                self._locals[name].append(variable)
            ret_type = self.types.read(annotation) if annotation else None
            result = yield self._read(body)
        for each in params:
            self._locals[each].pop()
        span = self._source.span(tree)
        return Function(params.values(), result, ret_type, type_params, attrs, span)

    def _call(self, tree: Tree, head: Tree, types: Tree | None, *parts: Tree) -> Recursive[Call]:
        operands, attrs = self._split_attributes(parts)
        is_constructor = head.data == "name" and head.children[0] in self.types.constructors
        callee = self._constructor(*head.children) if is_constructor else (yield self._read(head))
        args = yield self._each(operands)
        type_args = [self.types.read(each) for each in types.children] if types else None
        stored = self._stored(tree, callee, attrs) if isinstance(callee, Op) else attrs or None
        return Call(callee, args, stored, type_args, self._source.span(tree))

    def _stored(self, tree: Tree, op: Op, attrs: Mapping[str, Any]) -> Any:
        if isinstance(op, CustomOp):
            return DictAttrs(attrs) if attrs else None
        if op.name in ("concatenate", "stack"):
            attrs = {"axis": 0, **attrs}  # Their builders ask for it, but TVM's text leaves it out.
        try:
            return call_operator(op.name, (), attrs).attrs
        except (BatonError, TypeError, ValueError) as error:
            raise self._source.error(tree, str(error)) from None

    def _split_attributes(self, parts: Sequence[Tree]) -> tuple[Sequence[Tree], dict[str, Any]]:
        count = next((i for i, each in enumerate(parts) if each.data == "attribute"), len(parts))
        for each in parts[count:]:
            if each.data != "attribute":
                raise self._source.error(each, "the attributes must come last")
        return parts[:count], self.values.attributes(parts[count:])
