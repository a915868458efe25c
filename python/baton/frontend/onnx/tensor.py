"""The former place of `baton.ir.composing.tensor`."""

from baton.ir.composing.tensor import Tensor, apply

__all__ = ["Tensor", "apply"]
