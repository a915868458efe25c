"""From a model to a compiled one."""

from baton.driver.api import compile, compile_library

__all__ = ["compile", "compile_library"]
