"""Baton's passes. Importing this package registers them, and the relay dialect, with MLIR."""
# ruff: noqa: F401

from baton.passes.host.loading import load_user_passes
from baton.passes.host.manager import run_pipeline
from baton.passes.host.registry import PASSES, format_pass, register_pass, register_pipeline
from baton.passes.host.rewriter import Rewriter
from baton.passes.host.statistics import collect_statistics
from baton.support.discovery import import_submodules

import_submodules(__name__)
load_user_passes()
