"""Finds GELU, softmax, means and norms where exporters have spelt them out, in any operand order.

A constant must be right to within a few roundings of its dtype, or one in a 16-bit float, and
exactly so if it is a multiple of a half. SiLU needs no op of its own, since its two parts always
fuse.
"""

import math

import ml_dtypes
from mlir import ir

from baton.ir.dialect import DYNAMIC, Node, dtype_of, ops, producer, shape_of, spec_of
from baton.ir.dialect.types import is_float
from baton.ir.geometry import reduced_axes
from baton.ir.patterns import DFPattern, is_constant, is_op, match, wildcard
from baton.passes.graph.matching import only_user, same_extents, scalar_of
from baton.passes.host.registry import register_pass
from baton.passes.host.rewriter import Rewriter


def _number(wanted: float) -> DFPattern:
    def is_close(value: ir.Value) -> bool:
        found, dtype = scalar_of(value), dtype_of(value)
        if found is None or not is_float(dtype):
            return False
        # Four steps of a bfloat16 are 3%, which is another formula.
        steps = 0 if wanted % 0.5 == 0 else 4 if dtype.itemsize > 2 else 0.5
        return math.isclose(found, wanted, rel_tol=steps * float(ml_dtypes.finfo(dtype).eps))

    return is_constant().where(is_close)


def _product(a: DFPattern, b: DFPattern, c: DFPattern) -> DFPattern:
    return a * (b * c) | b * (a * c) | c * (a * b)


def _power(x: DFPattern, exponent: int) -> DFPattern:
    spelt_out = x * x if exponent == 2 else _power(x, exponent - 1) * x
    return spelt_out | is_op("power")(x, _number(exponent))


def _gelu(x: DFPattern, odd_part: DFPattern) -> DFPattern:
    gate = odd_part + _number(1)
    return _product(x, gate, _number(0.5)) | x * gate / _number(2)


_X = wildcard()
_CUBIC, _SLOPE = 0.044715, math.sqrt(2 / math.pi)
_TANH_ARGUMENT = (_X + _power(_X, 3) * _number(_CUBIC)) * _number(_SLOPE) | _product(
    _X, _number(_SLOPE), _product(_X, _X, _number(_CUBIC)) + _number(1)
)
_GELUS = {
    "none": _gelu(_X, is_op("erf")(_X / _number(math.sqrt(2)) | _X * _number(math.sqrt(0.5)))),
    "tanh": _gelu(_X, is_op("tanh")(_TANH_ARGUMENT)),
}

_EPSILON = is_constant().where(lambda value: (scalar_of(value) or 0) > 0)


def _over_root(numerator: DFPattern, square: DFPattern) -> DFPattern:
    root = is_op("sqrt")(square + _EPSILON)
    inverse = is_op("rsqrt")(square + _EPSILON) | _number(1) / root
    return numerator / root | numerator * inverse


_MEAN = is_op("mean")(_X)
_DEVIATION = _X - _MEAN
_VARIANCE = is_op("mean")(_power(_DEVIATION, 2)) | is_op("variance")(_X, _MEAN).has_attr(
    {"unbiased": False}
)
_MEAN_SQUARE = is_op("mean")(_power(_X, 2))
_LAYER_NORM, _RMS_NORM = _over_root(_DEVIATION, _VARIANCE), _over_root(_X, _MEAN_SQUARE)


def _is_lowest(value: ir.Value) -> bool:
    found, dtype = scalar_of(value), dtype_of(value)
    return found is not None and is_float(dtype) and found <= float(ml_dtypes.finfo(dtype).min)


_LOWEST = is_constant().where(_is_lowest)
_PEAK = is_op("max")(_X | is_op("where")(is_op("isnan")(_X), _LOWEST, _X))
# A NaN, or a row of minus infinity, makes the whole row NaN, wherever the peak is taken to be.
_POWERS = is_op("exp")(_X - (_PEAK | is_op("maximum")(_PEAK, _LOWEST)))
_TOTAL = is_op("sum")(_POWERS)
_SOFTMAX = _POWERS / _TOTAL | _POWERS * (_number(1) / _TOTAL)


def _axis(*reductions: ir.Value) -> int | None:
    """The one axis that they all reduce, keeping it."""
    nodes = [node for node in map(producer, reductions) if node and node.attrs.keepdims]
    axes = {tuple(reduced_axes(node)) for node in nodes}
    if len(nodes) != len(reductions) or len(axes) != 1:
        return None
    shared = axes.pop()
    return shared[0] if len(shared) == 1 else None


