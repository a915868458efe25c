"""`baton.compile` of an `ExportedProgram`."""

import pytest
import torch
from torch import nn, randn

import baton
from support.eager import assert_same

pytestmark = pytest.mark.full


def run(model, **inputs):
    return [torch.from_numpy(each) for each in model.run(inputs).values()]


def test_open_axes_are_saved(tmp_path):
    network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Flatten()).eval()
    network.to(memory_format=torch.channels_last)
    shapes = [{0: torch.export.Dim("batch")}]
    program = torch.export.export(network, (randn(2, 3, 6, 6),), dynamic_shapes=shapes)
    baton.compile(program).save(tmp_path / "model.baton")
    model = baton.runtime.load(tmp_path / "model.baton")
    for x in randn(1, 3, 6, 6), randn(5, 3, 6, 6):
        assert_same(run(model, input=x), network(x))


def test_each_compile_takes_the_weights_of_its_time(monkeypatch):
    monkeypatch.setattr("baton.driver.plans._WORTH_KEEPING_SECONDS", 0)
    layer, x = nn.Linear(4, 2), randn(3, 4)
    program = torch.export.export(layer, (x,))
    first, before = baton.compile(program), layer(x)
    layer.weight.add_(1)
    assert_same(run(baton.compile(program), input=x), layer(x))
    assert_same(run(first, input=x), before)


def test_effects_are_refused():
    program = torch.export.export(nn.BatchNorm1d(4).train(), (randn(3, 4),))
    with pytest.raises(baton.UnsupportedError, match=r"changes 'running_mean'.* in place"):
        baton.compile(program)


def test_a_strided_view_of_a_strided_tensor_is_refused():
    class Strided(nn.Module):
        def forward(self, x):
            return x.t().as_strided((2, 2), (1, 2))

    with pytest.raises(baton.UnsupportedError, match="strided view"):
        baton.compile(torch.export.export(Strided(), (randn(3, 4),)))


def test_attention_of_three_and_four_axes():
    class Attention(nn.Module):
        def forward(self, x):
            attend = nn.functional.scaled_dot_product_attention
            return attend(x, x, x, is_causal=True), attend(x[0], x[0], x[0])

    program = torch.export.export(Attention(), (x := randn(2, 3, 5, 8),))
    assert_same(run(baton.compile(program), x=x), Attention()(x))
