"""Relax's operators. Each name is the builder of `relax.<name>`."""
# ruff: noqa: F401

import typing as _typing

from baton.relax import expr as _expr
from baton.relax import operators as _operators
from baton.relax.op import elementwise as _elementwise
from baton.relax.op import image, nn
from baton.relax.op.creation import (
    arange,
    full,
    full_like,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from baton.relax.op.elementwise import astype, clip, square, where
from baton.relax.op.manipulation import (
    broadcast_to,
    concat,
    expand_dims,
    flatten,
    flip,
    permute_dims,
    repeat,
    reshape,
    shape_of,
    shape_to_tensor,
    split,
    squeeze,
    strided_slice,
    take,
    tensor_to_shape,
    tile,
)
from baton.relax.op.reduction import (
    argmax,
    argmin,
    cumprod,
    cumsum,
    linear,
    matmul,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    variance,
)

globals().update(_elementwise.AS_IN_RELAY)


def call_dps_packed(func: _typing.Any, args: _typing.Any, out_sinfo: _typing.Any) -> _expr.Call:
    """A call of a function that RunCodegen has compiled."""
    callee = _expr.ExternFunc(func) if isinstance(func, str) else func
    operands = args if isinstance(args, list | tuple | _expr.Tuple) else [args]
    results = out_sinfo if isinstance(out_sinfo, list) else [out_sinfo]
    return _expr.Call(_operators.CALL_DPS_PACKED, [callee, operands], sinfo_args=results)


__all__ = [
    "image",
    "nn",
    *(name for name, x in globals().items() if name[0] != "_" and callable(x)),
]
