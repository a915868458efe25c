"""Signal processing."""

from baton.expr.nodes import Call, Expr
from baton.passes.gradient.rules.registry import gradient, number, op, rank, shape


@gradient("signal.fft")
def fourier_transform(z: Call, g: Expr, x: Expr) -> Expr:
    """But for its scale, the transpose of a transform is the one in the other direction."""
    length, parts = shape(x)[-2:]
    widths = [[0, 0]] * (rank(x) - 2) + [[0, length - shape(z)[-2]], [0, 0]]
    whole = op.nn.pad(g, number(0, x), pad_width=widths)
    scale = number(1 / length if z.attrs.inverse else length, x)
    back = op.signal.fft(whole, inverse=not z.attrs.inverse) * scale
    return op.strided_slice(back, begin=[0], end=[parts], axes=[-1])
