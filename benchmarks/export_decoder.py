"""Export a language model with a key-value cache: export_decoder.py REPOSITORY OUTDIR.

This writes `float32.onnx`, with open axes and Optimum's names, and then `int4.onnx`, in which ONNX
Runtime's quantizer has turned the products' weights into 4-bit blocks of 32.
"""

import logging
import sys
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from transformers import AutoModelForCausalLM, DynamicCache


class CachedDecoder(torch.nn.Module):
    """A hub model whose cache is a flat list of tensors: a key and a value for each layer."""

    def __init__(self, repository: str) -> None:
        super().__init__()
        self.model = AutoModelForCausalLM.from_pretrained(
            repository, dtype=torch.float32, attn_implementation="eager"
        )

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, past: list
    ) -> tuple[torch.Tensor, ...]:
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        # The library's own code for masks cannot be traced with open axes.
        rows = torch.arange(ids.shape[1]) + past[0].shape[2]
        is_earlier = torch.arange(mask.shape[1])[None] <= rows[:, None]
        bias = torch.where(is_earlier[None, None] & (mask[:, None, None, :] > 0), 0.0, -1e30)
        result = self.model(ids, bias, positions, cache)
        layers = result.past_key_values.layers
        return result.logits, *(x for layer in layers for x in (layer.keys, layer.values))


@torch.no_grad()
def export(repository: str, path: Path) -> None:
    decoder = CachedDecoder(repository).eval()
    config = decoder.model.config
    caches = [f"{i}.{part}" for i in range(config.num_hidden_layers) for part in ("key", "value")]
    tokens = {0: "batch", 1: "seq"}
    inputs = {
        "input_ids": tokens,
        "attention_mask": {0: "batch", 1: "total"},
        "position_ids": tokens,
        **{f"past_key_values.{name}": {0: "batch", 2: "past"} for name in caches},
    }
    outputs = {"logits": tokens, **{f"present.{name}": {0: "batch", 2: "total"} for name in caches}}

    width = config.hidden_size // config.num_attention_heads
    past = [torch.randn(2, config.num_key_value_heads, 5, width) for _ in caches]
    ids, mask = (torch.ones(2, length, dtype=torch.int64) for length in (3, 8))
    torch.onnx.export(
        decoder,
        (ids, mask, torch.arange(5, 8).repeat(2, 1), past),
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes=inputs | outputs,
        opset_version=17,
        dynamo=False,
    )


def quantize(source: Path, path: Path) -> None:
    logging.disable(logging.INFO)
    model = onnx.load(source)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True, accuracy_level=4)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    export(sys.argv[1], folder / "float32.onnx")
    quantize(folder / "float32.onnx", folder / "int4.onnx")
