"""Chooses whether a float product is computed directly, or by one of Winograd's two methods."""

from dataclasses import dataclass
from functools import partial

from baton.passes.codegen.cpu.knobs import matmul_problem, method_knobs
from baton.passes.codegen.cpu.launch import CpuWorkspace
from baton.passes.codegen.cpu.winograd_convolutions import (
    Convolution,
    is_faster,
    match_winograd,
    suits_weights,
)
from baton.passes.codegen.cpu.winograd_layers import Layer, match_layer
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Generic


@dataclass(frozen=True)
class MethodConfig:
    is_winograd: bool


class Methods:
    """The choices of method for one kernel's products.

    A convolution's is remembered, since it is asked for several times and may read all the weights.
    """

    def __init__(self, workspace: CpuWorkspace) -> None:
        self.workspace = workspace
        self._convolutions: dict[Generic, Convolution | None] = {}

    def convolution(self, product: Product) -> Convolution | None:
        """The convolution, if it is to be computed by Winograd's F(2,3) or F(4,3)."""
        if product.stage not in self._convolutions:
            self._convolutions[product.stage] = self._choose_convolution(product)
        return self._convolutions[product.stage]

    def _choose_convolution(self, product: Product) -> Convolution | None:
        found = match_winograd(self.workspace, product)
        if not found:
            return None
        is_chosen = self._is_chosen(product, "winograd", is_faster(self.workspace, found))
        return found if is_chosen and suits_weights(self.workspace, found) else None

    def layer(self, product: Product) -> Layer | None:
        """The layer, if it is to be computed by Winograd's inner product."""
        found = match_layer(self.workspace, product)
        if not found:
            return None
        # A config for the direct method was measured, which counts for more than an estimate.
        direct = partial(matmul_problem, product, product.stage.shape)
        is_tuned = self.workspace.chooser.has_config(direct)
        is_chosen = self._is_chosen(product, "winograd_matmul", found.is_faster() and not is_tuned)
        return found if is_chosen and found.suits_weights() else None

    def _is_chosen(self, product: Product, method: str, by_default: bool) -> bool:
        knobs = partial(method_knobs, product, method)
        return self.workspace.chooser.choose(MethodConfig(by_default), knobs).is_winograd
