"""Reads Relay's text format. The same names are in `relay` and `relay.parser`."""

from baton.expr.text import ParseError, fromtext, parse, parse_expr

__all__ = ["ParseError", "fromtext", "parse", "parse_expr"]
