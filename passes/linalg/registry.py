"""The table of lowerings. Each is `f(node, *operands)`, on tensors and tuples of them."""

from collections.abc import Callable
from typing import Any

from baton.passes.linalg.tensor import IRTensor

type Lowered = IRTensor | tuple[Lowered, ...]
type Lowering = Callable[..., Any]

LOWERINGS: dict[str, Lowering] = {}

OVERRIDES: dict[str, dict[str, Lowering]] = {"llvm": {}, "cuda": {}}
"""By the kind of target: lowerings that take the place of the usual ones."""


def lowering(*names: str, kind: str | None = None) -> Callable[[Lowering], Lowering]:
    """Register a lowering. Its result is converted to the op's dtype, so it may be wider.

    `node.spec.shape` has -1 for an extent that is known only at run time, and no stage accepts
    that. To support such extents, work the shape out from the operands' own.
    """

    def register(function: Lowering) -> Lowering:
        (OVERRIDES[kind] if kind else LOWERINGS).update(dict.fromkeys(names, function))
        return function

    return register
