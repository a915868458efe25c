"""Relay's quantization flow: `quantize`, and its steps on their own."""
# ruff: noqa: F401

from baton.passes.quantize.simulated.calibrate import collect_stats
from baton.passes.quantize.simulated.config import QAnnotateKind, QConfig, current_qconfig
from baton.relay.quantize.calibration import calibrate
from baton.relay.quantize.quantize import (
    QuantizeContext,
    annotate,
    partition,
    prerequisite_optimize,
    qconfig,
    quantize,
    quantize_context,
    realize,
)
