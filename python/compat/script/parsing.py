"""Parses Relax's script. Statements become calls of the frames, and Python evaluates the rest."""

from __future__ import annotations

import ast
import contextlib
import inspect
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

from baton import tir
from baton.errors import BatonError, ModelError, UnsupportedError
from baton.expr.module import IRModule
from baton.expr.nodes import GlobalVar
from baton.relax import expr as e
from baton.relax.analysis import require_well_formed
from baton.relax.struct_info import FuncStructInfo, ObjectStructInfo
from baton.script.ir_builder import IRBuilder, frames
from baton.script.tir import Declaration

ATTRS = "__module_attrs__"
"""Where `I.module_attrs` leaves its attributes, in the namespace of a class."""

type Scope = dict[str, Any]


@dataclass(frozen=True)
class Cast:
    """`y = R.match_cast(x, struct_info)` checks `x` at run time, and may define symbols."""

    value: Any
    struct_info: Any


@dataclass(frozen=True)
class FunctionOptions:
    """What `R.function(...)` gives: a decorator."""

    is_pure: bool = True
    is_private: bool = False
    is_checked: bool = True

    def __call__(self, function: Any) -> Any:
        return self.apply(function, sys._getframe(1))

    def apply(self, function: Any, caller: FrameType) -> Any:
        """In a class, parsing waits until the function's siblings are known."""
        try:
            lines, first = inspect.getsourcelines(function)
        except (OSError, TypeError):
            problem = "R.function needs the function's source"
            raise ModelError(f"{problem}; put it in a file, or use script.from_source") from None
        # Dedenting would fail on a string or a comment that starts further left.
        is_indented = lines[0][0].isspace()
        tree: Any = ast.parse("if True:\n" * is_indented + "".join(lines))
        node = ast.increment_lineno(
            tree.body[0].body[0] if is_indented else tree.body[0], first - 1 - is_indented
        )
        source = _Source(node, _captured(function, caller), function.__code__.co_filename, self)
        return source if "__qualname__" in caller.f_locals else source.parse()


def _captured(function: Any, caller: FrameType | None) -> Scope:
    """The Python names that `function` sees. Those that only annotations use are in the frames."""
    scope: Scope = {}
    while caller:
        is_own_module = caller.f_globals is function.__globals__
        if is_own_module and function.__qualname__.startswith(f"{caller.f_code.co_qualname}.<"):
            scope = {**caller.f_locals, **scope}
        caller = caller.f_back
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The cell of an enclosing class is still empty.
            scope[name] = cell.cell_contents
    return {**function.__globals__, **scope}


@dataclass(frozen=True)
class _Source:
    node: ast.FunctionDef
    scope: Scope
    file: str
    options: FunctionOptions

    def parse(self) -> e.Function:
        with IRBuilder():
            function = _Parser(self.file).function(self.node, self.scope, self.options)
        if self.options.is_checked:
            with _Parser(self.file).blaming(self.node):
                require_well_formed(function)
        return function

    def declared(self) -> FuncStructInfo:
        """What the annotations alone say, for a call from within the function itself."""
        parser = _Parser(self.file)
        with IRBuilder():
            params = [info for _, info in parser.parameters(self.node, self.scope)]
            ret = parser.annotation(self.node.returns, self.scope) or ObjectStructInfo()
        return FuncStructInfo(params, ret, self.options.is_pure)

    def __get__(self, instance: object, owner: type) -> e.Function:
        """In a class that is not a module, each function stands alone."""
        return self.parse()


class _Siblings:
    """What the name of a module's class means within it. A function is parsed when it is named."""

    def __init__(self, class_name: str, members: Mapping[str, Any], is_checked: bool) -> None:
        self._class_name, self._members, self._is_checked = class_name, members, is_checked
        self._keys: dict[str, GlobalVar] = {}
        self._parsed: dict[str, Any] = {}

    def __getattr__(self, name: str) -> GlobalVar:
        if name not in self._members:
            raise ModelError(f"the module has no function {name}")
        if name not in self._keys:
            key: Any = GlobalVar(name)
            self._keys[name] = key
            if isinstance(member := self._members[name], _Source):
                options = replace(
                    member.options, is_checked=member.options.is_checked and self._is_checked
                )
                member = replace(
                    member, scope={**member.scope, self._class_name: self}, options=options
                )
                key._checked_type_ = member.declared()
                member = member.parse()
            self._parsed[name], key._checked_type_ = member, member.struct_info
        return self._keys[name]


