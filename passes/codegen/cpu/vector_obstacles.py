"""Says why upstream's vectoriser has refused a linalg op, which it tells only in a debug build."""

from collections.abc import Iterator

from mlir import ir

_VECTORIZED_DIALECTS = ("affine", "arith", "linalg", "math", "tensor")
_COMBINERS = (
    *("addf", "mulf", "maximumf", "minimumf"),
    *("addi", "muli", "maxsi", "minsi", "maxui", "minui", "andi", "ori", "xori"),
)


def obstacles(op: ir.OpView, schedule: str) -> Iterator[str]:
    """What keeps the schedule's `transform.structured.vectorize` from taking this generic."""
    yield from _in_the_body(op, schedule)
    yield from _in_the_maps(op)
    yield from _in_the_sizes(op, schedule)


def _in_the_body(op: ir.OpView, schedule: str) -> Iterator[str]:
    body = op.regions[0].blocks[0]
    for name in dict.fromkeys(inner.operation.name for inner in body):
        if name.partition(".")[0] not in _VECTORIZED_DIALECTS:
            yield f"its body has {name}, which has no vector form"
        elif name == "tensor.extract" and "vectorize_nd_extract" not in schedule:
            yield "its body has tensor.extract, which needs vectorize_nd_extract"
    accumulators = list(body.arguments)[-len(op.results) :]
    reduces = "reduction" in str(op.attributes["iterator_types"])
    if reduces and not all(map(_is_combined_once, accumulators)):
        yield "its reduction is not one plain sum, product, maximum, minimum or bitwise op"


def _is_combined_once(accumulator: ir.Value) -> bool:
    readers = [use.owner.operation for use in accumulator.uses]
    if len(readers) != 1 or readers[0].name.removeprefix("arith.") not in _COMBINERS:
        return False
    return [use.owner.operation.name for use in readers[0].result.uses] == ["linalg.yield"]


def _in_the_maps(op: ir.OpView) -> Iterator[str]:
    for position, indexing in enumerate(_maps(op)):
        loops = [index for index in indexing.results if index != ir.AffineConstantExpr.get(0)]
        if not all(map(ir.AffineDimExpr.isinstance, loops)) or len(set(loops)) < len(loops):
            yield f"operand {position} is read at {indexing}, which is not a loop or 0 on each axis"
        elif len(indexing.results) > indexing.n_dims:
            yield f"operand {position} is read at {indexing}, with more indices than loops"


def _in_the_sizes(op: ir.OpView, schedule: str) -> Iterator[str]:
    """Obstacles among open sizes. A mask takes a loop's size from an operand indexed by loops."""
    unknown, measured = set[str](), set[str]()
    for operand, indexing in zip(op.operands, _maps(op), strict=True):
        for axis, index in enumerate(indexing.results):
            if operand.type.is_dynamic_dim(axis) and ir.AffineDimExpr.isinstance(index):
                (measured if indexing.is_projected_permutation else unknown).add(str(index))
    if (unknown or measured) and "vector_sizes" not in schedule:
        yield "its tile's sizes are not fixed, so it needs vector_sizes"
    for loop in sorted(unknown - measured):
        yield (
            f"loop {loop} needs a mask, but each operand that it indexes has a constant index too; "
            "tile it by a size that divides its extent"
        )


def _maps(op: ir.OpView) -> list[ir.AffineMap]:
    return [attribute.value for attribute in op.attributes["indexing_maps"]]
