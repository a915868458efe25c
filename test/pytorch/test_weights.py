"""Weights are compiled in, yet no way of changing them gives a stale answer."""

import copy
import gc
import io
import weakref

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn, randn

from baton.driver.pytorch import weights
from support.eager import assert_same, compiled

pytestmark = pytest.mark.full


def network():
    return nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 4)).eval()


def assert_current(fast, model):
    assert_same(fast(x := randn(3, 8)), model(x))


def step(model, **options):
    with torch.enable_grad():
        model(randn(3, 8)).sum().backward()
    torch.optim.SGD(model.parameters(), 0.5, **options).step()


CHANGES = {
    "in place": lambda m: m[0].weight.mul_(2),
    "through data": lambda m: m[0].weight.data[3, 3:].add_(1),
    "through numpy": lambda m: m[0].weight.detach().numpy().fill(1),
    "through dlpack": lambda m: np.from_dlpack(m[0].weight.detach()).fill(1),
    "through the storage": lambda m: m[0].weight.untyped_storage().fill_(0),
    "new data": lambda m: setattr(m[0].weight, "data", randn(8, 8)),
    "new parameter": lambda m: setattr(m[0], "weight", nn.Parameter(randn(8, 8))),
    "buffer": lambda m: m[1].running_mean.add_(1),
    "statistics": lambda m: (m.train()(randn(5, 8)), m.eval()),
    "load": lambda m: m.load_state_dict(network().state_dict()),
    "assign": lambda m: m.load_state_dict(network().state_dict(), assign=True),
    "step": step,
    "fused step": lambda m: step(m, fused=True),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=list(CHANGES))
def test_a_change_is_seen(change, compiles):
    fast = compiled(model := network())
    assert_current(fast, model)
    change(model)
    assert_current(fast, model)
    assert [len(each.inputs) for each in compiles] == [1, 1]


def test_inference_tensors():
    with torch.inference_mode():
        fast = compiled(model := network())
        assert_current(fast, model)
        model[0].weight.add_(1)
        assert_current(fast, model)


def borrowed(layer, _folder):
    layer.weight = nn.Parameter(torch.from_numpy(array := np.ones((8, 8), "float32")))
    return array


def mapped(layer, folder):
    np.save(folder / "weight.npy", np.ones((8, 8), "float32"))
    layer.weight = nn.Parameter(torch.from_numpy(array := np.load(folder / "weight.npy", "c")))
    return array


def part(layer, _folder):
    layer.weight = nn.Parameter((whole := randn(2, 8, 8))[1])
    return whole[1]


@pytest.mark.parametrize(
    "alias",
    [
        lambda layer, _: layer.weight.detach().numpy(),
        lambda layer, _: np.from_dlpack(layer.weight.detach()),
        lambda layer, _: np.from_dlpack(layer.weight.requires_grad_(False)),
        borrowed,
        mapped,
        part,
    ],
)
def test_an_alias_from_before_compiling(alias, tmp_path):
    fast = compiled(model := network())
    array = alias(model[0], tmp_path)
    for _ in range(2):
        assert_current(fast, model)
    array[-1] = 3
    assert model[0].weight[-1, -1] == 3
    assert_current(fast, model)


def test_each_graph_sees_a_change():
    fast = compiled(model := network(), dynamic=False)
    for _ in range(2):
        for x in randn(2, 8), randn(5, 8):
            assert_same(fast(x), model(x))
        model[0].weight.data.add_(1)


def test_a_weight_that_keeps_changing_becomes_an_input(compiles):
    fast = compiled(model := network())
    for _ in range(6):
        assert_current(fast, model)
        model[3].weight.add_(1)
    assert [len(each.inputs) for each in compiles] == [1, 1, 2]


def test_modules_that_share_a_graph(compiles):
    models = [network() for _ in range(4)]
    for model in models * 2:
        assert_current(compiled(model), model)
    assert len(compiles) == 3


def test_training_mode_updates_the_statistics(compiles):
    twin = copy.deepcopy(model := network().train())
    for _ in range(3):
        assert_current(compiled(model), twin)
    assert_same(model.state_dict(), twin.state_dict())
    assert len(compiles) == 1


def test_reading_the_weights_compiles_nothing(compiles):
    fast = compiled(model := network())
    assert_current(fast, model)
    torch.save(model.state_dict(), io.BytesIO())
    model.load_state_dict(copy.deepcopy(model).state_dict())
    assert_current(fast, model)
    model.share_memory()
    assert_current(fast, model)
    assert len(compiles) == 1


@pytest.mark.parametrize("source", ["memory", "safetensors", "torch"])
def test_unchanged_weights_are_not_read(source, tmp_path, monkeypatch):
    model, path = network(), tmp_path / "weights"
    if source == "safetensors":
        safetensors.torch.save_file(model.state_dict(), path)
        model.load_state_dict(safetensors.torch.load_file(path), assign=True)
    elif source == "torch":
        torch.save(model.state_dict(), path)
        model.load_state_dict(torch.load(path, mmap=True, weights_only=True), assign=True)
    assert_current(fast := compiled(model), model)
    fast(x := randn(3, 8))
    with monkeypatch.context() as patch:
        patch.delattr(weights, "_memory")
        fast(x)
    model[0].weight.data.add_(1)
    assert_current(fast, model)


def test_the_weights_are_not_kept_alive():
    assert_current(compiled(model := network()), model)
    storage = weakref.ref(model[0].weight.untyped_storage())
    model[0].weight.data = randn(8, 8)
    gc.collect()
    assert storage() is None
