"""Relay's passes. Each runs the implementation that is registered with MLIR."""
# ruff: noqa: F401, F403

from baton.relay.transform.differentiation import *
from baton.relay.transform.graph import *
from baton.relay.transform.hooks import *
from baton.relay.transform.language import *
from baton.relay.transform.partition import *
from baton.transform.passes import FunctionPass, InferType
from baton.transform.user_passes import function_pass
