"""From text to a module or an expression."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lark import Tree

from baton.errors import ModelError
from baton.expr.inference import InferenceError
from baton.expr.module import IRModule
from baton.expr.nodes import Expr
from baton.expr.printer import HEADER
from baton.expr.text.expressions import ExpressionReader
from baton.expr.text.source import LEGACY_VERSION, Source
from baton.support.file_kinds import describe_other
from baton.support.files import read_bytes
from baton.support.limits import MOST_NESTING

type MetaTable = Mapping[str, Sequence[Any]]


def parse(
    source: str,
    source_name: str = "from_string",
    init_module: IRModule | None = None,
    init_meta_table: MetaTable | None = None,
) -> IRModule:
    """A typed module: what `init_module` has, and what the text defines."""
    text = Source(source, source_name)
    return _module(text, _tree_after_header(text), init_module, init_meta_table)


def parse_expr(source: str) -> Any:
    """An untyped expression. The header is optional."""
    text = Source(source, "string")
    return _expression(text, text.syntax_tree())


def fromtext(source: str, source_name: str = "from_string") -> Any:
    """Like `parse`, but that one expression after the old header `v0.0.4` gives that expression."""
    text = Source(source, source_name)
    tree = _tree_after_header(text)
    is_expression = text.version == LEGACY_VERSION and tree.data == "expression"
    return _expression(text, tree) if is_expression else _module(text, tree)


def read_file(path: Path) -> IRModule:
    """The typed module of a file. A lone expression becomes `main`."""
    data = read_bytes(path, ModelError)
    if reason := describe_other(data, "relay"):
        raise ModelError(f"{path} is not Relay text: {reason}")
    try:
        # A span's name goes into MLIR, which cannot take the surrogates of an undecodable path.
        text = Source(data.decode(), os.fsencode(path).decode(errors="replace"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ModelError(f"{path}:{line}: this is not text in UTF-8") from None
    tree = _tree_after_header(text)
    if tree.data == "module":
        return _module(text, tree)
    return _typed(text, IRModule.from_expr(_expression(text, tree)))


def _tree_after_header(source: Source) -> Tree:
    if source.version is None:
        start = len(source.text) - len(source.text.lstrip())
        raise source.error(source.span_at(start), f"expected the header {HEADER}")
    return source.syntax_tree()


def _expression(source: Source, tree: Tree) -> Expr:
    if tree.data != "expression":
        place = tree if tree.children else source.span_at(len(source.text))
        raise source.error(place, "expected an expression; `parse` reads definitions")
    *items, body = tree.children
    if wrong := [each for each in items if each.data != "type_definition"]:
        raise source.error(wrong[0], "only data types can be defined before an expression")
    reader = ExpressionReader(source, IRModule(), None)
    reader.types.declare(items)
    for item in items:
        reader.types.definition(item)
    return reader.expression(body)


def _module(
    source: Source, tree: Tree, start: IRModule | None = None, table: MetaTable | None = None
) -> IRModule:
    if tree.data != "module":
        raise source.error(tree.children[-1], "expected `def`; `parse_expr` reads an expression")
    module = IRModule() if start is None else start.clone()
    reader = ExpressionReader(source, module, table)
    reader.types.declare(each for each in tree.children if each.data == "type_definition")
    defined = set()
    for item in tree.children:
        if item.data == "module_attributes":
            module = module.with_attrs(reader.values.attributes(item.children))
            continue
        if item.data == "type_definition":
            definition = reader.types.definition(item)
            module[definition.header] = definition
            continue
        key, function = reader.definition(item)
        if key in defined:
            raise source.error(item, f"@{key.name_hint} is defined twice")
        defined.add(key)
        try:
            module[key] = function
        except ModelError as error:
            raise source.error(item, str(error)) from None
    for key, mention in reader.mentions.items():
        if key not in module:
            raise source.error(mention, f"there is no function @{key.name_hint}")
    return _typed(source, module)


def _typed(source: Source, module: IRModule) -> IRModule:
    try:
        return module.typed()
    except RecursionError:
        raise ModelError(
            f"{source.name.name}: types nest past the limit of {MOST_NESTING}"
        ) from None
    except InferenceError as error:
        span = error.expr.span if error.expr is not None else None
        if span is None or span.source_name is not source.name:
            raise
        raise source.error(span, error.reason) from None
