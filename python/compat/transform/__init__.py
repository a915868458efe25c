"""Relay's pass manager. The passes themselves are in `baton.relay.transform`."""

from baton.transform.context import PassContext, register_config
from baton.transform.passes import ModulePass, Pass, PassInfo, Pipeline, PrintIR
from baton.transform.sequential import Sequential
from baton.transform.user_passes import module_pass

__all__ = [
    "ModulePass",
    "Pass",
    "PassContext",
    "PassInfo",
    "Pipeline",
    "PrintIR",
    "Sequential",
    "module_pass",
    "register_config",
]
