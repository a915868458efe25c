"""From a model to a compiled one."""

from baton.driver.api import compile

__all__ = ["compile"]
