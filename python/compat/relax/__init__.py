"""Relax's graph-level API: `from baton import relax` in place of `from tvm import relax`."""
# ruff: noqa: F401

from baton.expr.nodes import GlobalVar, Id
from baton.expr.values import SourceName, Span
from baton.relax import analysis, dpl, expr, op, printer, struct_info, transform
from baton.relax.block_builder import BlockBuilder
from baton.relax.executable import Executable, build
from baton.relax.expr import (
    Binding,
    BindingBlock,
    Call,
    Constant,
    DataflowBlock,
    DataflowVar,
    Expr,
    ExternFunc,
    Function,
    If,
    MatchCast,
    PrimValue,
    SeqExpr,
    ShapeExpr,
    Tuple,
    TupleGetItem,
    Var,
    VarBinding,
    const,
)
from baton.relax.from_dialect import module_from_dialect as from_mlir
from baton.relax.op import call_dps_packed
from baton.relax.pipeline import get_pipeline
from baton.relax.struct_info import (
    FuncStructInfo,
    ObjectStructInfo,
    PrimStructInfo,
    ShapeStructInfo,
    StructInfo,
    TensorStructInfo,
    TupleStructInfo,
)
from baton.relax.vm import VirtualMachine
from baton.support.discovery import lazy_names as _lazy_names

__getattr__ = _lazy_names(__name__)