def parse_class(name: str, namespace: Mapping[str, Any], is_checked: bool) -> IRModule:
    members = {key: x for key, x in namespace.items() if isinstance(x, _Source | e.Function)}
    siblings = _Siblings(name, members, is_checked)
    keys = [_Siblings.__getattr__(siblings, each) for each in members]
    return IRModule({x: siblings._parsed[x.name_hint] for x in keys}, attrs=namespace.get(ATTRS))


def parse_text(text: str, scope: Scope) -> Any:
    """The function or the class that `text` ends with."""
    try:
        *_, node = ast.parse(textwrap.dedent(text)).body
    except (SyntaxError, ValueError) as error:
        raise ModelError(f"the script is not Python: {error}") from None
    parser = _Parser("<script>")
    if isinstance(node, ast.FunctionDef):
        return _Source(node, scope, parser.file, parser.options(node, scope)).parse()
    if not isinstance(node, ast.ClassDef):
        raise ModelError("a script must end with a function or a class")
    namespace: Scope = {}
    for each in node.body:
        if isinstance(each, ast.FunctionDef):
            namespace[each.name] = _Source(each, scope, parser.file, parser.options(each, scope))
        else:
            exec(compile(ast.Module([each], []), parser.file, "exec"), dict(scope), namespace)
    return parse_class(node.name, namespace, is_checked=True)


