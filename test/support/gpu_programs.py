"""Small programs that reach each GPU template, at sizes that its tiles do not divide.

The emulator's tests run them, and so does the bundle on a real GPU.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from baton.ir.dialect import build_if, build_while, ops
from support.programs import random, trace

HALF = "float16"


@dataclass
class Program:
    """`launches` are patterns, each of which some launch's name must match."""

    name: str
    body: Callable
    arrays: list
    launches: tuple = ()
    options: dict = field(default_factory=dict)
    tolerance: float | None = None

    def trace(self):
        return trace(self.body, *self.arrays)


def weight(*shape, dtype="float32", seed=0):
    """Scaled so that a layer keeps the size of its input."""
    data = random(*shape, seed=seed) / np.sqrt(np.prod(shape[1:]))
    return ops.constant(data.astype(dtype))


def resnet(image):
    seeds = itertools.count()

    def layer(x, inputs, outputs, size, stride=1, groups=1):
        kernel = weight(outputs, inputs // groups, size, size, seed=next(seeds))
        window = {"strides": (stride,) * 2, "padding": (size // 2,) * 4, "groups": groups}
        return ops.nn.bias_add(
            ops.nn.conv2d(x, kernel, **window), weight(outputs, seed=next(seeds))
        )

    x = ops.nn.relu(layer(image, 3, 16, 7, stride=2))
    x = ops.nn.max_pool2d(x, pool_size=(3, 3), strides=(2, 2), padding=(1,) * 4)
    x = ops.nn.relu(ops.add(layer(ops.nn.relu(layer(x, 16, 16, 3, groups=16)), 16, 16, 3), x))
    x = ops.nn.relu(ops.add(layer(x, 16, 40, 3, stride=2), layer(x, 16, 40, 1, stride=2)))
    return ops.nn.dense(ops.nn.batch_flatten(ops.nn.global_avg_pool2d(x)), weight(10, 40))


def transformer(tokens, keeps):
    (length, width, heads), seeds = (21, 48, 2), itertools.count()

    def linear(x, inputs, outputs):
        product = ops.nn.dense(x, weight(outputs, inputs, seed=next(seeds)))
        return ops.add(product, weight(outputs, seed=next(seeds)))

    def norm(x):
        return ops.nn.layer_norm(x, weight(width, seed=1), weight(width, seed=2))

    def by_head(x):
        split = ops.reshape(linear(x, width, width), newshape=(1, length, heads, width // heads))
        return ops.transpose(split, axes=(0, 2, 1, 3))

    x = norm(ops.take(ops.constant(random(10, width)), ops.abs(tokens), axis=0))
    mixed = ops.nn.attention(by_head(x), by_head(x), by_head(x), keeps, scale=0.2, fill=-np.inf)
    joined = ops.reshape(ops.transpose(mixed, axes=(0, 2, 1, 3)), newshape=(length, width))
    x = norm(ops.add(x, linear(joined, width, width)))
    return norm(ops.add(x, linear(ops.nn.gelu(linear(x, width, 100)), 100, width)))


def _networks():
    image, tokens = random(2, 3, 37, 30), random(21, dtype="int64")
    causal = np.tril(np.ones((21, 21), bool))
    for suffix, core, options, tolerance in [
        ("f32", "fma", {}, 1e-4),
        ("f16", "mma.f16", {"mixed_precision": True}, 1e-2),
    ]:
        rest = options, tolerance
        yield Program(f"resnet-{suffix}", resnet, [image], (f"matmul {core}", "window"), *rest)
        launches = f"matmul {core}", f"attention {core}", "rows"
        yield Program(f"transformer-{suffix}", transformer, [tokens, causal], launches, *rest)


def _products():
    def layer(x, w, bias):
        return ops.nn.relu(ops.add(ops.nn.dense(x, w), bias))

    def transposed(a, b):
        return ops.nn.batch_matmul(a, b, transpose_a=True, transpose_b=False)

    def deep(x):
        return ops.tanh(ops.nn.matmul(x, weight(1000, 24, dtype=HALF)))

    def grouped(x, w):
        return ops.nn.conv2d(x, w, groups=2, dilation=(2, 1), padding=(2, 0, 1, 1))

    for dtype, core in [("float32", "fma"), (HALF, "mma.f16")]:

        def draw(*shapes, dtype=dtype):
            return [random(*shape, dtype=dtype) for shape in shapes]

        launch = (f"matmul {core}",)
        yield Program(f"dense-{dtype}", layer, draw((70, 72), (45, 72), (45,)), launch)
        yield Program(f"batched-{dtype}", transposed, draw((2, 37, 40), (2, 37, 48)), launch)
        yield Program(f"grouped-{dtype}", grouped, draw((1, 16, 9, 7), (24, 8, 3, 2)), launch)
    yield Program("split-depth", deep, [random(19, 1000, dtype=HALF)], ("sum of",))
    arrays = [random(33, 50), random(40, 50), random(40)]
    yield Program("tf32", layer, arrays, ("mma.tf32",), {"tf32": True}, 1e-3)
    yield Program("bfloat16", layer, [x.astype("bfloat16") for x in arrays], ("mma.tf32",))
    yield Program("float64", layer, [x.astype("float64") for x in arrays], ("matmul fma",))
    integers = [random(20, 36, dtype="int8"), random(24, 36, dtype="int8")]
    yield Program("int8", lambda a, b: ops.nn.dense(a, b, out_dtype="int32"), integers, ("fma",))


def _attention():
    def attend(q, k, v, mask):
        return ops.transpose(ops.nn.attention(q, k, v, mask, scale=0.3), axes=(0, 2, 1, 3))

    for dtype, keys, width in [("float32", 70, 20), (HALF, 136, 72)]:
        shapes = (1, 2, 40, 24), (1, 2, keys, 24), (1, 2, keys, width), (40, keys)
        *arrays, mask = (random(*shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes))
        # The first row's whole first tile is masked.
        mask[0, :66] = -np.inf
        yield Program(f"attention-{dtype}", attend, [*arrays, mask], ("attention",))


def _rows():
    def norm(x, gamma):
        return ops.nn.layer_norm(x, gamma, gamma)

    yield Program("softmax", ops.nn.softmax, [random(7, 101)], ("rows of 16",))
    yield Program(
        "long-norm", norm, [random(3, 2500, dtype=HALF), random(2500, dtype=HALF)], ("rows of 256",)
    )
    yield Program("columns", lambda x: ops.nn.softmax(x, axis=0), [random(75, 37)], ("rows",))
    yield Program(
        "wide-sum", lambda x: ops.sum(x, axis=[1]), [random(5, 300, dtype="int64") << 33], ("rows",)
    )
    yield Program(
        "transpose", lambda x: ops.exp(ops.transpose(x)), [random(45, 70)], ("transpose",)
    )


def _ordering():
    def search(x):
        return ops.argmax(x, axis=[1]), ops.argmin(x, axis=[0, 1], select_last_index=True)

    def rank(x):
        return ops.argsort(x), ops.topk(x, k=5, ret_type="values")

    # With ties, and a NaN in the first row.
    scores = random(3, 301).round(1)
    scores[0, 200] = np.nan
    yield Program("search", search, [scores], ("rows of 32",))
    yield Program("sort", rank, [scores[:, 180:217].copy()], ("elementwise",))
    yield Program("running-sum", lambda x: ops.cumsum(x, axis=1), [scores], ("rows",))


def _control():
    def halve_until_small(x):
        def is_large(state):
            return ops.greater(ops.max(state), ops.constant(0.5, "float32"))

        small = build_while(
            x, is_large, lambda state: ops.multiply(state, ops.constant(0.5, "float32"))
        )
        is_positive = ops.greater(ops.sum(small), ops.constant(0, "float32"))
        return build_if(is_positive, lambda: ops.sin(small), lambda: ops.negative(small))

    def positives(x):
        return ops.argwhere(ops.greater(x, ops.constant(0, "float32")))

    yield Program("loop", halve_until_small, [random(6, 9) + 1])
    yield Program("open-shape", positives, [random(6, 9)], ("procedure",))


PROGRAMS = {
    program.name: program
    for group in (_networks, _products, _attention, _rows, _ordering, _control)
    for program in group()
}


@dataclass(frozen=True)
class CudnnCase:
    layout: str
    dtype: str
    bias: str | None
    has_relu: bool
    is_constant: bool

    def __str__(self):
        words = [
            self.layout,
            self.dtype,
            self.bias,
            self.has_relu and "relu",
            self.is_constant and "constant",
        ]
        return "-".join(filter(None, words))

    @property
    def composite(self):
        return "cudnn.conv2d" + "_bias" * bool(self.bias) + "_relu" * self.has_relu

    def trace(self, shape=(16, 32, 32, 16), filters=32):
        """`shape` is the data's in NHWC."""
        is_last = self.layout == "NHWC"
        data, kernel = (
            np.ascontiguousarray(
                random(*each, dtype=self.dtype).transpose((0, 1, 2, 3) if is_last else (0, 3, 1, 2))
            )
            for each in (shape, (filters, 3, 3, shape[3]))
        )
        bias = random(filters, dtype=self.dtype)
        if self.bias == "add":
            bias = bias.reshape((1, 1, 1, -1) if is_last else (1, -1, 1, 1))
        weights = [kernel, bias] if self.bias else [kernel]

        def body(x, *given):
            w, *b = given or map(ops.constant, weights)
            layouts = {"data_layout": self.layout, "kernel_layout": "OHWI" if is_last else "OIHW"}
            y = ops.nn.conv2d(x, w, padding=(1,) * 4, **layouts)
            if self.bias:
                y = (
                    ops.add(y, *b)
                    if self.bias == "add"
                    else ops.nn.bias_add(y, *b, axis=self.layout.index("C"))
                )
            return ops.nn.relu(y) if self.has_relu else y

        return trace(body, data, *([] if self.is_constant else weights))


CUDNN_CASES = [
    CudnnCase(layout, dtype, bias, has_relu, is_constant)
    for layout, dtype, bias, has_relu, is_constant in itertools.product(
        ("NHWC", "NCHW"), ("float32", HALF), (None, "bias_add", "add"), (False, True), (False, True)
    )
    if bias or not has_relu
]
