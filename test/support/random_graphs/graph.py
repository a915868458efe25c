"""A graph under construction, whose every tensor is computed as it is added.

Each tensor is computed a second time with noise, as large as a different rounding could cause. An
op whose result then moves too far is refused. So a mismatch is a fault, and not bad conditioning.
"""

from dataclasses import dataclass

import numpy as np
from mlir import ir

from baton.errors import ModelError
from baton.ir.comparison import largest_finite, relative_error, tolerance_of
from baton.ir.dialect import Node, Pattern, TensorSpec, build, build_if, ops
from baton.ir.dialect.types import flatten, is_float, to_type
from baton.ir.meaning import evaluate

MOST_ELEMENTS = 400_000

# These give the same bits however they are compiled.
_EXACT_NAMES = """
    abs broadcast_to cast ceil clip concatenate copy expand_dims floor gather gather_nd
    layout_transform max maximum min minimum negative nn.batch_flatten nn.global_max_pool2d
    nn.max_pool2d nn.pad nn.relu repeat reshape reverse round sign split squeeze stack
    sized.broadcast_to sized.reshape sized.slice strided_slice take tile transpose tuple
    tuple_get_item where
"""
_EXACT = set(_EXACT_NAMES.split())
_NOISE = np.random.default_rng(0).choice([-1.0, -0.7, 0.7, 1.0], MOST_ELEMENTS + 1000)
_SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0]


class Refused(Exception):
    """An op is ill-typed, too large or ill-conditioned."""


@dataclass(eq=False)
class Tensor:
    value: ir.Value
    data: np.ndarray
    shaken: np.ndarray
    extents: tuple | None = None  # with open axes, a shape whose numbers know their formulas

    @property
    def shape(self):
        return self.extents or self.data.shape

    @property
    def rank(self):
        return self.data.ndim

    @property
    def is_exact(self):
        """Whether it may go into a comparison, or another op that jumps."""
        return self.shaken is self.data


