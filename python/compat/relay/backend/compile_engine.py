"""The older name of `te_compiler`."""

from baton.relay.backend.te_compiler import TECompiler as CompileEngine
from baton.relay.backend.te_compiler import get

__all__ = ["CompileEngine", "get"]