def _vector_step(last: Node, name: str, axis: int) -> tuple[Node, ir.Value] | None:
    """The op `name` that combines the result of `last` with a vector along `axis`."""
    user, shape = only_user(last.result), last.spec.shape
    if not user or user.name != name or user.spec != last.spec:
        return None
    (other,) = (operand for operand in user.operands if operand != last.result)
    own, trailing = shape_of(other), len(shape) - axis
    is_vector = len(own) >= trailing and own[-trailing] == shape[axis] == math.prod(own)
    return (user, other) if is_vector and DYNAMIC not in own else None


def _formula(result: ir.Value, x: ir.Value) -> list[Node]:
    """The ops of a matched formula of `x`, producers first. Its one op takes their locations."""
    node = producer(result)
    if result == x or not node or node.name == "constant":
        return []
    earlier = (each for operand in node.operands for each in _formula(operand, x))
    return [*dict.fromkeys(earlier), node]


def _replace_norm(rewriter: Rewriter, node: Node, found: dict, axis: int, is_centred: bool) -> None:
    x, last, vectors = found[_X], node, {}
    steps = _formula(node.result, x)
    for name in ("multiply", "add")[: 1 + is_centred]:
        if step := _vector_step(last, name, axis):
            last, vectors[name] = step
            steps.append(last)
    extent = shape_of(x)[axis]

    def vector(name: str, neutral: float) -> ir.Value:
        if name in vectors:
            return ops.reshape(vectors[name], newshape=[extent])
        return ops.constant([neutral] * extent, dtype_of(x))

    with rewriter.at(last, *steps):
        attrs = {"axis": axis, "epsilon": scalar_of(found[_EPSILON])}
        if is_centred:
            norm = ops.nn.layer_norm(x, vector("multiply", 1), vector("add", 0), **attrs)
        else:
            norm = ops.nn.rms_norm(x, vector("multiply", 1), **attrs)
        rewriter.replace(last, norm)


def _matching(pattern: DFPattern, node: Node) -> dict | None:
    found = match(pattern, node.result)
    fits = found and spec_of(found[_X]) == node.spec and same_extents(found[_X], node.result)
    return found if fits else None


@register_pass("relay-recognize-functions")
def recognize_functions(rewriter: Rewriter) -> None:
    """Replace the formulas of GELU, softmax, a mean, layer norm and RMS norm by those ops."""
    for node in rewriter.nodes("multiply", "divide"):
        if not is_float(node.spec.dtype) or 0 in node.spec.shape:
            continue
        if not any(attempt(rewriter, node) for attempt in (_try_mean, _try_softmax, _try_norms)):
            _replace_gelu(rewriter, node)


def _try_mean(rewriter: Rewriter, node: Node) -> bool:
    total = next(filter(None, (producer(operand, "sum") for operand in node.operands)), None)
    if not total or total.spec != node.spec or only_user(total.result) != node:
        return False
    extents = [shape_of(total.operands[0])[axis] for axis in reduced_axes(total)]
    if min(extents, default=0) <= 0:
        return False
    count, summed = math.prod(extents), is_op("sum")(_X)
    if not match(summed / _number(count) | summed * _number(1 / count), node.result):
        return False
    with rewriter.at(node, total):
        rewriter.replace(node, ops.mean(*total.operands, **vars(total.attrs)))
    return True


def _try_softmax(rewriter: Rewriter, node: Node) -> bool:
    found = _matching(_SOFTMAX, node)
    if not found or (axis := _axis(found[_PEAK], found[_TOTAL])) is None:
        return False
    with rewriter.at(node, *_formula(node.result, found[_X])):
        rewriter.replace(node, ops.nn.softmax(found[_X], axis=axis))
    return True


def _try_norms(rewriter: Rewriter, node: Node) -> bool:
    for pattern, reductions in ((_LAYER_NORM, (_MEAN, _VARIANCE)), (_RMS_NORM, (_MEAN_SQUARE,))):
        found = _matching(pattern, node)
        axis = _axis(*(found[each] for each in reductions)) if found else None
        # The scale is a vector along the axis, which needs a known length.
        if found and axis is not None and node.spec.shape[axis] != DYNAMIC:
            _replace_norm(rewriter, node, found, axis, is_centred=pattern is _LAYER_NORM)
            return True
    return False


def _replace_gelu(rewriter: Rewriter, node: Node) -> None:
    for form, pattern in _GELUS.items():
        if found := _matching(pattern, node):
            with rewriter.at(node, *_formula(node.result, found[_X])):
                rewriter.replace(node, ops.nn.gelu(found[_X], approximate=form))
            return
