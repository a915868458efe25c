import resource
import warnings

import pytest

from support.capped import MOST_BYTES, memory_use


@pytest.fixture(autouse=True)
def _capped_and_quiet():
    """A reader that believes a giant size fails its test, and spares the machine."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    most = memory_use()[0] + MOST_BYTES
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (most, hard))
    with warnings.catch_warnings(action="ignore"):
        yield
    resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
