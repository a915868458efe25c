"""Relay's other name for `baton.instrument`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("baton.instrument")
