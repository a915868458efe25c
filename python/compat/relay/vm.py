"""The short path to `relay.backend.vm`."""

from baton.relay.backend.vm import VMCompiler, compile

__all__ = ["VMCompiler", "compile"]
