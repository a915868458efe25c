"""The cases of the op benchmark. Each line adds one to every op that it names."""
# fmt: off
# ruff: noqa: E501

from typing import Any

import numpy as np
from onnx import TensorProto as Type
from ops_models import Case, boxes, distinct, fixed, flags, integers, normal, uniform, weight

CASES: list[Case] = []

WITHOUT_CASES = {
    "Its result is a constant, so there is nothing to time": (
        "BlackmanWindow Constant HammingWindow HannWindow MelWeightMatrix OptionalHasElement "
        "SequenceLength Shape Size"
    ),
    "It only names a tensor, and is gone after import": (
        "Optional OptionalGetElement SequenceEmpty"
    ),
    "ONNX Runtime cannot load its opset": (
        "CausalConvWithState Expm1 GeGLU GroupedMatMul LinearAttention Log1p LogCumSumExp Pack "
        "SwiGLU Unpack ai.onnx.preview.FlexAttention"
    ),
}
"""The supported ops that have no case, by reason."""


def add(ops: str, *operands: Any, **attrs: Any) -> None:
    """Adds a case for each op. Keywords are attributes, unless they are fields of `Case`."""
    fields = {k: attrs.pop(k) for k in ("outputs", "opset", "body", "tolerance", "is_random") if k in attrs}
    names = (op.replace("ms.", "com.microsoft.").replace("ml.", "ai.onnx.ml.") for op in ops.split())
    CASES.extend(Case(op, operands, attrs, **fields) for op in names)


IMAGE, PHOTO, TOKENS = (1, 64, 112, 112), (1, 3, 720, 1280), (4, 384, 768)
U8, I8 = np.uint8, np.int8
shape: tuple[int, ...]

# Element by element
for shape in (8, 197, 197), (1, 32, 320, 320):
    x, positive, bits = normal(*shape), uniform(1, 9, *shape), integers(999, *shape, dtype="i4")
    add("Abs Ceil Floor Neg Round Sign Identity Dropout IsInf IsNaN Relu LeakyRelu", x)
    add("Celu Elu Selu Gelu HardSigmoid HardSwish Mish Shrink Sigmoid Softplus Softsign", x)
    add("Swish", x, opset=24)
    add("ThresholdedRelu ms.Gelu ms.FastGelu ms.QuickGelu ml.Binarizer", x)
    add("Erf Exp Sin Cos Sinh Cosh Tanh Atan Asinh", x)
    add("Asin Acos Atanh Tan", uniform(-0.99, 0.99, *shape))
    add("Log Sqrt Reciprocal Acosh", positive)
    add("Add Sub Mul Div Pow Max Min Mean Sum", positive, positive)
    add("Equal Greater GreaterOrEqual Less LessOrEqual", x, x)
    add("And Or Xor", flags(*shape), flags(*shape))
    add("Not", flags(*shape))
    add("BitwiseAnd BitwiseOr BitwiseXor", bits, bits)
    add("BitwiseNot", bits)
    add("BitShift", integers(999, *shape, dtype="u4"), np.uint32(3), direction="LEFT")
    add("BitCast", x, to=Type.INT32)
    add("CastLike", x, np.float16(0))
    add("Clip", x, 0.0, 6.0)
    add("Where", flags(*shape), x, x)
    add("Mod", x, positive, fmod=1)
    add("Mod Div", bits, integers(99, *shape, dtype="i4", start=1))
    add("PRelu", x, weight(shape[-3], 1, 1))
    add("ms.BiasGelu", x, weight(shape[-1]))
    add("ml.Scaler", x, offset=[0.5], scale=[2.0])
    add("QuantizeLinear", x, 0.02, U8(128))
    add("DequantizeLinear", integers(256, *shape, dtype=U8), 0.02, U8(128))
    add("DynamicQuantizeLinear", x, outputs=3, tolerance=1 / 250)
add("Sin", normal(4 * 10**6))
add("Sin Cos", uniform(-1e6, 1e6, 10**6))
add("Sin Exp Tanh Sigmoid", normal(500, 1000, dtype="f8"))
add("Log Sqrt", uniform(1, 9, 500, 1000, dtype="f8"))
add("Add Mul", normal(500000, 3), normal(3))
add("Add Div", normal(500000, 2), uniform(1, 9, 500000, 1))
add("Add Max", integers(99, *IMAGE, dtype=U8), integers(99, *IMAGE, dtype=U8))
for exponent in 2.0, 0.5, -1.5:
    add("Pow", uniform(1, 9, *TOKENS), exponent)
