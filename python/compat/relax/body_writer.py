"""Writes the bindings of one Relax function as ops of the dialect."""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from mlir import ir

from baton.errors import ModelError, UnsupportedError
from baton.expr.nodes import GlobalVar
from baton.expr.origins import attrs_to_dialect
from baton.ir.composing import arrays
from baton.ir.composing.tensor import Tensor, current_analysis
from baton.ir.dialect import build_if, ops
from baton.ir.dialect.control import fits
from baton.ir.dialect.node import PREFIX
from baton.ir.dialect.types import from_type
from baton.passes.language.copying import coerced, holds_function
from baton.relax import expr as e
from baton.relax import marks
from baton.relax import struct_info as s
from baton.relax.dialect_types import has_type, type_of
from baton.relax.names import Names
from baton.relax.operators import CALL_DPS_PACKED, Operator
from baton.relax.probing import Shape, as_number
from baton.relax.storage import to_data
from baton.relax.symbols import Symbols, item_of, shape_values

type Callee = tuple[str, ir.FunctionType]


class Module(Protocol):
    """What a body needs of the module that it is written in."""

    marks: dict[ir.Operation, marks.Mark] | None

    def instance(self, name: str, types: Sequence[ir.Type] | None) -> Callee: ...

    def external_function(self, symbol: str) -> Callee: ...