class _Parser:
    def __init__(self, file: str) -> None:
        self.file = file

    @contextlib.contextmanager
    def blaming(self, node: ast.stmt) -> Iterator[None]:
        """Puts the place of the innermost statement in front of what is wrong."""
        try:
            yield
        except (BatonError, NameError, TypeError, ValueError, LookupError, AttributeError) as error:
            if hasattr(error, "line"):
                raise
            kind = UnsupportedError if isinstance(error, UnsupportedError) else ModelError
            placed: Any = kind(f"{self.file}:{node.lineno}: {error}")
            placed.line = node.lineno
            raise placed from None

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        return eval(compile(ast.Expression(node), self.file, "eval"), scope)

    def annotation(self, node: ast.expr | None, scope: Scope) -> Any:
        return node and e.as_struct_info(self.evaluate(node, scope))

    def options(self, node: ast.FunctionDef, scope: Scope) -> FunctionOptions:
        if len(node.decorator_list) != 1:
            raise ModelError(f"{node.name} must have the one decorator R.function")
        decorator = self.evaluate(node.decorator_list[0], scope)
        return decorator if isinstance(decorator, FunctionOptions) else FunctionOptions()

    def parameters(self, node: ast.FunctionDef, scope: Scope) -> Iterator[tuple[str, Any]]:
        given = node.args
        with self.blaming(node):
            if given.vararg or given.kwarg or given.kwonlyargs or given.defaults:
                raise ModelError("a Relax function has only plain parameters, with no defaults")
            for each in (*given.posonlyargs, *given.args):
                if each.annotation is None:
                    raise ModelError(f"the parameter {each.arg} needs an annotation")
                yield each.arg, self.annotation(each.annotation, scope)

    def function(self, node: ast.FunctionDef, outer: Scope, options: FunctionOptions) -> Any:
        scope = dict(outer)
        with self.blaming(node), frames.function(options.is_pure, options.is_private):
            frames.func_name(node.name)
            params = {name: frames.arg(name, info) for name, info in self.parameters(node, outer)}
            symbols = e.symbols_defined_by([each.struct_info for each in params.values()])
            scope |= {x.name: x for x in symbols if x.name in _quoted_names(node)} | params
            frames.func_ret_struct_info(self.annotation(node.returns, scope))
            *body, last = node.body
            self._statements(body, scope)
            with self.blaming(last):
                if not isinstance(last, ast.Return) or last.value is None:
                    raise ModelError("a function must end by returning a value")
                result = self.evaluate(last.value, scope)
                result = self._bind("", result) if isinstance(result, Cast) else result
                frames.func_ret_value(IRBuilder.current().blocks.operand(result))
        return IRBuilder.current().result

    def _local_function(self, node: ast.FunctionDef, scope: Scope) -> e.Function:
        """A name in quotes among its parameters is a new symbol, whatever it is outside."""
        builder, options = IRBuilder.current(), replace(self.options(node, scope), is_private=True)
        outer = builder.local_symbols
        builder.local_symbols = outer | {name: tir.Var(name) for name in _quoted_names(node)}
        function = self.function(node, scope, options)
        builder.local_symbols = outer
        return function

    def _statements(self, nodes: Sequence[ast.stmt], scope: Scope) -> None:
        for node in nodes:
            with self.blaming(node):
                self._statement(node, scope)

    def _statement(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.Assign(targets=[target]):
                self._assign(target, self.evaluate(node.value, scope), scope)
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                given = self.evaluate(value, scope)
                scope[name] = self._bind(name, given, self.annotation(node.annotation, scope))
            case ast.Expr():
                if isinstance(value := self.evaluate(node.value, scope), e.Expr | Cast):
                    self._bind("_", value)
            case ast.With(items=[ast.withitem(optional_vars=None) as item]):
                self._dataflow(self.evaluate(item.context_expr, scope), node.body, scope)
            case ast.If():
                self._branch(node, scope)
            case ast.FunctionDef():
                scope[node.name] = self._bind(node.name, self._local_function(node, scope))
            case ast.Pass():
                pass
            case _:
                raise ModelError(f"Relax has no such statement here: {ast.unparse(node)}")

    def _dataflow(self, block: Any, body: Sequence[ast.stmt], scope: Scope) -> None:
        """Of the block's variables, only the outputs keep their names after it."""
        with block as frame:
            self._statements(body, inner := dict(scope))
            given = list(frame.output_vars)
        exported = dict(zip(given, frame.output_vars, strict=True))
        for name, value in inner.items():
            if not isinstance(value, e.DataflowVar):
                scope[name] = value
            elif value in exported:
                scope[name] = exported[value]

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope[target.id] = self._bind(target.id, value)
            return
        if not isinstance(target, ast.Tuple | ast.List):
            raise ModelError(f"{ast.unparse(target)} cannot be assigned to")
        if isinstance(value, e.Expr):
            value = IRBuilder.current().blocks.operand(value)
        if len(items := list(value)) != len(target.elts):
            raise ModelError(f"{len(items)} values cannot be unpacked into {len(target.elts)}")
        for each, item in zip(target.elts, items, strict=True):
            self._assign(each, item, scope)

    def _bind(self, name: str, value: Any, annotation: Any = None) -> Any:
        """What `name` is to stand for. A value of Python's own gets no binding."""
        if isinstance(value, Declaration):
            return IRBuilder.current().local_symbols.get(name) or tir.symbol(name)
        if isinstance(value, Cast):
            return frames.emit_match_cast(value.value, value.struct_info, name)
        if annotation is None and not _is_relax(value):
            return value
        return frames.emit(value, annotation, name)

    def _branch(self, node: ast.If, scope: Scope) -> None:
        blocks = IRBuilder.current().blocks
        if not node.orelse or blocks.current_block_is_dataflow():
            raise ModelError("an `if` needs an `else`, and cannot be in a dataflow block")
        name = _assigned_last(node)
        condition = blocks.operand(self.evaluate(node.test, scope))
        branches = []
        for statements in (node.body, node.orelse):
            with blocks.scope() as opened:
                self._statements(statements, inner := dict(scope))
                result = inner[name]
                last = opened.entries[-1][1] if opened.entries else None
                # `y = x` only says what the branch gives.
                if isinstance(last, e.VarBinding) and last.var is result and e.is_leaf(last.value):
                    result = opened.entries.pop()[1].value
                branches.append(blocks.finish(result))
        scope[name] = self._bind(name, e.If(condition, branches[0], branches[1]))


def _quoted_names(function: ast.FunctionDef) -> set[str]:
    """The strings in the annotations of its parameters."""
    constants = (x.value for x in ast.walk(function.args) if isinstance(x, ast.Constant))
    return {each for each in constants if isinstance(each, str)}


def _is_relax(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return any(map(_is_relax, value)) or value == ()
    return isinstance(value, e.Expr | GlobalVar)


def _assigned_last(node: ast.stmt) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
        case ast.If(body=[*_, first], orelse=[*_, second]):
            if (name := _assigned_last(first)) == _assigned_last(second):
                return name
    raise ModelError("both branches of an `if` must end by assigning to the same name")
