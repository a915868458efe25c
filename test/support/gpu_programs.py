"""Small programs that reach each GPU template, at sizes that its tiles do not divide.

The emulator's tests run them, and so does the bundle on a real GPU.
"""

import itertools
from collections.abc import Callable
from dataclasses import astuple, dataclass, field

import numpy as np

from baton.driver.api import compile_request
from baton.driver.request import Request
from baton.ir.dialect import build_if, build_while, ops
from baton.passes.codegen.gpu.attention import QUERIES, WIDTHS
from baton.passes.codegen.gpu.matmul import TILES
from baton.tuning.history import REVISION
from baton.tuning.knobs import OtherOptionEntity
from baton.tuning.space import ConfigEntity
from support.programs import random, trace

HALF = "float16"


@dataclass
class Program:
    """`launches` are patterns, each of which some launch's name must match.

    `knobs` are set as a tuning log would set them, in the program's products or attention.
    """

    name: str
    body: Callable
    arrays: list
    launches: tuple = ()
    options: dict = field(default_factory=dict)
    tolerance: float | None = None
    knobs: dict = field(default_factory=dict)

    def trace(self):
        return trace(self.body, *self.arrays)

    def compile(self, **options):
        entities = {name: OtherOptionEntity(value) for name, value in self.knobs.items()}

        def config(workload):
            is_tiled = workload[0].startswith(("dense", "conv2d", "attention"))
            return ConfigEntity(0, REVISION, entities) if is_tiled else None

        request, configs = Request(**self.options | options), config if self.knobs else None
        return compile_request(self.trace()[0], request, [], None, configs=configs)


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


# Each core's dtype, options and tolerance.
CORES = {
    "fma": ("float32", {}, None),
    "mma.f16": (HALF, {}, None),
    "mma.tf32": ("float32", {"tf32": True}, 1e-3),
}


def _product_tiles(core, tile):
    dtype, *settings = CORES[core]
    rows, columns, size = tile.rows + 22, tile.columns + 8, f"{tile.rows}x{tile.columns}"

    def both(a, b, image, residual):
        y = ops.nn.conv2d(image, weight(columns, 8, 3, 3, dtype=dtype), padding=(1,) * 4)
        y = ops.add(ops.nn.bias_add(y, weight(columns, dtype=dtype)), residual)
        return ops.nn.matmul(a, b), ops.nn.relu(y)

    def deep(x):
        return ops.nn.relu(ops.nn.dense(x, weight(columns, 120, dtype=dtype)))

    shapes = (rows, 72), (72, columns), (1, 8, 13, 11), (1, columns, 13, 11)
    arrays, launch = [random(*shape, dtype=dtype) for shape in shapes], f"matmul {core} {size}"
    knobs = {"tile": astuple(tile), "splits": 1}
    yield Program(f"tile-{core}-{size}", both, arrays, (launch,), *settings, knobs)
    arrays, launches = [random(rows, 120, dtype=dtype)], (launch, "sum of 2")
    knobs = knobs | {"splits": 2}
    yield Program(f"tile-{core}-{size}-split", deep, arrays, launches, *settings, knobs)


def _attention_tile(core, queries, width):
    dtype, *settings = CORES[core]
    shapes = (1, 2, queries + 6, 40), (1, 2, 72, 40), (1, 2, 72, width - 8), (queries + 6, 72)
    return Program(
        f"attention-{core}-{queries}x{width}",
        lambda *operands: ops.nn.attention(*operands, scale=0.2),
        [random(*shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes)],
        (f"attention {core} {queries}",),
        *settings,
        {"queries": queries},
    )


def _tiles():
    for core, tile in itertools.product(CORES, TILES):
        yield from _product_tiles(core, tile)
    yield from itertools.starmap(_attention_tile, itertools.product(CORES, QUERIES, WIDTHS))


TILE_PROGRAMS = {program.name: program for program in _tiles()}
"""Every tile on every core. The cost model gives the larger tiles only to large problems, which
would be slow to emulate, so these programs set them."""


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
