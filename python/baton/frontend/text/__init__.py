"""Reads Relay's text format."""

from baton.frontend.text.api import fromtext, parse, parse_expr, read_file
from baton.frontend.text.source import ParseError

__all__ = ["ParseError", "fromtext", "parse", "parse_expr", "read_file"]
