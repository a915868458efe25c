"""Chooses whether a float product is computed directly, or by one of Winograd's two methods."""

from dataclasses import dataclass
from functools import partial

from baton.passes.codegen.cpu import winograd
from baton.passes.codegen.cpu.knobs import method_knobs
from baton.passes.codegen.cpu.launch import CpuWorkspace
from baton.passes.codegen.cpu.winograd import Convolution, match_winograd
from baton.passes.codegen.cpu.winograd_layers import Layer, match_layer
from baton.passes.codegen.kernels.configs import Tunable, describe_stage, product_name
from baton.passes.codegen.kernels.product import Product
from baton.passes.codegen.kernels.stages import Generic


@dataclass(frozen=True)
class MethodConfig:
    is_winograd: bool


class Methods:
    """The choices for one kernel. Each is made once, since it may read all the weights."""

    def __init__(self, workspace: CpuWorkspace) -> None:
        self.workspace = workspace
        self._convolutions: dict[Generic, Convolution | None] = {}

    def convolution(self, product: Product) -> Convolution | None:
        """The convolution, if it is to go by transformed tiles."""
        if product.stage not in self._convolutions:
            self._convolutions[product.stage] = self._choose_convolution(product)
        return self._convolutions[product.stage]

    def _choose_convolution(self, product: Product) -> Convolution | None:
        found = match_winograd(self.workspace, product)
        if not found:
            return None
        is_chosen = self._is_chosen(product, "winograd", winograd.is_faster(self.workspace, found))
        return found if is_chosen and winograd.suits_weights(self.workspace, found) else None

    def layer(self, product: Product) -> Layer | None:
        """The layer, if it is to go by Winograd's inner product."""
        found = match_layer(self.workspace, product)
        if not found:
            return None
        # A config for the direct method was measured, which counts for more than an estimate.
        stage = product.stage
        is_tuned = self.workspace.chooser.has_config(
            lambda: Tunable(product_name(product), describe_stage(stage, stage.shape), {})
        )
        is_chosen = self._is_chosen(product, "winograd_matmul", found.is_faster() and not is_tuned)
        return found if is_chosen and found.suits_weights() else None

    def _is_chosen(self, product: Product, method: str, by_default: bool) -> bool:
        knobs = partial(method_knobs, product, method)
        return self.workspace.chooser.choose(MethodConfig(by_default), knobs).is_winograd
