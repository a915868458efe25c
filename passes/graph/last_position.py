"""Cuts a decoder's outputs to their last position, since only that decides the next token.

The positions are the axis that is as long as what the run adds to the cache. The cache itself stays
whole, and so does an output with no such axis. `relay-narrow-to-slices` then moves each cut up, so
that the other positions are never computed.
"""

from mlir import ir

from baton.errors import UnsupportedError
from baton.ir.dialect import ops
from baton.ir.extents import extents_of, sizes_of
from baton.ir.index import Idx, greatest, least
from baton.ir.module import entry_function
from baton.passes.graph.cache import cache_of, ports_of
from baton.passes.graph.returning import return_op, return_values
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter
from baton.runtime.manifest import APPEND


def _cut(name: str, value: ir.Value, count: Idx) -> ir.Value:
    shape = list(extents_of(value))
    axes = [axis for axis, n in enumerate(shape) if sizes_of(value).are_equal(n, count)]
    if len(axes) > 1:
        raise UnsupportedError(
            f"cannot tell which axis of the output {name!r} has the positions, "
            f"since {len(axes)} are as long as the cache's new rows"
        )
    if not axes:
        return value
    begin: list[Idx] = [0] * len(shape)
    begin[axes[0]], shape[axes[0]] = greatest(count - 1, 0), least(count, 1)
    return ops.sized.slice(value, begin=begin, shape=shape, strides=[1] * len(shape))


@register_pass("relay-keep-last-position")
def keep_last_position(rewriter: Rewriter) -> None:
    """Cut each of the entry's outputs that is not in its cache to the last new position."""
    function = entry_function(rewriter.root)
    cache, (inputs, outputs) = cache_of(function), ports_of(function)
    growing = next((each for each in cache if each.axis is not None), None)
    if not growing or growing.axis is None:
        raise UnsupportedError("the model has no positions, since its cache does not grow")
    count = extents_of(outputs[growing.output])[growing.axis]
    if growing.update == APPEND:
        count -= extents_of(inputs[growing.input])[growing.axis]
    if count in (0, 1):
        return
    whole = {each.output for each in cache}
    with rewriter.at(return_op(function)):
        cut = [x if name in whole else _cut(name, x, count) for name, x in outputs.items()]
    if cut == list(outputs.values()):
        raise UnsupportedError("no output has an axis that is as long as the cache's new rows")
    return_values(rewriter, function, cut)
