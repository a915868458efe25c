"""What an imported model assumes of its extents."""

from baton.ir.composing.tensor import Tensor, current_sizes
from baton.ir.dialect import constant_value, producer, spec_of
from baton.ir.index import proves
from baton.ir.sizes import read_entries


def assume_as_hinted(condition: Tensor) -> bool | None:
    """Whether two extents are equal at the hints, if a guard can keep that so.

    That is what PyTorch's `squeeze` branches on. The general plan serves runs that fail the guard.
    """
    sizes, node = current_sizes(), producer(condition.value)
    while node and node.name in ("reshape", "squeeze", "take"):
        node = producer(node.operands[0]) if spec_of(node.operands[0]).shape in ((), (1,)) else None
    if sizes.is_general or not node or node.name != "equal" or node.spec.shape not in ((), (1,)):
        return None
    formula, number = producer(node.operands[0], "sized.values"), constant_value(node.operands[1])
    if not formula or number is None:
        return None
    hints = {name: size.hint for name, size in sizes.symbols.items()}
    [extent], [usual] = sizes.read(formula.attrs.values), read_entries(formula.attrs.values, hints)
    # Unlike what a node needs, this may be guarded in a region, since other runs are served too.
    may_guard, sizes.may_guard = sizes.may_guard, True
    if usual == (other := number.item()):
        is_guarded = sizes.require_equal(extent, other)
    else:
        low, high = (extent, other) if proves(usual, other) else (other, extent)
        is_guarded = sizes.require_at_most(low + 1, high)
    sizes.may_guard = may_guard
    return bool(usual == other) if is_guarded else None