for to in Type.FLOAT16, Type.INT32, Type.INT64, Type.UINT8, Type.BOOL:
    add("Cast", uniform(0, 200, *TOKENS), to=to)
add("Cast", integers(256, *PHOTO, dtype=U8), to=Type.FLOAT)
add("Cast", integers(256, *TOKENS), to=Type.FLOAT)

# Along axes
REDUCE = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd"
for shape, axis in ((1000, 2000), 1), ((1000, 2000), 0), ((300000, 4), 1):
    x, near_one = normal(*shape), uniform(0.99, 1.01, *shape)
    add(f"{REDUCE} ReduceSum ReduceSumSquare", near_one, [axis])
    add("ArgMax ArgMin Softmax LogSoftmax Hardmax LpNormalization", x, axis=axis)
    add("CumSum CumProd", near_one, axis)
add("ReduceSum ReduceMax", normal(*PHOTO))
add("ReduceSum ReduceMax", normal(300000, 4), [0])
add("ReduceMean", normal(8, 64, 56, 56), [0, 2, 3])
add("ArgMax Softmax", normal(1, 21, 256, 256), axis=1)
add("ArgMax Softmax", normal(4, 150000), axis=1)
add("CumSum", normal(2000, 2000), 0)
add("CumSum", integers(2, 10**6), 0, reverse=1, exclusive=1)
for shape in TOKENS, (20000, 48):
    x, row = normal(*shape), weight(shape[-1])
    add("LayerNormalization", x, row, row)
    add("RMSNormalization SimplifiedLayerNormalization", x, row)
for shape in TOKENS, (1, 2048, 256):
    x, row = normal(*shape), weight(shape[-1])
    add("ms.SkipLayerNormalization ms.SkipSimplifiedLayerNormalization", x, x, row)
    tables = weight(9000, shape[2]), weight(shape[1], shape[2]), weight(2, shape[2])
    ids = (integers(n, *shape[:2], dtype="i4") for n in (9000, 2))
    add("ms.EmbedLayerNormalization", *ids, *tables, row, row, outputs=2)
for shape in IMAGE, (8, 512, 14, 14):
    x, channel = normal(*shape), fixed(uniform(1, 2, shape[1]))
    add("BatchNormalization", x, channel, channel, channel, channel)
    add("InstanceNormalization", x, channel, channel)
    add("GroupNormalization", x, channel, channel, num_groups=32)
    add("MeanVarianceNormalization GlobalAveragePool GlobalMaxPool", x)
    add("GlobalLpPool", x, opset=21)
    add("LRN", x, size=5)
for rows, classes in (512, 4000), (100000, 10):
    labels = integers(classes, rows)
    add("SoftmaxCrossEntropyLoss NegativeLogLikelihoodLoss", normal(rows, classes), labels)

# Sorting and searching
for shape, k, axis in ((64, 32000), 50, 1), ((100000,), 1000, 0), ((20000, 64), 4, 1):
    add("TopK", normal(*shape), [k], axis=axis, outputs=2)
for shape, k, axis in ((10**6,), 10**6, 0), ((500, 500), 500, 1), ((1000, 1000), 10, 0):
    add("TopK", normal(*shape), [k], axis=axis, outputs=2)
add("Unique", integers(1000, 10**6))
add("Unique", normal(50000), outputs=4)
add("Unique", integers(5000, 200000), sorted=0, outputs=4)
add("Unique", integers(12, 20000, 3), axis=0, outputs=4)
for count, classes, power in (8400, 80, 400), (5000, 1, 1), (1000, 20, 4):
    scores = uniform(0, 1, 1, classes, count).then(np.power, power)
    add("NonMaxSuppression", boxes(1, count, within=600, side=50), scores, [100], [0.5], [0.25])
