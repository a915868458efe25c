"""`relax_builder`: the frames, the operators and the spellings of struct info."""
# ruff: noqa: F401, F403

import typing as _typing

from baton.relax import expr as _expr
from baton.relax.expr import PrimValue as prim_value
from baton.relax.expr import ShapeExpr as shape
from baton.relax.expr import const
from baton.relax.op import *
from baton.script.annotations import *
from baton.script.ir_builder.frames import *
from baton.script.ir_builder.frames import function


def tuple(*fields: _typing.Any) -> _expr.Tuple:
    return _expr.Tuple(fields)
