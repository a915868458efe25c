"""Relay's pass manager. Users know its built-in passes as `baton.relay.transform`."""

from baton.transform import builtin  # noqa: F401  (any pass may require these by name)
from baton.transform.context import PassContext, register_config
from baton.transform.passes import ModulePass, Pass, PassInfo, Pipeline, PrintIR
from baton.transform.sequential import OptimizeOnExpr, Sequential
from baton.transform.user_passes import module_pass

__all__ = [
    "ModulePass",
    "OptimizeOnExpr",
    "Pass",
    "PassContext",
    "PassInfo",
    "Pipeline",
    "PrintIR",
    "Sequential",
    "module_pass",
    "register_config",
]
