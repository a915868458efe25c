"""A program's text: what surrounds its syntax, its syntax tree, and errors that point into it."""

import functools
import re
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from baton.errors import ModelError
from baton.expr.values import SourceName, Span

LEGACY_VERSION, VERSION = "0.0.4", "0.0.5"

_LANDMARK = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*|#\[metadata\]')
_COMMENT_MARK = re.compile(r"/\*|\*/")
_HEADER = re.compile(r'\s*(?:#\[\s*version\s*=\s*"([^"\n]*)"\s*\]|v(\d+\.\d+\.\d+))')
_SHOWN_COLUMNS = 100
_TERMINALS = {
    "$END": "the end of the text",
    "GLOBAL": "a @function",
    "ITEM": "an item's number",
    "LOCAL": "a %variable",
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "_SEMICOLON": "';'",
}
# These could follow any expression, so naming them would not help.
_CONTINUATIONS = {"ITEM", "LPAR", "LSQB", "PLUS", "MINUS", "TIMES", "OVER", "EQUAL", "NOT_EQUAL"}
_CONTINUATIONS |= {"LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"}


class ParseError(ModelError):
    """A text has wrong syntax, or is ill-typed. `span` says where."""

    span: Span | None = None


@functools.cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text()
    return Lark(grammar, parser="lalr", propagate_positions=True)


class Source:
    """`version` is the header's, and `metadata` is where that section starts, if they exist."""

    def __init__(self, text: str, name: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"expected the text of a program, but found {type(text).__name__}")
        self.text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        self.name = SourceName(name)
        self.version: str | None = None
        self.metadata: int | None = None
        self._code = self._without_header(self._without_comments())

    def syntax_tree(self) -> Tree:
        try:
            return _parser().parse(self._code)
        except UnexpectedCharacters as error:
            raise self.error(
                self.span_at(error.pos_in_stream), f"unexpected {error.char!r}"
            ) from None
        except UnexpectedToken as error:
            token = error.token
            is_end = token.type == "$END"
            found = _TERMINALS["$END"] if is_end else repr(token.value[:_SHOWN_COLUMNS])
            offset: Any = len(self._code.rstrip()) if is_end else token.start_pos
            reason = f"expected {_alternatives(error.accepts or error.expected)}, but found {found}"
            raise self.error(self.span_at(offset), reason) from None

    def span(self, node: Tree | Token) -> Span:
        place: Any = node if isinstance(node, Token) else node.meta
        return Span(self.name, place.line, place.end_line, place.column, place.end_column)

    def span_at(self, offset: int) -> Span:
        line, column = self.text.count("\n", 0, offset) + 1, offset - self._line_start(offset) + 1
        return Span(self.name, line, line, column, column + 1)

    def error(self, where: Tree | Token | Span, reason: str) -> ParseError:
        """An error that shows the line, with a caret under the place."""
        span = where if isinstance(where, Span) else self.span(where)
        line = self.text.split("\n", span.line)[span.line - 1].replace("\t", " ")
        start = max(span.column - _SHOWN_COLUMNS, 0)
        shown = "".join(
            each if each.isprintable() else "?"
            for each in line[start : span.column + _SHOWN_COLUMNS]
        )
        error = ParseError(f"{span}: {reason}\n  {shown}\n  {'^':>{span.column - start}}")
        error.span = span
        return error

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _without_comments(self) -> str:
        """Comments nest, which is beyond a lexer. Blanks in their place keep every position."""
        text, pieces, done = self.text, [], 0
        while (found := _LANDMARK.search(text, done)) and not found[0].startswith("#"):
            end = self._comment_end(found.start()) if found[0] == "/*" else found.end()
            piece = text[found.start() : end]
            pieces += [text[done : found.start()], piece if piece[0] == '"' else _blank(piece)]
            done = end
        self.metadata = found.end() if found else None
        return "".join(pieces) + text[done : found.start() if found else None]

    def _comment_end(self, start: int) -> int:
        depth = 0
        for mark in _COMMENT_MARK.finditer(self.text, start):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
        raise self.error(self.span_at(start), "this comment never ends")

    def _without_header(self, code: str) -> str:
        if not (header := _HEADER.match(code)):
            return code
        self.version = header[header.lastindex or 0]
        if self.version not in (LEGACY_VERSION, VERSION):
            reason = f"the version must be {VERSION} or {LEGACY_VERSION}, not {self.version!r}"
            raise self.error(self.span_at(header.start(header.lastindex or 0)), reason)
        return _blank(header[0]) + code[header.end() :]


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _alternatives(terminals: set[str]) -> str:
    if {"LOCAL", "IF"} <= terminals:
        return "an expression"
    if "TENSOR" in terminals:
        return "a type"
    names = terminals - _CONTINUATIONS if "ITEM" in terminals else terminals
    return " or ".join(
        sorted(_TERMINALS.get(x) or repr(_parser().get_terminal(x).pattern.value) for x in names)
    )
