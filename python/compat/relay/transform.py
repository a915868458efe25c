"""Relay's passes and, as in 2019, its pass manager."""
# ruff: noqa: F401, F403

from baton.transform import *
from baton.transform.builtin import *
from baton.transform.context import build_config
from baton.transform.passes import FunctionPass, InferType
from baton.transform.user_passes import function_pass