add("NonMaxSuppression", boxes(1, 3000, within=600, side=80), uniform(0, 1, 1, 1, 3000), [3000], [0.7])
add("NonZero", flags(1000, 1000))
add("NonZero", uniform(0, 1, 2 * 10**6).then(lambda x: x > 0.99))
add("Compress", normal(10**6), flags(10**6))
add("Compress", normal(4000, 256), flags(4000), axis=0)

# Moving data
for shape in IMAGE, (8, 256, 28, 28):
    x, (_, channels, side, _) = normal(*shape), shape
    add("Flatten", x)
    add("Reshape", x, [-1, side])
    add("Unsqueeze", x, [0])
    add("Squeeze", normal(1, *shape), [0])
    add("Transpose", x, perm=[0, 2, 3, 1])
    add("Concat", x, x, axis=1)
    add("Split", x, axis=1, num_outputs=2, outputs=2)
    add("Slice", x, [1, 1], [-1, -1], [2, 3])
    add("Slice", x, [0, 0], [side, side], [2, 3], [2, 2])
    add("Tile", x, [1, 1, 2, 2])
    add("DepthToSpace SpaceToDepth", x, blocksize=2)
    add("CenterCropPad", x, [side - 8, side + 8], axes=[2, 3])
    for mode in "constant", "reflect", "edge":
        add("Pad", x, [0, 0, 2, 2] * 2, mode=mode)
    add("SequenceConstruct SequenceAt", x, x, 1, body="s = SequenceConstruct(x0, x1) y0 = SequenceAt(s, x2)")
    add("SplitToSequence ConcatFromSequence", x, channels // 4, body="s = SplitToSequence<axis=1>(x0, x1) y0 = ConcatFromSequence<axis=2>(s)")
    add("SequenceInsert SequenceErase", x, x, 0, body="s = SequenceConstruct(x0, x0) t = SequenceInsert(s, x1) u = SequenceErase(t, x2) y0 = ConcatFromSequence<axis=0>(u)")
    add("SequenceMap", x, x, body="s = SequenceConstruct(x0, x1) t = SequenceMap<body = f (float[] a) => (float[] b) { b = Relu(a) }>(s) y0 = ConcatFromSequence<axis=0>(t)")
add("Transpose", normal(1500, 1500))
add("Transpose", normal(4, 384, 12, 64), perm=[0, 2, 1, 3])
add("Transpose", normal(*PHOTO), perm=[0, 2, 3, 1])
add("Transpose", integers(256, 1, 720, 1280, 3, dtype=U8), perm=[0, 3, 1, 2])
add("Concat", normal(300000, 2), normal(300000, 1), axis=1)
add("Split", normal(300000, 4), axis=1, num_outputs=2, outputs=2)
add("Slice", normal(1000, 2000), [-1], [-2001], [1], [-1])
for rows, columns in (1000, 1000), (30000, 64):
    x, some = normal(rows, columns), normal(rows // 2, columns)
    add("Expand", normal(rows, 1), [rows, columns])
    add("EyeLike Trilu", x)
    add("ConstantOfShape", x, body="s = Shape(x0) y0 = ConstantOfShape(s)")
    add("Range", normal(1000), rows * columns, 1, body="s = ArgMax<keepdims=0>(x0) y0 = Range(s, x1, x2)")
    add("OneHot", integers(columns, rows), columns, [0.0, 1.0])
    add("Gather", x, integers(rows, rows))
    add("Gather", x, integers(columns, columns // 2), axis=1)
    add("ml.ArrayFeatureExtractor", x, integers(columns, columns // 2))
    add("GatherElements", x, integers(columns, rows, columns), axis=1)
    add("GatherND", x, integers(columns, 50 * columns, 2 if columns > 64 else 1))
    add("ScatterElements", x, distinct(rows, rows // 2, columns), some)
    add("ScatterElements", x, integers(columns, rows // 2, columns), some, axis=1, reduction="add")
    add("Scatter", x, distinct(rows, rows // 2, columns), some, opset=10)
    add("ScatterND", x, distinct(rows, rows // 2, 1), some)
    # ONNX Runtime's threads race where these rows repeat.
    add("ScatterND", x, distinct(rows, rows // 2, 1), some, reduction="add")
    add("ReverseSequence", normal(rows // 10, 10, columns), integers(rows // 10, 10, start=1))
    codes, scales = fixed(integers(256, rows, 128, dtype=U8)), weight(rows, 8)
    add("ms.GatherBlockQuantized", codes, integers(rows, 2000), scales, block_size=32)
for length in 1, 128:
    add("TensorScatter", normal(2, 8, 1024, 64), normal(2, 8, length, 64), integers(800, 2))

# Windows
POOLS = "MaxPool AveragePool LpPool"
add(POOLS, normal(*IMAGE), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
add(POOLS, normal(*PHOTO), kernel_shape=[2, 2], strides=[2, 2])
add(POOLS, normal(1, 256, 20, 20), kernel_shape=[13, 13], pads=[6] * 4)
add("MaxPool", normal(1, 1, 1024, 1024), kernel_shape=[31, 31], pads=[15] * 4)
add("AveragePool", normal(1, 1, 256, 256), kernel_shape=[31, 31], pads=[15] * 4)
add("MaxPool AveragePool", normal(4, 2, 40000), kernel_shape=[25], pads=[12, 12])
add("MaxPool AveragePool", normal(1, 16, 32, 48, 48), kernel_shape=[2] * 3, strides=[2] * 3)
add("MaxPool", normal(*IMAGE), kernel_shape=[2, 2], strides=[2, 2], outputs=2)
for channels, side in (64, 56), (3, 300):
    x, size = normal(1, channels, side, side), channels * side * side
    places = distinct(4 * size, size).then(np.reshape, x.shape)
    add("MaxUnpool", x, places, kernel_shape=[2, 2], strides=[2, 2])
    add("Col2Im", normal(1, channels * 9, side * side), [side, side], [3, 3], pads=[1] * 4)
    for mode in "nearest", "linear", "cubic":
        add("Resize", x, None, [1.0, 1.0, 2.0, 2.0], mode=mode)
    add("Upsample", x, [1.0, 1.0, 2.0, 2.0], opset=9)
    for mode in "nearest", "linear", "cubic":
        add("GridSample", x, uniform(-1.1, 1.1, 1, side, side, 2), mode=mode)
    add("AffineGrid", normal(4, 2, 3), [4, channels, 2 * side, side])
for antialias in 0, 1:
    add("Resize", normal(*PHOTO), None, None, [1, 3, 224, 224], mode="linear", antialias=antialias)
add("GridSample", normal(1, 8, 32, 32, 32), uniform(-1, 1, 1, 32, 32, 32, 3), padding_mode="border")
for count, ratio, mode in (300, 2, "avg"), (100, 0, "avg"), (100, 2, "max"):
    rois = boxes(count, within=60, side=25), integers(1, count)
    add("RoiAlign", normal(1, 256, 100, 100), *rois, output_height=7, output_width=7, sampling_ratio=ratio, mode=mode, opset=21)

# Signals. ONNX Runtime's transforms of other lengths than powers of two lose digits.
add("DFT", normal(8, 4096, 1))
add("DFT", normal(2000, 64, 2), inverse=1)
add("DFT", normal(1, 65536, 2))
add("DFT", normal(1, 256, 256, 2), None, 1)
for length in 1000, 1009:
    add("DFT", normal(32, length, 1), onesided=1, tolerance=1e-3)
add("STFT", normal(1, 48000, 1), 160, weight(400), tolerance=1e-3)
add("STFT", normal(2, 100000, 1), 512, weight(2048))

# Products and convolutions
for m, k, n in (384, 768, 768), (1, 2048, 2048), (20000, 16, 4), (16, 50000, 16):
    add("MatMul Gemm ms.FusedMatMul", normal(m, k), weight(k, n))
add("MatMul", normal(48, 128, 64), normal(48, 64, 128))
add("MatMul", normal(50000, 4, 4), normal(50000, 4, 4))
add("MatMul", normal(2000, 2000), normal(2000))
add("MatMul", normal(64, 65536), body="t = Transpose(x0) y0 = MatMul(x0, t)")
add("MatMul", normal(4000, 256), flags(4000), weight(256, 256), body="s = Compress<axis=0>(x0, x1) y0 = MatMul(s, x2)")
add("Einsum", normal(4, 8, 128, 64), normal(4, 8, 128, 64), equation="bhid,bhjd->bhij")
add("Einsum", normal(2000, 500), normal(2000, 500), equation="ij,ij->i")
add("Det", normal(20000, 3, 3))
add("Det", normal(50, 32, 32), tolerance=1e-3)
for m, k, n in (128, 768, 768), (1, 2048, 4096):
    a, b = integers(128, m, k, dtype=U8), fixed(integers(64, k, n, dtype=I8, start=-64))
    add("MatMulInteger", a, b)
    add("QLinearMatMul", a, 0.02, U8(64), b, 0.01, I8(0), 0.5, U8(128), tolerance=1 / 128)
    codes = fixed(integers(256, n, k // 32, 16, dtype=U8))
    add("ms.MatMulNBits", normal(m, k), codes, weight(n, k // 32), K=k, N=n, block_size=32)
for inputs, outputs, side in (64, 64, 56), (3, 32, 224):
    x, filters = normal(1, inputs, side, side), weight(outputs, inputs, 3, 3)
    add("Conv", x, filters, pads=[1] * 4)
    add("ConvTranspose", x, weight(inputs, outputs // 4, 4, 4), strides=[2, 2], pads=[1] * 4)
    add("DeformConv", x, filters, normal(1, 18, side, side), pads=[1] * 4)
    a, b = integers(128, *x.shape, dtype=U8), fixed(integers(64, *filters.shape, dtype=I8, start=-64))
    add("ConvInteger", a, fixed(integers(64, *filters.shape, dtype=U8)), pads=[1] * 4)
    add("QLinearConv", a, 0.02, U8(64), b, 0.01, I8(0), 0.5, U8(128), pads=[1] * 4, tolerance=1 / 128)
add("Conv", normal(1, 32, 512, 512), weight(1, 32, 3, 3), pads=[1] * 4)
add("Conv", normal(*IMAGE), weight(64, 1, 3, 3), pads=[1] * 4, group=64)
add("Conv", normal(1, 128, 2000), weight(128, 128, 7), pads=[3, 3])

# Random numbers
for shape in (8, 197, 197), (1, 32, 320, 320):
    add("RandomNormal RandomUniform", shape=list(shape), opset=21, is_random=True, tolerance=0.02)
    add("RandomNormalLike RandomUniformLike Bernoulli", uniform(0, 1, *shape), opset=21, is_random=True, tolerance=0.02)
add("Multinomial", normal(64, 1000), sample_size=1000, opset=21, is_random=True, tolerance=0.02)

# Sequences and control
for batch, length, width in (1, 200, 256), (32, 50, 128):
    for op, gates in ("RNN", 1), ("GRU", 3), ("LSTM", 4):
        matrix = weight(1, gates * width, width)
        add(op, normal(length, batch, width), matrix, matrix, hidden_size=width)
for batch, length in (4, 128), (1, 512):
    heads, x, angles = normal(batch, 12, length, 64), normal(batch, length, 768), weight(length, 32)
    positions, lengths = integers(length, batch, length), np.full(batch, length - 1, "i4")
    add("Attention", heads, heads, heads, is_causal=int(batch == 1))
    add("ms.MultiHeadAttention", x, x, x, num_heads=12)
    add("ms.Attention", x, weight(768, 2304), weight(2304), num_heads=12)
    shared = normal(batch, length, 256)
    add("ms.GroupQueryAttention", x, shared, shared, None, None, lengths, np.int32(length), num_heads=12, kv_num_heads=4, outputs=3)
    add("RotaryEmbedding", heads, angles, angles, positions)
    add("ms.RotaryEmbedding", heads, positions, angles, angles)
for steps, width in (1000, 256), (20, 50000):
    add("If", flags(), normal(steps, width), body="y0 = If<then_branch = f () => (float[] a) { a = Relu(x1) }, else_branch = g () => (float[] b) { b = Neg(x1) }>(x0)")
    add("Loop", steps, True, normal(width), body="y0 = Loop<body = f (int64 i, bool c, float[] a) => (bool d, float[] b) { d = Identity(c) b = Tanh(a) }>(x0, x1, x2)")
    add("Scan", normal(width), normal(steps, width), body="z, y0 = Scan<num_scan_inputs = 1, body = f (float[] s, float[] a) => (float[] t, float[] b) { t = Add(s, a) b = Relu(t) }>(x0, x1)")
