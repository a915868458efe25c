"""Pretrained models under `torch.compile`."""

import pytest
import torch
from export_models import MODELS, TEXT, images, tokens
from transformers import LlamaConfig, LlamaModel

from support.eager import assert_same, check, compiled

pytestmark = pytest.mark.full


def test_resnet50(compiles):
    check(MODELS["resnet50"](), *(images().values() for _ in range(2)))
    assert [len(model.inputs) for model in compiles] == [1]


def test_minilm_at_several_lengths(compiles):
    repository, texts = "sentence-transformers/all-MiniLM-L6-v2", [TEXT, "Short."]
    check(MODELS["minilm"](), *(tokens(repository, n, texts).values() for n in (16, 7, 50, 128)))
    # Dynamo fixes the first length, and leaves the axis open once it has seen a second.
    assert [[plan.is_open for plan in model._plans] for model in compiles] == [[False], [True]]


def test_generating_text(compiles):
    model, ids = MODELS["distilgpt2"]().model, torch.tensor([[464, 25451, 373, 5897]])
    options = {"max_new_tokens": 8, "do_sample": False}
    wanted = model.generate(ids, **options)
    model.forward = compiled(model.forward)
    assert_same(model.generate(ids, **options), wanted)
    assert [len(each._plans) for each in compiles] == [1, 1, 1]


def test_grouped_heads_with_padding_on_the_left():
    sizes = {"hidden_size": 32, "intermediate_size": 64, "vocab_size": 50, "num_hidden_layers": 1}
    config = LlamaConfig(num_attention_heads=4, num_key_value_heads=2, **sizes)
    model, ids = LlamaModel(config).eval(), torch.randint(50, (2, 7))
    mask = torch.arange(7) >= torch.tensor([[0], [3]])
    check(lambda *x: model(*x, use_cache=False)[0], [ids, mask], [ids, None])
