"""Tiny ONNX models with open axes, for tests of the driver, the runtime and the commands."""

from support.onnx_models import parse
from support.small_models import without_input_shapes


def pair():
    """Its open plan assumes that the two lengths are equal, though one may also be 1."""
    return parse("g (float[n] x, float[n] y) => (float[n] z) { [sum] z = Add(x, y) }")


def copying():
    """Its open plan assumes that `y` is not empty, though a 0 in a shape would copy an extent."""
    return parse("g (float[n] x, float[m] y) => (z) { s = Shape(y) [fit] z = Reshape(x, s) }")


def gram():
    """It needs memory for an n by n matrix."""
    return parse("""g (float[n, 8] x) => (float[n, 8] y) {
        t = Transpose(x)
        p = MatMul(x, t)
        r = Relu(p)
        y = MatMul(r, x)
    }""")


def gram_result(x):
    return (x @ x.T).clip(0) @ x


def mixed():
    """One output's shape is measured, one's depends on data, and one's is fixed."""
    return parse("""g (float["row count", 3] x) => (twice, found, total) {
        found = NonZero(x)
        twice = Concat<axis = 0>(x, x)
        total = ReduceSum<keepdims = 0>(x)
    }""")


def unranked():
    """Its input has no shape at all, so it needs a plan for each shape."""
    return without_input_shapes(parse("g (float[n] x) => (y) { y = Neg(x) }"))
