"""These tests need PyTorch. Where it is missing, test/driver/test_pytorch.py borrows it."""

import importlib.util

import pytest

if not importlib.util.find_spec("torch"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def _fresh_inference():
    import torch

    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def compiles(monkeypatch):
    """The models that the back end has compiled so far."""
    from baton.driver.pytorch import region

    models, compile_source = [], region.compile_source

    def record(*arguments):
        models.append(compile_source(*arguments))
        return models[-1]

    monkeypatch.setattr(region, "compile_source", record)
    return models
