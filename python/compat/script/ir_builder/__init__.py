"""`IRBuilder`: builds a function through nested `with` blocks, the frames."""

from baton.script.ir_builder.base import IRBuilder
from baton.support.discovery import lazy_names as _lazy_names

__all__ = ["IRBuilder"]

__getattr__ = _lazy_names(__name__)