class BodyWriter:
    def __init__(self, module: Module, names: Names) -> None:
        self._module, self._names = module, names
        self._values: dict[Any, ir.Value] = {}
        self._leaves: dict[e.Constant, ir.Value] = {}  # those of the expression being marked
        self._symbols = Symbols()

    def describe(self, op: ir.Operation, name: str, function: e.Function) -> None:
        if self._module.marks is not None:
            params = [[each.name_hint, each.struct_info] for each in function.params]
            fields = [name, params, *function.field_values[2:]]
            marks.set_mark(op, marks.FUNCTION, to_data(fields, self._names))

    def body(
        self,
        function: e.Function,
        arguments: Sequence[ir.Value],
        outer: Symbols,
        fits_declared: bool,
    ) -> ir.Value:
        """Writes a body. With `fits_declared`, its result has the type of its struct info."""
        pairs = list(zip(function.params, arguments, strict=True))
        self._values.update(pairs)
        symbols = Symbols(outer)
        symbols.match(*((x.name_hint, lambda v=v: v, x.struct_info) for x, v in pairs))
        ret = function.ret_struct_info
        unproved = None if ret.is_base_of(e.struct_info_of(function.body.body)) else ret
        return self._scope(
            function.body, symbols, unproved, type_of(ret) if fits_declared else None
        )

    def _scope(
        self, body: e.SeqExpr, symbols: Symbols, wanted: Any = None, type_: ir.Type | None = None
    ) -> ir.Value:
        outer, self._symbols = self._symbols, symbols
        for block in body.blocks:
            for binding in block.bindings:
                with ir.Location.name(binding.var.name_hint):
                    self._bind(binding, isinstance(block, e.DataflowBlock))
        mark = self._start(body.body)
        result = self._value(body.body)
        if wanted:
            symbols.match(("the result", lambda value=result: value, wanted))  # type: ignore[misc]
        result = symbols.after_checks(result)
        self._symbols = outer
        return self._end(result if type_ is None else coerced(result, type_), *mark)

    def _bind(self, binding: e.Binding, in_dataflow: bool) -> None:
        var, value = binding.var, binding.value
        cast = binding.struct_info if isinstance(binding, e.MatchCast) else None
        mark: tuple[Any, Sequence[ir.Value]] = None, ()
        try:
            if isinstance(value, e.If):
                result = self._branch(value)
            elif isinstance(value, e.Function):
                result = self._closure(var.name_hint, value)
            else:
                mark = self._start(value)
                result = self._value(value)
                result = _with_known_extents(result, cast) if cast else result
        except (ModelError, UnsupportedError) as error:
            raise type(error)(f"{var.name_hint}: {error}") from None
        described = [isinstance(var, e.DataflowVar), var.struct_info, in_dataflow, cast]
        self._values[var] = self._end(result, *mark, var.name_hint, described)
        if cast:
            # The variable's own type may have the cast's numbers already, and so would pass.
            checked = value if isinstance(value, e.Var) else var
            self._symbols.match((var.name_hint, lambda: self._values[checked], cast))

    def _start(self, expr: Any) -> tuple[Any, Sequence[ir.Value]]:
        """The stored form of `expr`, and the values of its leaves, if marks are wanted."""
        if self._module.marks is None:
            return None, ()
        leaves: list[Any] = []
        data = to_data(expr, self._names, leaves)
        self._leaves = {x: self._constant(x) for x in leaves if isinstance(x, e.Constant)}
        return data, [self._value(each) for each in leaves]

    def _constant(self, constant: e.Constant) -> ir.Value:
        return self._leaves.get(constant) or ops.constant(np.asarray(constant.data))

    def _end(
        self, value: ir.Value, data: Any, leaves: Any, name: str = "", binding: Any = None
    ) -> ir.Value:
        """Marks `value` as the end of the expression that `_start` began, if marks are wanted."""
        if self._module.marks is None:
            return value
        self._leaves = {}
        op = ir.Operation.create(PREFIX + "coerce", [value.type], [value]).operation
        self._module.marks[op] = marks.Mark(data, leaves, name, to_data(binding, self._names))
        return op.result

    def _branch(self, branch: e.If) -> ir.Value:
        mark = self._start(branch.cond)
        condition = arrays.cast(arrays.scalar(Tensor(self._value(branch.cond))), bool)

        def side(body: e.SeqExpr) -> ir.Value:
            with current_analysis().in_region():
                return self._scope(body, Symbols(self._symbols))

        sides = (lambda: side(branch.true_branch)), (lambda: side(branch.false_branch))
        return build_if(self._end(condition.value, *mark), *sides)

    def _closure(self, name: str, function: e.Function) -> ir.Value:
        types = [type_of(each.struct_info) for each in function.params]
        # A back end knows its composites by this attribute.
        attrs = attrs_to_dialect({k: x for k, x in function.attrs.items() if k == "Composite"})
        op = ir.Operation.create(PREFIX + "function", [ir.NoneType.get()], [], attrs, regions=1)
        block = op.regions[0].blocks.append(*types)
        with ir.InsertionPoint(block), current_analysis().in_region():
            is_typed = has_type(function.ret_struct_info)
            result = self.body(function, block.arguments, self._symbols, is_typed)
            ir.Operation.create(PREFIX + "yield", [], [result])
        op.result.set_type(ir.FunctionType.get(types, [result.type]))
        self.describe(op.operation, name, function)
        return op.result

    def _value(self, expr: Any) -> ir.Value:
        match expr:
            case e.Var():
                return self._values[expr]
            case e.Constant():
                return self._constant(expr)
            case e.Tuple():
                return ops.tuple(*map(self._value, expr.fields))
            case e.TupleGetItem():
                return item_of(self._value(expr.tuple_value), expr.index)
            case e.ShapeExpr():
                return _packed(self._operand(expr))
            case e.PrimValue():
                return arrays.as_tensor(self._operand(expr), expr.struct_info.dtype).value
            case GlobalVar():
                symbol, type_ = self._module.instance(expr.name_hint, None)
                attrs = {"value": ir.FlatSymbolRefAttr.get(symbol)}
                return ir.Operation.create("func.constant", [type_], [], attrs).result
            case e.Call():
                return self._call(expr)
        raise UnsupportedError(f"{expr} cannot be compiled")

    def _call(self, call: e.Call) -> ir.Value:
        callee, args = call.op, call.args
        if callee is CALL_DPS_PACKED and isinstance(args[0], e.ExternFunc):
            found = self._module.external_function(args[0].global_symbol)
            return self._call_global(*found, args[1].fields)
        if isinstance(callee, Operator):
            return _packed(callee.rule(*map(self._operand, args), **call.attrs or {}))
        if isinstance(callee, GlobalVar):
            types = [self._value(each).type for each in args]
            return self._call_global(*self._module.instance(callee.name_hint, types), args)
        function = self._value(callee)
        operands = [function, *self._arguments(args, function.type)]
        return ir.Operation.create(PREFIX + "call", function.type.results, operands).result

    def _call_global(self, symbol: str, type_: ir.FunctionType, args: Sequence[Any]) -> ir.Value:
        callee, operands = (
            {"callee": ir.FlatSymbolRefAttr.get(symbol)},
            self._arguments(args, type_),
        )
        return ir.Operation.create("func.call", type_.results, operands, callee).result

    def _arguments(self, args: Sequence[Any], callee: ir.FunctionType) -> list[ir.Value]:
        values = []
        for position, (arg, type_) in enumerate(zip(args, callee.inputs, strict=True)):
            value = self._value(arg)
            is_data = not holds_function(type_) and not holds_function(value.type)
            if value.type != type_ and is_data and fits(from_type(value.type), from_type(type_)):
                name = f"argument {position}"
                self._symbols.require_type(name, functools.partial(self._value, arg), type_)
            values.append(coerced(value, type_))
        return values

    def _operand(self, expr: Any) -> Any:
        """What an operator's rule takes for `expr`."""
        if isinstance(expr, e.Tuple):
            return [self._operand(each) for each in expr.fields]
        return self._unpacked(lambda: self._value(expr), e.struct_info_of(expr))

    def _unpacked(self, value: Any, info: Any) -> Any:
        if isinstance(info, s.ShapeStructInfo):
            known = info.values
            return Shape(
                shape_values(value()) if known is None else map(self._symbols.evaluate, known)
            )
        if isinstance(info, s.PrimStructInfo) and info.value is not None:
            is_symbolic = e.symbols_in(info)
            return self._symbols.evaluate(info.value) if is_symbolic else as_number(info.value)
        if not isinstance((whole := value()).type, ir.TupleType):
            return Tensor(whole)
        infos = getattr(info, "fields", [None] * whole.type.num_types)
        return [self._unpacked(lambda i=i: item_of(whole, i), x) for i, x in enumerate(infos)]


def _packed(result: Any) -> ir.Value:
    if isinstance(result, Shape):
        return arrays.to_vector(result).value
    return ops.tuple(*map(_packed, result)) if isinstance(result, list) else result.value


def _with_known_extents(value: ir.Value, info: Any) -> ir.Value:
    """Puts the numbers that a match cast states into the type, where the kernels can use them."""
    is_fixed = isinstance(info, s.TensorStructInfo) and info.shape and not e.symbols_in(info)
    if is_fixed and info.dtype and fits(from_type(value.type), from_type(type_of(info))):
        return coerced(value, type_of(info))
    return value
