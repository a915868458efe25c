"""Relay's quantized operators, whose scales and zero points are operands."""
# ruff: noqa: F401, F403

from baton.relay.qnn import op, transform
from baton.relay.qnn.op import *
from baton.support.discovery import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
