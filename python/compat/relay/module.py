"""The older name of `IRModule`."""

from baton.expr.module import IRModule

Module = IRModule
