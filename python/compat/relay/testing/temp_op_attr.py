"""Swaps an operator's attribute for the time of a block."""

from typing import Any

from baton.expr.nodes import Op


class TempOpAttr:
    def __init__(self, op_name: str, attr_key: str, attr_value: Any) -> None:
        self.op = Op.get(op_name)
        self.attr_key = attr_key
        self.attr_value = attr_value

    def __enter__(self) -> "TempOpAttr":
        self._earlier = self.op._registered.get(self.attr_key)
        self.op.reset_attr(self.attr_key)
        self.op.set_attr(self.attr_key, self.attr_value)
        return self

    def __exit__(self, *_: object) -> None:
        self.op.reset_attr(self.attr_key)
        if self._earlier:
            level, value = self._earlier
            self.op.set_attr(self.attr_key, value, level)
