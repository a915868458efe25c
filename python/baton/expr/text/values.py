"""Reads literals, attributes and the table of metadata."""

import base64
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from lark import Token, Tree

from baton.errors import BatonError
from baton.expr.nodes import Constant
from baton.expr.text.source import Source
from baton.expr.values import dtype_name
from baton.ir.dialect.types import is_supported, value_range
from baton.runtime.ndarray import NDArray
from baton.support.limits import MOST_NESTING

_NUMBER = re.compile(r"([^fiu]+)([fiu]?)(\d*)")
_KINDS = {"f": "float", "i": "int", "u": "uint"}
_NAMED_VALUES = {"None": None, "nullptr": None, "inff": math.inf, "nanf": math.nan}


def supported_dtype(name: str) -> np.dtype | None:
    # NumPy would also take its one-letter codes.
    if not re.fullmatch(r"bool|(u?int|b?float)[0-9]*", name):
        return None
    try:
        dtype = np.dtype(dtype_name(name))
    except BatonError:
        return None
    return dtype if is_supported(dtype) else None


class ValueReader:
    def __init__(self, source: Source, table: Mapping[str, Sequence[Any]] | None) -> None:
        self._source = source
        self._own = _read_metadata(source)
        self._table = {**(table or {}), **self._own}

    def number(self, token: Token, negated: bool = False) -> tuple[float, np.dtype]:
        """A literal's value, and the dtype that its form gives it."""
        digits, kind, bits = _NUMBER.findall(token)[0]
        kind = kind or ("i" if digits.isdigit() else "f")
        dtype = supported_dtype(_KINDS[kind] + bits)
        if dtype is None or (kind != "f" and not (digits.isdigit() and len(digits) <= 20)):
            raise self._source.error(token, "this is not a number of any dtype")
        value = float(digits) if kind == "f" else int(digits)
        return -value if negated else value, dtype

    def integer(self, token: Token) -> int:
        value, _ = self.number(token)
        if not isinstance(value, int) or value >= 2**63:
            raise self._source.error(token, "expected an integer that fits 64 bits")
        return value

    def literal(self, token: Token, negated: bool = False) -> Constant:
        value, dtype = self.number(token, negated)
        lowest, highest = value_range(dtype)
        if not lowest <= value <= highest:
            raise self._source.error(token, f"{value} does not fit {dtype}")
        with np.errstate(over="ignore"):
            return Constant(NDArray(np.array(value, dtype)), self._source.span(token))

    def string(self, token: Token, text: str) -> str:
        try:
            string: str = json.loads(text, strict=False)
            string.encode()
        except ValueError:
            raise self._source.error(token, "this string has a wrong escape") from None
        return string

    def meta[T](self, tree: Tree, wanted: type[T]) -> T:
        key, number = tree.children
        entries, index = self._table.get(str(key), ()), self.integer(number)
        if index >= len(entries):
            raise self._source.error(tree, f"the metadata has no {key} number {index}")
        if not isinstance(entries[index], wanted):
            raise self._source.error(tree, f"this entry is not a Relay {wanted.__name__}")
        if key in self._own and entries[index].span is None:
            entries[index]._set(span=self._source.span(tree))
        return entries[index]

    def attributes(self, trees: Iterable[Tree]) -> dict[str, Any]:
        attrs: dict[str, Any] = {}
        for token, value in (tree.children for tree in trees):
            key = self.string(token, token) if token.type == "STRING" else str(token)
            if key in attrs:
                raise self._source.error(token, f"the attribute {key} is given twice")
            attrs[key] = self._value(value, 0)
        attrs.pop("attrs_type_key", None)  # the C++ class, which TVM sometimes prints
        return attrs

    def _value(self, tree: Tree, depth: int) -> Any:
        if depth > MOST_NESTING:
            raise self._source.error(tree, f"attributes nest past the limit of {MOST_NESTING}")
        match tree.data, tree.children:
            case "values", elements:
                return [self._value(each, depth + 1) for each in elements]
            case "meta", _:
                return self.meta(tree, object)
            case "boolean", [token]:
                return token == "True"
            case "string", [token]:
                return self.string(token, token)
        minus, token = tree.children
        value: Any = _NAMED_VALUES.get(token, str(token))
        if token.type == "NUMBER":
            value, _ = self.number(token)
        if minus and not isinstance(value, int | float):
            raise self._source.error(token, "expected a number")
        value = -value if minus else value
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise self._source.error(token, f"{value} does not fit 64 bits")
        return value


def _read_metadata(source: Source) -> dict[str, list[Constant]]:
    if source.metadata is None:
        return {}
    try:
        entries = json.loads(source.text[source.metadata :])["relay.Constant"]
        return {"relay.Constant": [_decode(**entry) for entry in entries]}
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        reason = "the metadata is damaged, or is not in the form that Baton prints"
        raise source.error(source.span_at(source.metadata - 1), reason) from None


def _decode(dtype: str, shape: list[int], **content: str) -> Constant:
    element = supported_dtype(dtype)
    if element is None or min(shape, default=0) < 0:
        raise ValueError
    data = bytearray(base64.b64decode(content["base64"], validate=True))
    return Constant(NDArray(np.frombuffer(data, element).reshape(shape)))
