"""ResNet-50 and MiniLM in PyTorch, which runs them op by op, or fused by `torch.compile`.

Batch norms are folded into the convolutions, as they are in Baton.
"""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(inputs, width, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, stride, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, 4 * width, 1),
        )
        self.shortcut = (
            nn.Identity() if inputs == 4 * width else nn.Conv2d(inputs, 4 * width, 1, stride)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x).add_(self.shortcut(x)).relu_()


def resnet50() -> nn.Module:
    layers, inputs = [nn.Conv2d(3, 64, 7, 2, 3), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)], 64
    for width, count in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for position in range(count):
            layers.append(Bottleneck(inputs, width, 2 if position == 0 and width > 64 else 1))
            inputs = 4 * width
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 1000)
    return nn.Sequential(*layers, *head).to(memory_format=torch.channels_last)


class MiniLm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.positions = nn.Embedding(30522, 384), nn.Embedding(512, 384)
        self.norm = nn.LayerNorm(384)
        layer = partial(nn.TransformerEncoderLayer, 384, 12, 1536, 0.0, functional.gelu)
        self.layers = nn.ModuleList(layer(batch_first=True) for _ in range(6))

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.norm(self.words(tokens) + self.positions.weight[: tokens.shape[1]])
        for layer in self.layers:
            x = layer(x)
        return x


NETWORKS = {"resnet50": resnet50, "minilm": MiniLm}


def example(name: str, inputs: Mapping[str, np.ndarray]) -> Tensor:
    if name == "minilm":
        return torch.from_numpy(inputs["input_ids"])
    (image,) = inputs.values()
    return torch.from_numpy(image).half().contiguous(memory_format=torch.channels_last)


@torch.no_grad()
def prepared(name: str, compile_mode: str | None, device: str) -> Callable[[Tensor], Tensor]:
    network = NETWORKS[name]().half().to(device).eval()
    # Baton's weights have two values each, and the data affects how much power a GPU draws.
    for weight in network.parameters():
        if weight.dim() > 1:
            weight.copy_(weight.sign() * weight.std())
    # An encoder layer's fast path is one op, which the compiler could not look into.
    torch.backends.mha.set_fastpath_enabled(not compile_mode)
    if not compile_mode:
        return network
    return torch.compile(network, mode=compile_mode, fullgraph=True, dynamic=False)


@torch.no_grad()
def captured(
    name: str, inputs: Mapping[str, np.ndarray], compile_mode: str | None
) -> Callable[[int], None]:
    torch.backends.cudnn.benchmark = True
    network, x = prepared(name, compile_mode, "cuda"), example(name, inputs).cuda()
    torch.cuda.synchronize()
    # A capture must follow some runs on a stream that is not the default.
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            network(x)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = network(x)

    # The graph has only the addresses of what it uses.
    def repeat(count: int, _kept: object = (network, x, y)) -> None:
        for _ in range(count):
            graph.replay()
        torch.cuda.synchronize()

    return repeat