class Graph:
    """Adds ops to `block`. Every choice is made by `choices`, which is a `random.Random`."""

    def __init__(self, choices, block, name, has_special_values):
        self._choices, self._block, self.name = choices, block, name
        self.has_special_values = has_special_values
        self.numbers = np.random.default_rng(choices.randrange(1 << 16))
        self.dtype = np.dtype(self.pick(*["float32"] * 10, "float64", "float16"))
        self.layout = self.pick("NCHW", "NCHW", "NHWC")
        self.inputs = {}
        self.tensors = []  # the results of ops, in order
        self._ops = []

    def pick(self, *options):
        return options[self._choices.randrange(len(options))]

    def between(self, low, high):
        return self._choices.randrange(low, high + 1)

    def one_in(self, count):
        return self._choices.randrange(count) == count - 1

    def shuffled(self, items):
        items = list(items)
        return [items.pop(self._choices.randrange(len(items))) for _ in range(len(items))]

    def axis(self, x):
        """Any axis of `x`, counted from either end."""
        if not x.rank:
            raise Refused
        return self.between(-x.rank, x.rank - 1)

    def divisors(self, number):
        return [n for n in range(1, min(number, 64) + 1) if number % n == 0]

    def begin(self, shape):
        """The first input."""
        return self.activations(shape)

    def motifs(self, usual):
        """What may come next."""
        return usual

    def asking(self, shape):
        """Says that the next array of this shape is made to fit the extents in `shape`."""
        return shape

    def normal(self, shape):
        if np.prod(self.asking(shape)) > MOST_ELEMENTS:
            raise Refused
        return np.asarray(self.numbers.standard_normal(shape))

    def input(self, data, dtype=None):
        data = np.array(data, dtype or self.dtype)
        type_ = to_type(TensorSpec(data.shape, data.dtype))
        self.inputs[f"{self.name}_x{len(self.inputs)}"] = data
        return Tensor(self._block.add_argument(type_, ir.Location.unknown()), data, data)

    def activations(self, shape):
        data = self.normal(shape)
        for _ in range(self.between(0, 3) * self.has_special_values):
            data.flat[self.pick(0, -1, self.numbers.integers(data.size))] = self.pick(*_SPECIAL)
        return self.input(data)

    def constant(self, data, dtype=None):
        data = np.array(data, dtype or self.dtype)
        value = ops.constant(data)
        self._ops.append(value.owner)
        return Tensor(value, data, data)

    def parameter(self, data, dtype=None):
        """Mostly a constant, but at times an input, which must not be treated as one."""
        return self.input(data, dtype) if self.one_in(7) else self.constant(data, dtype)

    def op(self, name, *operands, **attrs):
        """An operand may be a number, which becomes a constant."""
        operands = [x if isinstance(x, Tensor) else self.constant(x) for x in operands]
        value = self._build(name, operands, attrs)
        node = Node(value.owner)
        is_tensor = isinstance(value.type, ir.RankedTensorType)
        if is_tensor and not node.spec.size:
            raise Refused
        result = Tensor(value, *self._compute(node, operands))
        self.tensors += [result] * is_tensor
        return result

    def _build(self, name, operands, attrs):
        try:
            with ir.Location.name(f"{self.name}/{name}_{len(self._ops)}"):
                value = build(name, *(x.value for x in operands), **attrs)
        except ModelError:
            raise Refused from None
        self._ops.append(value.owner)
        return value

    def _compute(self, node, operands):
        """The result without noise, and with it."""
        name, is_tensor = node.name, isinstance(node.result.type, ir.RankedTensorType)
        if is_tensor and node.spec.size > MOST_ELEMENTS:
            raise Refused
        data = shaken = evaluate(node, [x.data for x in operands])
        if not all(x.is_exact for x in operands):
            shaken = evaluate(node, [x.shaken for x in operands])
        if not is_tensor:
            if name not in _EXACT:
                shaken = (self._shake(node, flatten(shaken)[0]), *shaken[1:])
            return data, shaken
        if name not in _EXACT and is_float(data.dtype):
            shaken = self._shake(node, shaken)
            if not 1e-3 < (largest_finite(data) or 1) < 1e3:
                raise Refused
        if shaken is not data and relative_error(shaken, data) > tolerance_of(data.dtype) / 3:
            raise Refused
        return data, shaken

    def _shake(self, node, data):
        """A sum errs in proportion to its terms, and not to its result."""
        start = self.numbers.integers(1000)
        noise = _NOISE[start : start + data.size].reshape(data.shape) * np.finfo(data.dtype).eps
        if node.schema.pattern <= Pattern.BROADCAST:
            return np.asarray(data * (1 + noise), data.dtype)
        roundings = 1 if data.dtype.itemsize == 2 else 16 if "conv" in node.name else 4
        return np.asarray(data + noise * roundings * max(largest_finite(data), 0.5), data.dtype)

    def either_way(self, name, left, right):
        return self.op(name, *self.shuffled([left, right]))

    def branch(self, condition, x, motif):
        """`motif` of `x` if `condition` holds, and else `x`, by way of `relay.if`."""
        op_count, tensor_count, inside = len(self._ops), len(self.tensors), []

        def taken():
            inside.append(motif(self, x))
            if inside[0].shape != x.shape:
                raise Refused
            return inside[0].value

        try:
            value = build_if(condition.value, taken, lambda: x.value)
        finally:
            del self._ops[op_count:], self.tensors[tensor_count:]
        self._ops.append(value.owner)
        result = inside[0] if condition.data else x
        self.tensors.append(Tensor(value, result.data, result.shaken, x.extents))
        return self.tensors[-1]

    def attempt(self, motif, x):
        """What `motif` makes of `x`. If it is refused, that is None and its ops are gone."""
        op_count, tensor_count = len(self._ops), len(self.tensors)
        try:
            with np.errstate(all="ignore"):
                return motif(self, x)
        except Refused:
            del self.tensors[tensor_count:]
            while len(self._ops) > op_count:
                self._ops.pop().erase()
            return None
