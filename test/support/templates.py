"""Programs of awkward sizes for each kernel template, in groups that compile as one model."""

from functools import partial

import numpy as np

from baton.ir.dialect import ops, shape_of
from support.kernels import Program, weight, with_values
from support.programs import random

nn = ops.nn
NHWC = {"data_layout": "NHWC", "kernel_layout": "HWIO"}
SAME = (1, 1, 1, 1)


def dense(x, columns, seed=9):
    return nn.dense(x, weight(columns, shape_of(x)[-1], seed=seed))


def conv(x, outputs, size=3, groups=1, **attrs):
    filters = weight(size, size, shape_of(x)[-1] // groups, outputs)
    return nn.conv2d(x, filters, groups=groups, **NHWC, **attrs)


def convolving(schedule, shape, outputs, size=3, **attrs):
    return Program(schedule, lambda x: conv(x, outputs, size, **attrs), shape)


def integers(*shape, dtype="int8", seed=0):
    return random(*shape, dtype=dtype, seed=seed) * 13


def _weight_used_twice(x):
    shared = weight(100, 100)
    return nn.softmax(ops.add(nn.dense(x, shared), shared))


PRODUCTS = {
    "tails": Program("^matmul", lambda x: dense(x, 37), (13, 29)),
    "one row": Program("^matmul 1x", lambda x: dense(x, 203), (1, 67)),
    "one column": Program("reduction", lambda x: dense(x, 1), (19, 35)),
    "depth one": Program("^matmul", lambda x: dense(x, 9), (7, 1)),
    "by panels": Program("^matmul", lambda x: dense(x, 301), (45, 515)),
    "blocks of the depth": Program("^matmul", lambda x: nn.relu(dense(x, 37)), (29, 2311)),
    "parts of the depth": Program("^matmul.*joining", nn.matmul, (5, 4999), (4999, 19)),
    "panels of a job's own": Program("^matmul", nn.dense, (31, 403), (219, 403)),
    "along the rows in place": Program("^matmul", nn.matmul, (3, 67), (67, 1101)),
    "epilogue": Program(
        "^matmul [^;]*$",
        lambda x, y: ops.multiply(nn.relu(ops.add(dense(x, 21), weight(21))), y),
        (3, 17, 15),
        (17, 1),
    ),
    "variable": Program("packing, matmul", nn.dense, (23, 19), (41, 19)),
    "variable in place": Program("^matmul", nn.matmul, (5, 19), (19, 27)),
    "variable for one row": Program("row reduction", nn.dense, (1, 77), (9, 77)),
    "with itself": Program("packing, matmul", lambda x: nn.dense(x, x), (21, 13)),
    "with its transpose": Program("matmul", lambda x: nn.matmul(x, ops.transpose(x)), (18, 11)),
    "transposed": Program(
        "matmul", partial(nn.matmul, transpose_a=True, transpose_b=True), (11, 14), (19, 11)
    ),
    "batches": Program("packing, matmul", nn.batch_matmul, (3, 15, 7), (3, 18, 7)),
    "one left": Program("matmul", nn.batch_matmul, (1, 5, 7), (3, 18, 7)),
    "constant batches": Program(
        "^matmul", lambda x: nn.batch_matmul(x, weight(3, 19, 7)), (3, 9, 7)
    ),
    "constant left": Program("packing", lambda x: nn.dense(weight(9, 7), x), (19, 7)),
    "uniform weight": Program(
        "^reduction",
        lambda x: nn.dense(
            x, ops.full(ops.constant(2.0, "float32"), shape=(9, 7), dtype="float32")
        ),
        (5, 7),
    ),
    "int8": Program(
        "matmul", partial(nn.dense, out_dtype="int32"), integers(7, 33), integers(19, 33)
    ),
    "float16": Program(
        "^elementwise, matmul",
        lambda x: nn.dense(x, weight(11, 21, dtype="float16")),
        random(5, 21, dtype="float16"),
    ),
    "tall float16": Program(
        "^elementwise, matmul",
        lambda x: nn.batch_matmul(x, weight(2, 37, 21, dtype="float16")),
        random(2, 29, 21, dtype="float16"),
    ),
    "float64": Program(
        "matmul", nn.dense, random(7, 9, dtype="float64"), random(11, 9, dtype="float64")
    ),
}

CONVOLUTIONS = {
    "stem": convolving(
        "elementwise.*matmul", (2, 17, 15, 3), 10, 7, strides=(2, 2), padding=(3,) * 4
    ),
    "tested padding": convolving("^matmul", (2, 9, 11, 17), 19, strides=(2, 2), padding=SAME),
    "blocks of taps": convolving("^matmul", (1, 7, 7, 301), 19, strides=(2, 2), padding=SAME),
    "flat rows": convolving("^matmul", (2, 7, 5, 33), 9, strides=(2, 1), padding=(0, 1, 2, 0)),
    "dilated": convolving("^matmul", (1, 9, 8, 16), 12, dilation=(2, 3), padding=(2, 3, 2, 3)),
    "only padding in places": convolving("^matmul", (1, 2, 3, 16), 9, 1, padding=(2, 2, 2, 2)),
    "pointwise": convolving("^matmul", (2, 5, 7, 13), 27, 1),
    "strided pointwise": convolving("^matmul", (1, 7, 9, 20), 17, 1, strides=(2, 2)),
    "groups": convolving("matmul", (1, 6, 7, 12), 15, groups=3, padding=SAME),
    "wide groups": convolving("^matmul", (1, 5, 6, 34), 18, groups=2, strides=(2, 2), padding=SAME),
    "one output": convolving("", (1, 6, 19, 18), 1, padding=SAME),
    "one pixel": convolving("^matmul", (1, 3, 3, 16), 21, strides=(3, 3), padding=SAME),
    "variable filters": Program(
        "matmul", partial(nn.conv2d, padding=SAME), (1, 17, 6, 7), (10, 17, 3, 3)
    ),
    "one axis": Program(
        "matmul",
        lambda x: nn.conv1d(x, weight(11, 18, 5), strides=(2,), padding=(3, 1)),
        (2, 18, 23),
    ),
    "three axes": Program(
        "matmul", lambda x: nn.conv3d(x, weight(5, 16, 2, 3, 3), padding=(1,) * 6), (1, 16, 3, 4, 5)
    ),
}

WINOGRAD = {
    "large tiles": convolving(r"transform, winograd F\(4", (1, 14, 15, 35), 37, padding=SAME),
    "large tiles fused": convolving(r"^winograd F\(4", (2, 45, 47, 33), 24, padding=SAME),
    "small tiles": convolving(r"transform, winograd F\(2", (1, 5, 6, 96), 72, padding=SAME),
    "small tiles fused": convolving(r"^winograd F\(2", (1, 5, 6, 384), 256, groups=4, padding=SAME),
    "no padding": convolving("winograd", (3, 13, 10, 32), 32),
    "uneven padding": convolving("winograd", (1, 15, 13, 64), 64, groups=2, padding=(2, 0, 0, 3)),
    "residual in NCHW": Program(
        "winograd",
        lambda x: nn.relu(ops.add(nn.conv2d(x, weight(32, 32, 3, 3), padding=SAME), x)),
        (1, 32, 11, 12),
    ),
}

WINDOWS = {
    "depthwise": convolving("^window", (2, 9, 19, 13), 13, groups=13, padding=SAME),
    "strided": convolving(
        "^window", (1, 11, 37, 8), 8, 5, groups=8, strides=(2, 2), padding=(2,) * 4
    ),
    "dilated": convolving("^window", (1, 5, 6, 9), 9, groups=9, dilation=(3, 3), padding=(3,) * 4),
    "long taps": convolving("^window", (1, 4, 12, 8), 8, 9, groups=8, padding=(4,) * 4),
    "multiplier": convolving("", (1, 6, 7, 5), 10, groups=5, padding=SAME),
    "one channel": Program(
        "window", partial(nn.max_pool2d, pool_size=(3, 3), padding=SAME), (1, 1, 7, 21)
    ),
    "maximum": Program(
        "^window",
        partial(
            nn.max_pool2d,
            pool_size=(3, 2),
            strides=(2, 2),
            padding=(1, 0, 1, 1),
            ceil_mode=True,
            layout="NHWC",
        ),
        with_values(random(2, 8, 13, 11) - 9, {(0, 3, 4, 5): np.nan}),
    ),
    "average": Program(
        "window", partial(nn.avg_pool2d, pool_size=(3, 3), padding=SAME), (1, 10, 7, 9)
    ),
    "global": Program("^reduction", partial(nn.global_avg_pool2d, layout="NHWC"), (2, 7, 7, 43)),
}

REDUCTIONS = {
    "rows": Program("^row reduction", partial(ops.sum, axis=[1]), (5, 77)),
    "one vector": Program("^row reduction", partial(ops.min, axis=[1]), (3, 8)),
    "long row": Program("^row reduction", ops.sum, np.abs(random(2 * 4096 + 43))),
    "row with NaN": Program(
        "^row reduction",
        partial(ops.max, axis=[1]),
        with_values(random(4, 43), {(0, 0): np.nan, (1, 33): np.nan, (2, 42): np.nan}),
    ),
    "apart": Program("^row reduction", partial(ops.sum, axis=[0, 2]), (3, 5, 19)),
    "columns": Program("^reduction", partial(ops.max, axis=[0]), (9, 45)),
    "long columns": Program("^reduction", partial(ops.mean, axis=[0]), np.abs(random(777, 11))),
    "short rows": Program("^reduction", partial(ops.prod, axis=[1]), (21, 3)),
    "position": Program("reduction", partial(ops.argmax, axis=[1]), (11, 23)),
    "integers": Program(
        "^row reduction", partial(ops.min, axis=[1]), integers(3, 37, dtype="uint8")
    ),
}

MOVES = {
    "long": Program("^elementwise", ops.add, (5, 1031), (5, 1031)),
    "short rows": Program("^elementwise", ops.multiply, (7, 9, 3), (7, 1, 3)),
    "scalar": Program("^elementwise", ops.exp, ()),
    "square": Program("^transpose", ops.transpose, (75, 139)),
    "inner": Program("^transpose", partial(ops.transpose, axes=(0, 3, 1, 2)), (2, 3, 9, 17)),
    "both ways": Program("^transpose", lambda x: ops.subtract(ops.transpose(x), x), (19, 19)),
    "bytes": Program("^transpose", ops.transpose, integers(17, 9)),
    "narrow": Program("^elementwise", ops.transpose, (3, 21)),
    "joined": Program(
        "^elementwise",
        lambda x, y: nn.relu(ops.concatenate(ops.tuple(x, y), axis=1)),
        (3, 11),
        (3, 18),
    ),
    "joined in rounds": Program(
        "elementwise",
        lambda x, y: ops.concatenate(ops.tuple(*[x, y] * 17), axis=0),
        (1, 8),
        (2, 8),
    ),
    "backwards": Program(
        "^elementwise",
        partial(ops.strided_slice, begin=[0, 40], end=[5, 1], strides=[2, -3]),
        (5, 41),
    ),
}


STRIPS = {
    "softmax": Program("^strips", nn.softmax, (3, 5, 37)),
    "softmax of columns": Program("^strips", partial(nn.softmax, axis=1), (3, 7, 75)),
    "layer norm": Program(
        "^strips", lambda x: nn.layer_norm(x, weight(43), weight(43, seed=1)), (11, 43)
    ),
    "two products": Program(
        "strips.*matmul", lambda x: dense(nn.relu(dense(x, 171)), 10), (601, 11)
    ),
    "depthwise and pointwise": Program(
        r"strips\(window \+ matmul",
        lambda x: conv(nn.relu(conv(x, 43, groups=43, padding=SAME)), 11, 1),
        (1, 41, 39, 43),
    ),
    "weight used twice": Program("", _weight_used_twice, (100, 100)),
}


def attending(q, k, v, *masks, **attrs):
    return nn.attention(q, k, v, *masks, scale=0.4, **attrs)


def _heads(queries, keys, depth, width, heads=(2, 3)):
    return (*heads, queries, depth), (*heads, keys, depth), (*heads, keys, width)


def _with_shared_keys(q, k, v, *masks):
    """Three query heads to a key head. All lie token by token, as do the results."""

    def by_head(x):
        return ops.transpose(x, axes=(0, 2, 1, 3))

    keys, values = (ops.repeat(by_head(x), repeats=3, axis=1) for x in (k, v))
    return by_head(attending(by_head(q), keys, values, *masks))


def _with_turned_keys(q, k, v):
    return attending(q, *(ops.transpose(x, axes=(0, 1, 3, 2)) for x in (k, v)))


def _causal(queries, keys, hidden):
    return np.where(np.tri(queries, keys, keys - queries, dtype=bool), 0, hidden).astype("float32")


def _odd_scores(queries, keys):
    """A mask with a row that hides all, one that hides the first keys, and ones not finite."""
    changes = {0: -np.inf, (1, keys - 2): np.nan, (2, 1): np.inf}
    mask = with_values(random(queries, keys), changes)
    mask[3, :-3] = -np.inf
    return mask


def _masking(schedule, queries, keys, **attrs):
    masks = _odd_scores(queries, keys), random(2, 1, 1, keys, dtype="bool")
    body = partial(attending, fill=-np.inf, **attrs)
    return Program(schedule, body, *_heads(queries, keys, 5, 7), *masks)


def _hiding(key, value):
    """A causal mask, behind which the last key and value are these."""
    keys = with_values(random(1, 1, 70, 8), {(0, 0, -1): key})
    values = with_values(random(1, 1, 70, 8, seed=1), {(0, 0, -1, 3): value})
    return Program("^attention", attending, (1, 1, 70, 8), keys, values, _causal(70, 70, -1e4))


ATTENTION = {
    "tails": Program("^attention", attending, *_heads(21, 13, 5, 7)),
    "blocks and shares": Program("^attention", attending, *_heads(151, 301, 19, 27, (1, 2))),
    "masks": _masking("^attention", 21, 290),
    "masks without NaN": _masking("^attention", 21, 290, zero_nans=True),
    "causal": Program(
        "^attention", attending, *_heads(280, 300, 8, 8, (1, 1)), _causal(280, 300, -1e30)
    ),
    "float64, with no weights on an infinite value": Program(
        "",
        partial(attending, zero_nans=True),
        *(random(*shape, dtype="float64") for shape in _heads(4, 6, 3, 2)[:2]),
        with_values(random(2, 3, 6, 2, dtype="float64"), {(0, 0, 1, 1): np.inf}),
        _odd_scores(4, 6).astype("float64"),
    ),
    "capped": Program(
        "^attention", partial(attending, softcap=1.5), *_heads(40, 40, 8, 8), _causal(40, 40, -1e4)
    ),
    "a hidden key that outweighs its mask": _hiding(1e4, 1),
    "a hidden key that is NaN": _hiding(np.nan, 1),
    "a hidden value that is infinite": _hiding(1, np.inf),
    "shared keys": Program(
        "attention 6x16$", _with_shared_keys, (2, 11, 6, 16), (2, 19, 2, 16), (2, 19, 2, 24)
    ),
    "turned keys": Program(
        "^attention", _with_turned_keys, (1, 2, 9, 16), (1, 2, 16, 21), (1, 2, 11, 21)
    ),
    "half floats": Program(
        "attention", attending, *(random(*x, dtype="float16") for x in _heads(9, 21, 8, 8))
    ),
}

DECODING = {
    "one query": Program("^decoding", attending, *_heads(1, 19, 16, 16, (1, 9))),
    "parts and blocks": Program("^decoding", attending, *_heads(3, 601, 12, 75, (1, 2))),
    "masks of few": _masking("^decoding", 4, 150),
    "masks of few without NaN": _masking("^decoding", 4, 150, zero_nans=True),
    "one query for shared keys": Program(
        "joining$", _with_shared_keys, (2, 1, 6, 32), (2, 77, 2, 32), (2, 77, 2, 8), (2, 1, 1, 77)
    ),
}


def multiplying_blocks(schedule, shape, units, size, zero=8, dtype="float32", **attrs):
    """`zero` is the one zero point, or the dtype of one for each block."""
    blocks, count = shape[-1] // size, size * attrs.get("bits", 4) // 8

    def body(x):
        codes = np.random.default_rng(units).integers(0, 256, (units, blocks, count), dtype="uint8")
        each = np.random.default_rng(0).integers(0, 16, (units, blocks))
        zeros = np.uint8(zero) if isinstance(zero, int) else (each * 15 - 100).astype(zero)
        scales = weight(units, blocks, dtype=dtype)
        product = nn.block_dense(x, ops.constant(codes), scales, ops.constant(zeros), **attrs)
        return nn.relu(ops.add(product, weight(units, dtype=dtype)))

    return Program(schedule, body, random(*shape, dtype=dtype))


_ROUNDING = partial(multiplying_blocks, "4-bit matmul pmaddubsw", quantize_data=True)

BLOCKS = {
    "4 bits": multiplying_blocks("^packing, 4-bit matmul 6x16$", (3, 5, 96), 19, 32),
    "8 bits": multiplying_blocks("8-bit matmul", (6, 48), 9, 24, "int8", bits=8),
    "zero points of floats": multiplying_blocks("4-bit", (1, 32), 8, 16, "float32"),
    "half floats": multiplying_blocks("4-bit", (2, 32), 11, 16, dtype="float16"),
    "long rows": multiplying_blocks("4-bit", (1, 4352), 3, 4352),
    "blocks that are no whole words": multiplying_blocks("matmul", (5, 12), 9, 6),
    "rounded data": _ROUNDING((7, 96), 19, 32),
    "rounded data and zero points": _ROUNDING((5, 256), 9, 128, "uint8"),
    "rounded data in short blocks": _ROUNDING((1, 48), 17, 16, "int8"),
    "rounded data and 8 bits": multiplying_blocks(
        "8-bit", (5, 64), 9, 32, 200, bits=8, quantize_data=True
    ),
}

GROUPS = {
    "blocks": BLOCKS,
    "attention": ATTENTION,
    "decoding": DECODING,
    "products": PRODUCTS,
    "convolutions": CONVOLUTIONS,
    "winograd": WINOGRAD,
    "windows": WINDOWS,
    "reductions": REDUCTIONS,
    "moves": MOVES,
    "strips": STRIPS,
}
