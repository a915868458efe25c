"""Baton's errors, under TVM's names."""

from baton.errors import ModelError as DiagnosticError
from baton.errors import TVMError
from baton.errors import TVMError as InternalError
from baton.errors import UnsupportedError as OpNotImplemented

__all__ = ["DiagnosticError", "InternalError", "OpNotImplemented", "TVMError"]
