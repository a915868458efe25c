import pytest

import baton
from support.small_models import layer


@pytest.fixture(scope="session")
def artifact(tmp_path_factory):
    """The layer for 300 rows, which is enough work to share between threads."""
    path = tmp_path_factory.mktemp("artifact") / "layer.baton"
    baton.compile(layer("300")).save(path)
    return path
