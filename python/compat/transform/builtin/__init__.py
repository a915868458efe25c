"""Relay's passes. Each runs the implementation that is registered with MLIR."""
# ruff: noqa: F403

from baton.transform.builtin.differentiation import *
from baton.transform.builtin.graph import *
from baton.transform.builtin.hooks import *
from baton.transform.builtin.language import *
from baton.transform.builtin.partition import *
