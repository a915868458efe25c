"""Measures the memory that a call takes."""

import re
from pathlib import Path


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10


def with_peak(function, *arguments):
    """The result, and by how many megabytes the resident memory grew at the most."""
    Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes("VmRSS")
    result = function(*arguments)
    return result, _megabytes("VmHWM") - before
