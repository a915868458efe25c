"""Relay's other name for `baton.transform`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("baton.transform")
