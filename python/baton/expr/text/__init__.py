"""Reads Relay's text format."""

from baton.expr.text.api import fromtext, parse, parse_expr, read_file
from baton.expr.text.source import ParseError

__all__ = ["ParseError", "fromtext", "parse", "parse_expr", "read_file"]
